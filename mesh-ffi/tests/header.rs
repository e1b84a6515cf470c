//! The C headers are what cbindgen makes of the source. With `MESH_BLESS` set, they are first rewritten.

use std::path::Path;
use std::{env, fs};

use cbindgen::Config;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap().replace("\r\n", "\n")
}

fn config() -> Config {
    Config::from_file(Path::new(ROOT).join("cbindgen.toml")).unwrap()
}

fn generate(config: Config, source: &str) -> String {
    let builder = cbindgen::Builder::new().with_config(config).with_src(Path::new(ROOT).join(source));
    let mut bytes = Vec::new();
    builder.generate().unwrap().write(&mut bytes);
    String::from_utf8(bytes).unwrap().replace("\r\n", "\n")
}

fn compare(header: &str, fresh: &str) {
    if env::var_os("MESH_BLESS").is_some() {
        fs::write(Path::new(ROOT).join(header), fresh).unwrap();
    }
    assert!(read(header) == fresh, "{header} is stale: MESH_BLESS=1 cargo test -p mesh-ffi --test header");
}

#[test]
fn the_header_is_up_to_date() {
    // What is written in C goes inside the include guard, after the types that it uses.
    let (generated, tail) = (generate(config(), "src/lib.rs"), read("cbindgen.tail.h"));
    // cbindgen marks an enum as one that must be used only in headers that are for C++ alone.
    let generated = generated.replacen("\nenum MeshStatus\n", "\nenum MESH_NODISCARD MeshStatus\n", 1);
    let (body, guard) = generated.split_at(generated.rfind("#endif").unwrap());
    compare("include/mesh.h", &format!("{body}{tail}\n{guard}"));
}

#[test]
fn the_optional_libraries_headers_are_up_to_date() {
    for (name, job) in [("udp", "on a UDP socket"), ("sim", "on a simulated network, with faults")] {
        let mut config = config();
        config.header = Some(format!(
            "// mesh {job}. Link mesh::{name} in place of mesh::static.\n\
             // Licence: MIT or Apache-2.0. cbindgen writes this file from mesh-ffi/src/{name}.\n\
             // The rules at the top of mesh.h hold here too, but these calls allocate."
        ));
        config.include_guard = Some(format!("MESH_{}_H", name.to_uppercase()));
        (config.includes, config.sys_includes, config.after_includes) = (vec!["mesh.h".into()], vec![], None);
        compare(&format!("include/mesh_{name}.h"), &generate(config, &format!("src/{name}/mod.rs")));
    }
}
