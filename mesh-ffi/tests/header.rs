//! `include/mesh.h` is what cbindgen makes of the source. With `MESH_BLESS` set, it is first rewritten.

use std::path::Path;
use std::{env, fs};

fn generate(root: &Path) -> String {
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut bytes = Vec::new();
    builder.generate().unwrap().write(&mut bytes);

    // What is written in C goes inside the include guard, after the types that it uses.
    let (generated, tail) = (String::from_utf8(bytes).unwrap(), read(&root.join("cbindgen.tail.h")));
    let (body, guard) = generated.split_at(generated.rfind("#endif").unwrap());
    format!("{body}{tail}\n{guard}").replace("\r\n", "\n")
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

#[test]
fn the_header_is_up_to_date() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (header, fresh) = (root.join("include/mesh.h"), generate(root));
    if env::var_os("MESH_BLESS").is_some() {
        fs::write(&header, &fresh).unwrap();
    }
    assert!(read(&header) == fresh, "mesh.h is stale: MESH_BLESS=1 cargo test -p mesh-ffi --test header");
}
