"""Prints a lock file that pins all that today's pins, and whatever else 0.1's did.

    lock.py TODAY FIRST

Cargo keeps the versions that it finds and drops those that it does not need. So a crate that only 0.1 still
uses stays at the version that 0.1 was released with, whatever has been published since.
"""

import re
import sys
from pathlib import Path

PACKAGE = re.compile(r'^name = "(.*)"\nversion = "(.*)"\nsource = .*\nchecksum = .*\n', re.M)


def series(version: str) -> str:
    """The part that compatible versions share. Cargo allows one version of a crate from each series."""
    return re.match(r"(?:0\.)*\d+", version)[0]


def main() -> None:
    pinned = {}
    for path in sys.argv[1:]:
        for package in PACKAGE.finditer(Path(path).read_text()):
            pinned.setdefault((package[1], series(package[2])), package[0])
    print("version = 4")
    for package in pinned.values():
        print(f"\n[[package]]\n{package}", end="")


if __name__ == "__main__":
    main()
