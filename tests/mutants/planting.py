"""Compiles all of cargo-mutants' mutants of the core into one copy of the workspace.

The expression around a mutant, its *site*, becomes

    match crate::mutant::at(SITE) { 0 => (a + b), 7 => (a - b), 8 => (a * b), _ => unreachable!() }
"""

import collections
import hashlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import tree_sitter
import tree_sitter_rust

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "target/mutants"
TREE = WORK / "tree"
SOURCE = "mesh-proto/src/"
# The kinds of syntax that are a site, for each kind of mutant. A guard is its own.
SITES = {
    "BinaryOperator": {"binary_expression", "compound_assignment_expr", "let_chain"},
    "UnaryOperator": {"unary_expression", "negative_literal"},
    "FnValue": {"function_item"},
    "MatchArm": {"match_expression"},
    "StructField": {"struct_expression"},
}
PARSER = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    function: str
    site: int
    # The site's bytes in the file, and what takes their place.
    span: range
    code: bytes
    brackets: bytes

    @property
    def layer(self) -> str:
        return Path(self.file).relative_to(SOURCE).parts[0].removesuffix(".rs")


def list_mutants() -> list[Mutant]:
    command = ["cargo", "mutants", "--list", "--json", "--package", "mesh-proto"]
    by_file = collections.defaultdict(list)
    for listed in json.loads(subprocess.check_output(command, cwd=ROOT)):
        # A constant cannot be switched at run time.
        if listed["function"]:
            by_file[listed["file"]].append(listed)
    mutants: list[Mutant] = []
    sites: dict[tuple[str, range], int] = {}
    for file, all_listed in by_file.items():
        text = (ROOT / file).read_bytes()
        lines, syntax = text.decode().splitlines(keepends=True), PARSER.parse(text).root_node
        for listed in all_listed:
            cut, resume = (
                len(("".join(lines[: at["line"] - 1]) + lines[at["line"] - 1][: at["column"] - 1]).encode())
                for at in (listed["span"]["start"], listed["span"]["end"])
            )
            node = syntax.descendant_for_byte_range(cut, resume)
            while node and node.type not in SITES.get(listed["genre"], {node.type}):
                node = node.parent
            if node is None:
                sys.exit(f"no site for {listed['name']}")
            if node.type == "let_chain":
                # `||` cannot join a `let`.
                continue
            node = node.child_by_field_name("body") if node.type == "function_item" else node
            span = range(node.start_byte, node.end_byte)
            code = text[span.start : cut] + listed["replacement"].encode() + text[resume : span.stop]
            brackets = b"{}" if node.type in ("block", "match_expression") else b"()"
            site, function = sites.setdefault((file, span), len(sites)), listed["function"]["function_name"]
            mutants.append(Mutant(len(mutants) + 1, listed["name"], file, function, site, span, code, brackets))
    return mutants


class Planted:
    """A file with a switch at each site, and where in it each mutant and each site lies."""

    def __init__(self, text: bytes, mutants: list[Mutant]) -> None:
        self.text = bytearray()
        self.arms: list[tuple[range, list[Mutant]]] = []
        self.sites: list[tuple[range, list[Mutant]]] = []
        by_site = collections.defaultdict(list)
        for mutant in mutants:
            by_site[mutant.site].append(mutant)
        outermost_first = sorted(by_site.values(), key=lambda it: (it[0].span.start, -it[0].span.stop))
        self._copy(text, range(len(text)), collections.deque(outermost_first))

    def _copy(self, text: bytes, span: range, sites: collections.deque[list[Mutant]]) -> None:
        at = span.start
        while sites and sites[0][0].span.start < span.stop:
            mutants = sites.popleft()
            first = mutants[0]
            self.text += text[at : first.span.start]
            start = len(self.text)
            self.text += b"%cmatch crate::mutant::at(%d) { 0 => (" % (first.brackets[0], first.site)
            self._copy(text, first.span, sites)
            for mutant in mutants:
                arm = len(self.text) + 1
                self.text += b"),\n%d => (%b" % (mutant.number, mutant.code)
                self.arms.append((range(arm, len(self.text) + 1), [mutant]))
            self.text += b"), _ => unreachable!() }%c" % first.brackets[1]
            self.sites.append((range(start, len(self.text)), mutants))
            at = first.span.stop
        self.text += text[at : span.stop]


