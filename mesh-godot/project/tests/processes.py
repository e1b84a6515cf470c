"""Scenarios with one real Godot process for each player. `.ci/godot` runs them, in a network namespace.

    processes.py GODOT OUT_DIR [SCENARIO...]
"""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
GODOT, OUT = sys.argv[1], Path(sys.argv[2]).resolve()
PATIENCE = 60
PORT = 7777
players = []


class Player:
    def __init__(self, name, *order, window=False):
        self.name = name
        self.orders, self.output, self.errors = (OUT / f"{name}.{kind}" for kind in ("orders", "out", "err"))
        self.orders.write_text("")
        self.tell(*order)
        display = ["--audio-driver", "Dummy", "--disable-vsync"] if window else ["--headless"]
        command = [GODOT, "--path", PROJECT, *display, "-s", "tests/puppet.gd", "--", self.orders]
        with self.output.open("w") as output, self.errors.open("w") as errors:
            self.process = subprocess.Popen(command, stdout=output, stderr=errors)
        players.append(self)
        eventually(f"{name} starts", self.state)

    def tell(self, *order):
        with self.orders.open("a") as orders:
            orders.write(json.dumps(order) + "\n")

    def state(self):
        lines = reversed(self.output.read_text().split("\n")[:-1])
        return next((json.loads(line) for line in lines if line.startswith("{")), {})

    def __getitem__(self, key):
        return self.state()[key]

    def nodes(self):
        return self["scene"]["nodes"]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def quit(self):
        self.tell("quit")
        check(f"{self.name} exits cleanly", self.process.wait(PATIENCE) == 0)


def check(what, holds):
    if not holds:
        for player in players:
            print(f"-- {player.name}: {OUT / player.name}.out\n{player.errors.read_text()[:2000]}")
        sys.exit(f"FAILED: {what}")


def eventually(what, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        check(what, time.monotonic() < deadline)
        check("no process crashes", all(player.process.poll() in (None, 0, -signal.SIGKILL) for player in players))
        time.sleep(0.05)


def same(a, b):
    """Equality, but for poses, which dead reckoning keeps within a threshold."""
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list):
        return all(abs(x - y) < 0.06 for x, y in zip(a, b, strict=True))
    return a == b


def play(host, guests):
    """Waits until everything that is replicated has been seen to change, on every player."""
    everyone, host_id = [host, *guests], host["id"]
    avatars = [str(player["id"]) for player in everyone]
    wanted = {"Level", *(f"Level/Lasting{n}" for n in range(3)), *avatars, *(f"{it}/Pet" for it in avatars)}
    for player in everyone:
        lasting = lambda: {path for path in player.nodes() if "Passing" not in path}
        eventually(f"{player.name} has the nodes {sorted(wanted)}", lambda: lasting() == wanted)

    for player, before in [(player, player.state()) for player in everyone]:
        def changes(what, read):
            eventually(f"{player.name} sees {what}", lambda: read(player.state()) != read(before))

        changes("a placed synchronizer", lambda it: it["scene"]["ticks"])
        changes("crates come and go", lambda it: [path for path in it["instances"] if "Passing" in path])
        for path, field in [("Level/Lasting0", "age"), *((avatar, "steps") for avatar in avatars)]:
            changes(f"{path} synchronised", lambda it: it["scene"]["nodes"][path][field])
            changes(f"{path} move", lambda it: it["scene"]["nodes"][path]["pose"])
        if player is host:
            for guest in guests:
                changes(f"RPCs from {guest.name}", lambda it: it["echoes"].get(str(guest["id"])))
        else:
            changes("RPCs from the host", lambda it: it["beats"].get(str(host_id)))

    host.tell("set_value", "frozen", True)
    for guest in guests:
        agrees = lambda: host["frozen"] and guest["frozen"] and same(guest["scene"], host["scene"])
        eventually(f"{guest.name} has the scene of {host.name}", agrees)
    check("the level is the host's", host["scene"]["authority"] == host.nodes()["Level"]["authority"] == host_id)
    check("_ready ran once", host.nodes()["Level"]["readied"] == 1)
    host.tell("set_value", "frozen", False)
    eventually("the game thaws", lambda: not any(player["frozen"] for player in everyone))


