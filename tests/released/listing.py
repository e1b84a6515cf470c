"""Fails if today's API listing would break a program that was written against a release's.

    listing.py RELEASED_FOLDER TODAYS_FOLDER

`.ci/api` writes the listings. Each item is a name, then its declaration, then its methods and impls.
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path

PRIVATE = "/* private fields */"
# How deep the fields, variants and trait methods of a declaration are indented.
MEMBER = 8


@dataclass
class Item:
    head: str = ""
    # Each is whole, so a variant that has gained a field is no longer the same member.
    members: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def forbids(self, member: str) -> bool:
        """Whether adding this member breaks a match, a struct literal or an impl."""
        if "pub trait " in self.head:
            is_provided = member.endswith("{ ... }") or ("fn " not in member and " = " in member)
            return not is_provided and "Sealed" not in self.head
        return "#[non_exhaustive]" not in self.head and PRIVATE not in self.members


def parse_item(lines: list[str]) -> Item:
    item, impl = Item(), ""
    # The declaration goes on for as long as lines are indented further, or close a bracket.
    goes_on = [line[:MEMBER].isspace() or line.lstrip().startswith(("}", ")", "{", "where")) for line in lines]
    end = next((at for at in range(1, len(lines)) if not goes_on[at]), len(lines))
    body_at = next((at + 1 for at in range(end) if lines[at].endswith("{")), end)
    item.head = " ".join(line.strip() for line in lines[:body_at])
    if body_at == end and item.head.endswith("}"):
        item.head, _, inside = item.head[:-1].partition("{")
        item.members = [inside.strip()] if inside.strip() else []
    item.head = item.head.rstrip(" {")

    for line in lines[body_at : end - 1]:
        text = line.strip()
        if line[MEMBER] == " " or text.startswith(("}", ")", "where")):
            item.members[-1] += " " + text
        elif not text.startswith("//"):
            item.members.append(text)
    for text in map(str.strip, lines[end:]):
        # A derive names each field's type in a `where` clause. With no type parameters, that binds no caller.
        text = text.partition(" where ")[0] if text.startswith(("impl ", "impl<'a> ")) else text
        impl = text if text.startswith("impl") else impl
        item.lines.append(f"{impl}: {text}" if text.startswith("type ") else text)
    return item


def parse(path: Path) -> dict[str, Item]:
    blocks = {}
    # Rustdoc's mark for a notable trait comes and goes with the features of other crates.
    for line in path.read_text(encoding="utf-8").replace(" ⓘ", "").splitlines():
        if line.startswith(" "):
            block.append(line)
        else:
            block = blocks[line] = []
    return {name: parse_item(block) for name, block in blocks.items()}


def breaks(old: Item, new: Item | None):
    if new is None:
        yield "is gone"
        return
    if old.head != new.head:
        yield f"was `{old.head}` and is `{new.head}`"
    for line in old.members + old.lines:
        if line != PRIVATE and line not in new.members + new.lines:
            yield f"has lost or changed `{line}`"
    for member in new.members:
        if member not in old.members and old.forbids(member):
            yield f"may not grow, and has gained `{member}`"


def main() -> int:
    released, today = map(Path, sys.argv[1:])
    failures, items = [], 0
    for path in sorted(released.glob("*.txt")):
        now = parse(today / path.name)
        for name, old in parse(path).items():
            failures += [f"FAILED: {path.stem}: {name} {cause}" for cause in breaks(old, now.get(name))]
            items += 1
    if not items:
        sys.exit(f"FAILED: there is no listing in {released}")
    print("\n".join(failures) or f"ok {items} Rust items")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
