//! Inside the core, imports point only down the layers of `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&[&str]; 14] = [
    &["base"],
    &["wire", "recorder"],
    &["link"],
    &["liveness"],
    &["route", "clock"],
    &["ring", "motion", "interest", "blob"],
    &["ledger"],
    &["trace"],
    &["consensus"],
    &["replication", "dealing"],
    &["membership"],
    &["discovery"],
    &["reporting", "engine"],
    &["session", "world", "rendezvous"],
];

fn height(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&folder))
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let product = paths.filter(|path| path.file_stem().is_some_and(|name| name != "tests"));
    product.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn imports_point_down_the_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../mesh-proto/src");
    let mut imports = 0;
    for path in sources(&root).into_iter().filter(|path| !path.ends_with("lib.rs")) {
        let top = path.strip_prefix(&root).unwrap().iter().next().unwrap();
        let folder = top.to_str().unwrap().trim_end_matches(".rs");
        let own = height(folder).unwrap_or_else(|| panic!("`{folder}` is in no layer"));
        let text = fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for import in code.flat_map(|line| line.split("crate::").skip(1)) {
            let used = import.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            assert!(used == folder || height(used).is_some_and(|it| it < own), "{path:?} uses `{used}`");
            imports += 1;
        }
    }
    assert!(imports > 100);
}
