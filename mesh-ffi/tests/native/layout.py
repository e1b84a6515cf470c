"""Writes Rust that compiles only if every struct of mesh.h is laid out as clang lays it out for a target.

    layout.py HEADER TARGET
"""

import re
import subprocess
import sys
from pathlib import Path

header, target = sys.argv[1:]
facts = []
for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\} \1;", re.sub(r"//.*", "", Path(header).read_text()), re.S):
    facts += [(f"sizeof({name})", f"size_of::<{name}>()"), (f"_Alignof({name})", f"align_of::<{name}>()")]
    for field in re.findall(r"(\w+)(?:\[\w+\])?;", body):
        facts.append((f"offsetof({name}, {field})", f"core::mem::offset_of!({name}, {field})"))

source = "".join(f"unsigned fact{at} = {c};\n" for at, (c, _) in enumerate(facts))
command = ["clang", f"--target={target}", "-ffreestanding", "-include", header, "-S", "-emit-llvm", "-o-", "-xc", "-"]
output = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
values = dict(re.findall(r"@fact(\d+) = .*? i32 (\d+)", output))
assert len(values) == len(facts) > 0

print("#![no_std]\nuse mesh_ffi::*;")
for at, (_, rust) in enumerate(facts):
    print(f"const _: () = assert!({rust} == {values[str(at)]});")
