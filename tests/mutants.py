#!/usr/bin/env python3
"""Runs cargo-mutants' mutants of the consensus, membership and ring layers.

`cargo mutants` builds the workspace again for each mutant. Here it only lists them. They are all
compiled into one copy of the workspace, where each mutated function starts with

    if crate::mutant::is(7) { return { /* its body, with mutant 7 */ }; }

and an environment variable picks the mutant. Each then faces the unit tests that reach its function,
quickest first, until one fails or hangs. The script fails unless 95% are caught in each layer.
It needs `cargo install --locked cargo-mutants`.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target/mutants"
TREE = WORK / "tree"
LAYERS = ["consensus", "membership", "ring"]
# Only the layers' own unit tests run, with that of a session's memory. More could only raise the score.
TESTS = tuple(f"{layer}::" for layer in [*LAYERS, "session"])
# The model checker takes too long to face each mutant.
SKIPPED = "consensus::tests::model::"
BUILD = ["--package", "mesh-proto", "--lib", "--config", "profile.dev.package.mesh-proto.opt-level=0"]
TARGET_SHARE = 0.95

SWITCH = """
mod mutant {
    extern crate std;
    use std::sync::{LazyLock, atomic::{AtomicBool, Ordering::Relaxed}};

    static CHOSEN: LazyLock<Option<usize>> = LazyLock::new(|| std::env::var("MUTANT").ok()?.parse().ok());
    static REACHED: [AtomicBool; COUNT] = [const { AtomicBool::new(false) }; COUNT];

    pub fn is(number: usize) -> bool {
        if CHOSEN.is_none() && !REACHED[number].load(Relaxed) {
            REACHED[number].store(true, Relaxed);
            std::eprintln!("reached mutant {number}");
        }
        *CHOSEN == Some(number)
    }
}
"""


@dataclass
class Test:
    program: str
    name: str
    seconds: float = 0
    reaches: frozenset = frozenset()

    def run(self, mutant=None):
        """Returns its standard error if it passes, and otherwise None."""
        env = {**os.environ, "MUTANT": str(mutant), "PROPTEST_MAX_SHRINK_ITERS": "0", "RUST_BACKTRACE": "0"}
        # Limits on CPU time and memory end a mutant that loops, and do not depend on the machine's load.
        seconds = 600 if mutant is None else int(5 * self.seconds) + 2
        limited = f'ulimit -c 0 -t {seconds} -v 4000000; exec "$@"'
        command = ["bash", "-c", limited, "-", self.program, "--exact", self.name, "--nocapture"]
        done = subprocess.run(command, env=env, cwd=TREE, capture_output=True, text=True, errors="replace")
        return done.stderr if done.returncode == 0 else None


def list_mutants():
    files = [argument for layer in LAYERS for argument in ["--file", f"mesh-proto/src/{layer}/**"]]
    command = ["cargo", "mutants", "--list", "--json", "--package", "mesh-proto", *files]
    listed = json.loads(subprocess.check_output(command, cwd=ROOT))
    # A constant cannot be switched at run time, and nor can the type of a closure that a function returns.
    return [it for it in listed if it["function"] and "impl " not in it["function"]["return_type"]]


def offsets(text, span):
    lines = text.splitlines(keepends=True)
    return [sum(map(len, lines[: span[end]["line"] - 1])) + span[end]["column"] - 1 for end in ["start", "end"]]


def plant(text, mutants):
    """Returns a file's text with a branch for each of its numbered mutants."""
    branches = collections.defaultdict(str)
    for number, mutant in mutants.items():
        start, end = offsets(text, mutant["function"]["span"])
        keyword = re.compile(r"^[ \w()]*?\b(const )?fn ", re.M).search(text, text.rfind("\n", 0, start) + 1)
        # The brace of a pattern among the parameters is followed by a space.
        brace = re.compile(r"\{(?! )").search(text, keyword.end()).start()
        cut, resume = offsets(text, mutant["span"])
        body = text[brace:cut] + mutant["replacement"] + text[resume:end]
        branch = f"\nif crate::mutant::is({number}) {{ return {body}; }} // end of mutant\n"
        branches[brace + 1, brace + 1] += branch
        if keyword[1]:
            branches[keyword.span(1)] = ""
    for (start, end), inserted in sorted(branches.items(), reverse=True):
        text = text[:start] + inserted + text[end:]
    return text


