"""Fails if today's mesh.h would break an engine that was written or compiled against a release's.

    header.py RELEASED_HEADER TODAYS_HEADER

Every constant, typedef and function must be as it was. A struct keeps its fields in their order, and may
gain more at its end only if it starts with `size`.
"""

import re
import sys
from pathlib import Path

STRUCT = re.compile(r"typedef struct (\w+) \{(.*?)\} \1;", re.S)
ENUM = re.compile(r"\benum (\w+)([^{;]*)\{(.*?)\};", re.S)
DEFINE = re.compile(r"^#define .*", re.M)
INLINE = re.compile(r"^(static inline [^{]*)\{.*?^\}", re.S | re.M)


def pieces(text: str, separator: str) -> list[str]:
    return [" ".join(piece.split()) for piece in text.split(separator) if piece.strip()]


def parse(path: str) -> tuple[list[str], dict[str, list[str]]]:
    """The declarations that must stay as they are, and the fields of each struct."""
    text = re.sub(r"//.*", "", Path(path).read_text()).replace("\\\n", "").replace("enum MESH_NODISCARD", "enum")
    declarations = [" ".join(define.split()) for define in DEFINE.findall(text)]
    text = re.sub(r'^(#.*|extern "C" \{|\}\s*)$', "", INLINE.sub(r"\1;", text), flags=re.M)
    for name, width, values in ENUM.findall(text):
        declarations += [" ".join(["enum", name, *width.split()])] + [f"{name}: {it}" for it in pieces(values, ",")]
    structs = {name: pieces(fields, ";") for name, fields in STRUCT.findall(text)}
    return declarations + pieces(STRUCT.sub("", ENUM.sub("", text)), ";"), structs


def main() -> int:
    (old, old_structs), (new, new_structs) = map(parse, sys.argv[1:])
    failures = [f"has lost or changed `{declaration}`" for declaration in old if declaration not in new]
    for name, fields in old_structs.items():
        now = new_structs.get(name, [])
        if moved := [field for at, field in enumerate(fields) if now[at : at + 1] != [field]]:
            failures.append(f"{name} has lost, changed or moved `{moved[0]}`")
        elif len(now) > len(fields) and fields[0] != "uint32_t size":
            failures.append(f"{name} has no `size`, and has gained `{now[len(fields)]}`")
    summary = f"ok {len(old)} C declarations and {len(old_structs)} structs"
    print("\n".join(f"FAILED: mesh.h: {failure}" for failure in failures) or summary)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