def lose(host, survivors, how):
    """Does away with the host. Returns the next, and its guests."""
    old, before, start = host["id"], [player.state() for player in survivors], time.monotonic()
    how()
    eventually("all see the host leave", lambda: all(f"left {old}" in it["signals"] for it in survivors))
    print(f"  {len(survivors)} went on {time.monotonic() - start:.1f} s after {host.name} was lost")
    heirs = [player for player in survivors if player["id"] == player["host"]]
    check("there is one new host", len(heirs) == 1)
    for player, then in zip(survivors, before):
        told = [it for it in player["signals"][len(then["signals"]):] if it.split()[0] not in ("silent", "heard")]
        check(f"{player.name} is told in order", told == [f"host {heirs[0]['id']}", f"left {old}"])
    guests = [player for player in survivors if player is not heirs[0]]
    play(heirs[0], guests)
    for player, then in zip(survivors, before):
        kept = {path: it for path, it in then["instances"].items() if "Passing" not in path}
        kept = {path: it for path, it in kept.items() if path.split("/")[0] != str(old)}
        check(f"{player.name} keeps its very nodes", kept.items() <= player["instances"].items())
        check(f"{player.name} is told of no spawn twice", player["spawned"] == then["spawned"])
    return heirs[0], guests


def three():
    host = Player("first", "world", "create_server", [PORT])
    second = Player("second", "world", "create_client", ["127.0.0.1", PORT])
    third = Player("third", "world", "join_local", [PORT])
    play(host, [second, third])
    return host, [second, third]


def failover():
    """Three play. The host is killed, a fourth joins late, and then hosts go until that one is alone."""
    host, guests = three()
    host.tell("open_room", "127.0.0.1", "blue otter")
    host.tell("stall", 4000)
    play(host, guests)
    check("a host whose frame stalls stays host", all(guest["host"] == 1 for guest in guests))
    contents = host.nodes()["Level/Lasting0"]["contents"]

    host, guests = lose(host, guests, host.kill)
    check("the silence was reported", "silent 1" in host["signals"])
    late = Player("fourth", "world", "join_room", ["127.0.0.1", "Blue-Otter"])
    play(host, [*guests, late])
    check("the late joiner is connected once", late["signals"].count("connected") == 1)
    check("it has the first host's spawn data", late.nodes()["Level/Lasting0"]["contents"] == contents)

    host, guests = lose(host, [*guests, late], host.quit)
    host, _ = lose(host, guests, host.kill)
    host.quit()


def frozen_host():
    """A host that was only frozen finds itself out, and the others play on."""
    old, guests = three()
    host, guests = lose(old, guests, lambda: old.process.send_signal(signal.SIGSTOP))
    old.process.send_signal(signal.SIGCONT)
    eventually("the old host is out", lambda: {"ended dropped", "ended kicked"} & set(old["signals"]))
    check("Godot tells it too", "disconnected" in old["signals"])
    play(host, guests)
    check("it did not come back", all(1 not in player["peers"] for player in [host, *guests]))


def manual():
    """The manual's first script, as it is printed."""
    page = (PROJECT / "../../docs/godot.md").read_text()
    script = OUT / "manual.gd"
    script.write_text(re.search(r"```gdscript\n(.*?)```", page, re.S)[1])
    host, guest = Player("host", "manual", str(script), "H"), Player("guest", "manual", str(script), "J")
    eventually("each sees two players", lambda: len(host.state()) == len(guest.state()) == 2)
    name = next(name for name in guest.state() if name != "1")
    x, y = guest["1"][0], host[name][1]
    host.tell("hold", "ui_right")
    guest.tell("hold", "ui_down")
    eventually("each sees the other move", lambda: guest["1"][0] > x + 100 and host[name][1] > y + 100)
    host.kill()
    eventually("the guest goes on alone", lambda: list(guest.state()) == [name])


def demo():
    """Bots play the demo, lose their host, and leave a screenshot."""
    host = Player("host", "demo", "Host")
    others = [Player("second", "demo", "Join"), Player("third", "demo", "JoinLocal")]
    shown = Player("window", "demo", "Join", window=True)
    scores = lambda: [int(score) for score in re.findall(r"Player \d+: (\d+)", shown["board"])]
    eventually("four score", lambda: len(scores()) == 4 and min(scores()) > 0)
    host.kill()
    for player in [*others, shown]:
        eventually("the loss is counted", lambda: "Hosts lost: 1" in player["board"])
    eventually("three are left", lambda: len(scores()) == 3)
    before = scores()
    check("scores are kept", min(before) > 0)
    eventually("all score again", lambda: all(now > then for now, then in zip(scores(), before)))
    picture = OUT / "demo.png"
    shown.tell("screenshot", str(picture))
    eventually("there is a screenshot", picture.exists)
    shown.quit()


for scenario in sys.argv[3:] or ["failover", "frozen_host", "manual", "demo"]:
    print(scenario, flush=True)
    try:
        globals()[scenario]()
        for player in players:
            check(f"{player.name} logs no error", "ERROR" not in player.errors.read_text())
    finally:
        while players:
            players.pop().kill()