def write_tree(mutants, count):
    """Copies the workspace, touching only the files that differ so that builds stay incremental."""
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for copy in list(TREE.rglob("*")):
        if copy.is_file() and not (ROOT / copy.relative_to(TREE)).exists():
            copy.unlink()
    for name in listed.splitlines():
        # Cargo finds `.cargo` above the copy.
        if name.startswith(".") or not (ROOT / name).is_file():
            continue
        content = (ROOT / name).read_bytes()
        if name.startswith("mesh-proto/src/"):
            text = plant(content.decode(), {number: it for number, it in mutants.items() if it["file"] == name})
            # A function with a switch is not `const`, and so neither are those that add up its sizes.
            if "/base/" not in name:
                text = re.sub(r"const (fn \w*memory)", r"\1", text)
            if name == "mesh-proto/src/lib.rs":
                text += SWITCH.replace("COUNT", str(count))
            content = text.encode()
        copy = TREE / name
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)


def blame(error):
    """The mutant in whose branch the compiler found an error."""
    for span in error["spans"]:
        while span["expansion"]:
            span = span["expansion"]["span"]
        if span["is_primary"]:
            before = "\n".join((TREE / span["file_name"]).read_text().splitlines()[: span["line_start"]])
            marks = re.findall(r"mutant::is\((\d+)\)|// end of mutant\n", before)
            if marks and marks[-1]:
                return int(marks[-1])
    sys.exit(f"an error outside every mutant:\n{error['rendered']}")


def build(mutants):
    """Drops mutants until the rest compile. Returns those, and the test programs."""
    viable = dict(enumerate(mutants))
    while True:
        write_tree(viable, len(mutants))
        command = ["cargo", "test", "--no-run", "--quiet", "--message-format=json", *BUILD]
        env = {**os.environ, "CARGO_TARGET_DIR": str(WORK / "target")}
        done = subprocess.run(command, cwd=TREE, env=env, capture_output=True, text=True)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        if done.returncode == 0:
            return viable, [line["executable"] for line in lines if line.get("executable")]
        messages = [line["message"] for line in lines if line["reason"] == "compiler-message"]
        unviable = {blame(it) for it in messages if it["level"] == "error" and it["spans"]}
        if not unviable:
            sys.exit(done.stderr)
        viable = {number: it for number, it in viable.items() if number not in unviable}


def cpu_seconds():
    return sum(os.times()[2:4])


def baseline(programs):
    """Runs each test with no mutant, to learn its cost and what it reaches."""
    tests = []
    for program in programs:
        listed = subprocess.check_output([program, "--list", "--format=terse"], text=True)
        for name in re.findall(r"^(.*): test$", listed, re.M):
            if not name.startswith(TESTS) or name.startswith(SKIPPED):
                continue
            test, before = Test(program, name), cpu_seconds()
            output = test.run()
            if output is None:
                sys.exit(f"{name} fails with no mutant")
            test.seconds = cpu_seconds() - before
            test.reaches = frozenset(map(int, re.findall(r"^reached mutant (\d+)$", output, re.M)))
            tests.append(test)
    return sorted(tests, key=lambda test: test.seconds)


def score(caught, tried):
    return f"{caught} of {tried} caught ({caught / tried:.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="REGEX", help="run only those whose names match")
    options = parser.parse_args()

    mutants = list_mutants()
    viable, programs = build(mutants)
    print(f"{len(mutants)} mutants, {len(viable)} viable", flush=True)
    chosen = {number: it for number, it in viable.items() if re.search(options.only, it["name"])}
    if not chosen:
        sys.exit("no viable mutant was chosen")
    tests = baseline(programs)

    caught, tried = collections.Counter(), collections.Counter()
    for number, mutant in chosen.items():
        killer = next((test for test in tests if number in test.reaches and test.run(number) is None), None)
        layer = Path(mutant["file"]).relative_to("mesh-proto/src").parts[0]
        caught[layer] += killer is not None
        tried[layer] += 1
        print(f"caught {mutant['name']}, by {killer.name}" if killer else f"MISSED {mutant['name']}", flush=True)
    short = [layer for layer in tried if caught[layer] / tried[layer] < TARGET_SHARE]
    for layer in tried:
        verdict = f", below {TARGET_SHARE:.0%}" if layer in short else ""
        print(f"{layer}: {score(caught[layer], tried[layer])}{verdict}")
    print(f"{score(sum(caught.values()), len(chosen))}, in {cpu_seconds():.0f} s of CPU")
    return not short


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
