#!/usr/bin/env python3
"""Runs every mutant that cargo-mutants lists for the core, and prints those that no test notices.

`cargo mutants` builds the workspace again for each mutant. Here it only lists them, and one build holds them all.
A mutant faces the tests that reach it, likeliest first, until one fails or hangs or its time is up.
It needs 64-bit Linux, `cargo install --locked cargo-mutants` and `pip install tree-sitter tree-sitter-rust`.
"""

import argparse
import collections
import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True
from planting import TREE, Mutant, build, list_mutants

PROGRAMS = "cluster game golden identity motion own_game properties recording rooms session world".split()
# The model checker takes too long to face each mutant.
SKIPPED = "consensus::tests::model::"
# These layers face all unit tests and no others, and must have this share caught.
STRICT = ["consensus", "membership", "ring"]
STRICT_SHARE = 0.95
# A test that takes more seconds than this is a loop over seeds, whose beginning is worth as much as the rest.
LONG = 5


@dataclass(frozen=True)
class Test:
    program: str
    name: str

    @property
    def is_unit(self) -> bool:
        return Path(self.program).name.startswith("mesh_proto")

    def run(self, mutant: Mutant | None, seconds: float) -> tuple[subprocess.CompletedProcess[bytes], float]:
        """Returns how it ended, and the CPU time that it took. Unlike the clock's, that is the same under load."""
        chosen = f"{mutant.site} {mutant.number}" if mutant else "0 0"
        env = {"MUTANT": f"{chosen} {int(seconds * 1e6) + 1}", "PROPTEST_MAX_SHRINK_ITERS": "0"}
        env["PROPTEST_DISABLE_FAILURE_PERSISTENCE"] = "1"
        command, before = [self.program, "--exact", self.name, "--nocapture"], cpu_seconds()
        output = subprocess.DEVNULL if mutant else subprocess.PIPE
        folder = TREE / ("mesh-proto" if self.is_unit else "tests")
        done = subprocess.run(command, env=env, cwd=folder, stdout=output, stderr=output)
        return done, cpu_seconds() - before


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


def list_tests(program: str) -> list[Test]:
    listed = subprocess.check_output([program, "--list", "--format=terse"], text=True)
    return [Test(program, name) for name in re.findall(r"^(.*): test$", listed, re.M) if not name.startswith(SKIPPED)]


def survey(test: Test) -> tuple[float, set[int]]:
    """Runs a test with no mutant, to learn its cost and the sites that it reaches."""
    done, seconds = test.run(None, LONG)
    if done.returncode not in (0, -signal.SIGPROF):
        raise RuntimeError(f"{test.name} fails with no mutant")
    return seconds if done.returncode == 0 else LONG, set(map(int, re.findall(rb"reached site (\d+)", done.stderr)))


class Hunt:
    """Tries the mutants of one file, and learns which tests catch those."""

    def __init__(self, costs: dict[Test, float], reach: dict[int, list[Test]], seconds: float) -> None:
        self.costs, self.reach, self.seconds = costs, reach, seconds
        self.catches: dict[Test, list[str]] = collections.defaultdict(list)
        self.spent: dict[Test, float] = collections.defaultdict(float)

    def promise(self, test: Test, mutant: Mutant) -> float:
        """Roughly, the catches that a second of this test can be expected to bring."""
        is_about = any(word in test.name for word in Path(mutant.file).with_suffix("").parts[2:])
        catches = len(self.catches[test]) + 3 * self.catches[test].count(mutant.function)
        cost = self.costs[test] if self.costs[test] < LONG else 0.2
        return (catches + (1 if is_about else 0.2)) / (self.spent[test] + cost)

    def verdict(self, mutant: Mutant) -> str:
        is_strict = mutant.layer in STRICT
        tests = [test for test in self.reach.get(mutant.site, []) if test.is_unit or not is_strict]
        left = float("inf") if is_strict else self.seconds
        for test in sorted(tests, key=lambda test: -self.promise(test, mutant)):
            if left <= 0:
                return "OUTLASTED"
            hangs_after = 10 * self.costs[test] + 0.5
            limit = hangs_after if self.costs[test] < LONG else min(LONG, self.seconds / 3)
            done, seconds = test.run(mutant, limit)
            left, self.spent[test] = left - seconds, self.spent[test] + seconds
            if done.returncode != 0 and (done.returncode != -signal.SIGPROF or limit == hangs_after):
                self.catches[test].append(mutant.function)
                return "caught"
        return "MISSED" if tests else "UNREACHED"


def hunt(job: tuple[Hunt, list[Mutant]]) -> list[tuple[Mutant, str]]:
    return [(mutant, job[0].verdict(mutant)) for mutant in job[1]]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="REGEX", help="run only those whose names match")
    parser.add_argument("--seconds", default=2, type=float, help="start no more tests on a mutant after so long (2)")
    parser.add_argument("--jobs", default=os.cpu_count(), type=int, help="run so many at once")
    options = parser.parse_args()

    viable, programs = build(list_mutants(), PROGRAMS)
    by_file = collections.defaultdict(list)
    for mutant in viable:
        if re.search(options.only, mutant.name):
            by_file[mutant.file].append(mutant)
    if not by_file:
        sys.exit("no mutant that compiles was chosen")

    tests = [test for program in programs for test in list_tests(program)]
    tally: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    with multiprocessing.Pool(options.jobs, limit_memory) as pool:
        costs, reach = {}, collections.defaultdict(list)
        for test, (costs[test], sites) in zip(tests, pool.imap(survey, tests)):
            for site in sites:
                reach[site].append(test)
        jobs = (
            (Hunt(costs, {it.site: reach[it.site] for it in mutants}, options.seconds), mutants)
            for mutants in by_file.values()
        )
        for verdicts in pool.imap_unordered(hunt, jobs):
            for mutant, verdict in verdicts:
                tally[mutant.layer][verdict] += 1
                print(verdict, mutant.name, flush=True)

    for layer, counts in sorted(tally.items()):
        print(f"{layer}: {counts['caught'] / counts.total():.1%} of {counts.total()} caught;", dict(counts))
    return all(tally[it]["caught"] >= STRICT_SHARE * tally[it].total() for it in STRICT)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