def write_tree(mutants: list[Mutant]) -> dict[str, Planted]:
    """Copies the workspace, touching only the files that differ so that little is built again."""
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    # Cargo finds `.cargo` above the copy.
    names = [name for name in listed.splitlines() if not name.startswith(".") and (ROOT / name).is_file()]
    files = {name: (ROOT / name).read_bytes() for name in names}
    planted = {name: Planted(files[name], [it for it in mutants if it.file == name]) for name in {it.file for it in mutants}}
    files |= {name: bytes(it.text) for name, it in planted.items()}
    files[SOURCE + "mutant.rs"] = files["tests/mutants/switch.rs"]
    files[SOURCE + "lib.rs"] += b"mod mutant;\n"
    for copy in list(TREE.rglob("*")):
        if copy.is_file() and str(copy.relative_to(TREE)) not in files:
            copy.unlink()
    for name, content in files.items():
        copy = TREE / name
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    return planted


def cargo(*arguments: str) -> tuple[list[dict], list[str]]:
    """Returns the compiler's errors, and the test programs that were built."""
    features = "-Zcrate-attr=feature(core_intrinsics,const_eval_select)"
    settings = ["debug=false", "incremental=false", "package.mesh-sim.opt-level=2"]
    command = ["cargo", *arguments, "--quiet", "--message-format=json", *(f"--config=profile.dev.{it}" for it in settings)]
    # Only an unstable intrinsic lets a `const fn` hold a switch.
    env = {"CARGO_TARGET_DIR": str(WORK / "target"), "RUSTC_BOOTSTRAP": "1", "RUSTFLAGS": f"--cap-lints=allow {features}"}
    done = subprocess.run(command, cwd=TREE, env=os.environ | env, capture_output=True, text=True)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    messages = [line["message"] for line in lines if line["reason"] == "compiler-message"]
    errors = [it for it in messages if it["level"] == "error" and it["spans"]]
    if done.returncode != 0 and not errors:
        sys.exit(done.stderr)
    return errors, [line["executable"] for line in lines if line.get("executable")]


def blame(error: dict, places: dict[str, list[tuple[range, list[Mutant]]]], around: bool) -> list[Mutant]:
    """The mutants of the innermost place that an error points at, or `around`."""
    for span in sorted(error["spans"], key=lambda span: not span["is_primary"]):
        while span["expansion"]:
            span = span["expansion"]["span"]
        for place, mutants in places.get(span["file_name"], []):
            if span["byte_start"] in place or (around and span["byte_start"] < place.start < span["byte_end"]):
                return mutants
    return []


def build(mutants: list[Mutant], tests: list[str]) -> tuple[list[Mutant], list[str]]:
    """Drops mutants until the rest compile. Returns those, and the programs of the unit tests and of `tests`."""
    libraries = ["--package=mesh-proto", "--package=mesh-tests", "--lib"]
    known = WORK / f"viable-{hashlib.sha256(repr(mutants).encode()).hexdigest()[:16]}.json"
    if known.exists():
        mutants = [mutants[number - 1] for number in json.loads(known.read_text())]
    while True:
        planted = write_tree(mutants)
        errors, programs = cargo("check", "--package=mesh-proto", "--all-features")
        if not errors:
            errors, programs = cargo("test", "--no-run", *libraries, *(f"--test={name}" for name in tests))
        if not errors:
            known.write_text(json.dumps([it.number for it in mutants]))
            return mutants, programs
        arms, sites = ({name: getattr(it, kind) for name, it in planted.items()} for kind in ("arms", "sites"))
        # One bad mutant may cause errors around it too.
        unviable = {it for error in errors for it in blame(error, arms, False)}
        for around in (False, True):
            unviable = unviable or {it for error in errors for it in blame(error, sites, around)}
        if not unviable:
            sys.exit(f"an error outside every mutant:\n{errors[0]['rendered']}")
        print(f"{len(unviable)} do not compile", file=sys.stderr)
        mutants = [it for it in mutants if it not in unviable]
