"""Fails if today's headers would break an engine that was written or compiled against a release's.

    header.py RELEASED_FOLDER TODAYS_FOLDER

In C, every constant, typedef and function must be as it was. A struct keeps its fields in their order, and may
gain more at its end only if it starts with `size`. The C++ headers are compiled into the engine, so there it is
enough that each public declaration stays, whatever its body.
"""

import re
import sys
from pathlib import Path

STRUCT = re.compile(r"typedef struct (\w+) \{(.*?)\} \1;", re.S)
ENUM = re.compile(r"\benum (\w+)([^{;]*)\{(.*?)\};", re.S)
DEFINE = re.compile(r"^#define .*", re.M)
INLINE = re.compile(r"^(static inline [^{]*)\{.*?^\}", re.S | re.M)
SCOPE = re.compile(r"(?:template <.*> )?(?:inline constexpr )?(namespace|class|struct) (\w+)")
# Parameters are taken whole, since a default value may have braces.
TOKEN = re.compile(r"\((?:[^()]|\([^()]*\))*\)|\b(?:public|protected|private):|.", re.S)


def pieces(text: str, separator: str) -> list[str]:
    return [" ".join(piece.split()) for piece in text.split(separator) if piece.strip()]


def parse_c(path: Path) -> tuple[list[str], dict[str, list[str]]]:
    """The declarations that must stay as they are, and the fields of each struct."""
    text = re.sub(r"//.*", "", path.read_text()).replace("\\\n", "").replace("enum MESH_NODISCARD", "enum")
    declarations = [" ".join(define.split()) for define in DEFINE.findall(text)]
    text = re.sub(r'^(#.*|extern "C" \{|\}\s*)$', "", INLINE.sub(r"\1;", text), flags=re.M)
    for name, width, values in ENUM.findall(text):
        declarations += [" ".join(["enum", name, *width.split()])] + [f"{name}: {it}" for it in pieces(values, ",")]
    structs = {name: pieces(fields, ";") for name, fields in STRUCT.findall(text)}
    return declarations + pieces(STRUCT.sub("", ENUM.sub("", text)), ";"), structs


def parse_cpp(path: Path) -> tuple[list[str], dict[str, list[str]]]:
    """The public declarations, each after the names of its scopes. No struct's layout is held."""
    text = re.sub(r"//.*|^#.*|MESH_NODISCARD ", "", path.read_text(), flags=re.M)
    # A body is a scope without a name, in which nothing is public.
    declarations, names, are_public, head = [], [], [], ""
    for token in TOKEN.findall(text):
        if token in ("public:", "protected:", "private:"):
            are_public[-1] = token == "public:"
        elif token == "}":
            del names[-1], are_public[-1]
            head = ""
        elif token in ("{", ";"):
            # A constructor's initialisers are part of its body.
            declaration, head = re.sub(r"(\)|noexcept) : .*", r"\1", " ".join(head.split())), ""
            if re.match(r"[\w~]", declaration) and all(are_public):
                declarations.append("::".join([*names, declaration]))
            if token == "{":
                scope = SCOPE.match(declaration)
                names.append(scope[2] if scope else "")
                are_public.append(bool(scope) and scope[1] != "class")
        else:
            head += token
    return declarations, {}


def compare(released: Path, today: Path) -> bool:
    if not today.exists():
        print(f"FAILED: {today.name} is gone")
        return False
    (old, old_structs), (new, new_structs) = map(parse_c if today.suffix == ".h" else parse_cpp, (released, today))
    failures = [f"has lost or changed `{declaration}`" for declaration in old if declaration not in new]
    for name, fields in old_structs.items():
        now = new_structs.get(name, [])
        if moved := [field for at, field in enumerate(fields) if now[at : at + 1] != [field]]:
            failures.append(f"{name} has lost, changed or moved `{moved[0]}`")
        elif len(now) > len(fields) and fields[0] != "uint32_t size":
            failures.append(f"{name} has no `size`, and has gained `{now[len(fields)]}`")
    summary = f"ok {len(old)} declarations and {len(old_structs)} C structs in {today.name}"
    print("\n".join(f"FAILED: {today.name}: {failure}" for failure in failures) or summary)
    return not failures


def main() -> int:
    released, today = map(Path, sys.argv[1:])
    verdicts = [compare(path, today / path.name) for path in sorted(released.glob("*.h*"))]
    if not verdicts:
        sys.exit(f"FAILED: there is no header in {released}")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
