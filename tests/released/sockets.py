"""Times `mesh world serve` under bots on loopback. `.ci/released` runs it, once for each server in each round.

    sockets.py SERVER BOTS COUNT

SERVER and BOTS are `mesh` binaries. The time is the whole server process's, user and system, while all bots walk.
"""

import json
import os
import subprocess
import sys
import threading
import time
from queue import Queue

SECONDS = 10
# Bots join 5 ms apart, and then need a moment to see each other.
JOIN_EVERY, SETTLE = 0.005, 3


class Mesh:
    """A `mesh world` process, which takes orders as lines and gives reports as JSON."""

    def __init__(self, binary, *words):
        command = [binary, "--json", "world", *words, "--bind", "127.0.0.1:0", "--password", "sesame"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._lines = Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)

    def order(self, line):
        print(line, file=self.process.stdin, flush=True)

    def report(self, field):
        """The next report that has this field."""
        while field not in (report := json.loads(self._lines.get(timeout=30))):
            pass
        return report

    def traffic(self):
        self.order("status")
        return self.report("traffic")["traffic"], time.monotonic()

    def processor_seconds(self):
        with open(f"/proc/{self.process.pid}/stat") as stat:
            user, system = stat.read().rpartition(")")[2].split()[11:13]
        return int(user) / os.sysconf("SC_CLK_TCK"), int(system) / os.sysconf("SC_CLK_TCK")


def main(server_binary, bots_binary, count):
    with Mesh(server_binary, "serve", "--max-clients", str(count + 1)) as server:
        with Mesh(bots_binary, "join", server.report("address")["address"], "--bots", str(count)) as bots:
            time.sleep(count * JOIN_EVERY + SETTLE)
            (before, began), started = server.traffic(), server.processor_seconds()
            time.sleep(SECONDS)
            user, system = ((now - then) / SECONDS for now, then in zip(server.processor_seconds(), started))
            after, ended = server.traffic()
            tally = bots.report("in_view")
            while tally["connected"] < count and tally["refused"] + tally["dropped"] == 0:
                tally = bots.report("in_view")
            bots.order("leave")
            if bots.process.wait(timeout=60) != 0:
                sys.exit("a bot was refused or dropped")
    each = {name: (after[name] - before[name]) / count / (ended - began) for name in after}
    print(
        f"{user + system:.1%} of one core: {user:.1%} user, {system:.1%} system; {tally['in_view']:.1f} in view; "
        f"a second, {each['bytes_sent']:.0f} bytes in {each['datagrams_sent']:.1f} datagrams to each "
        f"and {each['datagrams_received']:.1f} from each"
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
