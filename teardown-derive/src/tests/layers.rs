//! Each folder imports only from earlier ones.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 8] = [
    "tokens", "editor", "errors", "model", "parse", "check", "document", "expand",
];

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries
            .flat_map(|entry| files(entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn no_layer_imports_from_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for entry in fs::read_dir(root).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        if name == "lib" || name == "tests" {
            continue;
        }
        let own = LAYERS.iter().position(|layer| *layer == name);
        let allowed = &LAYERS[..=own.unwrap_or_else(|| panic!("`{name}` is no layer"))];
        for file in files(path) {
            let source = fs::read_to_string(&file).unwrap();
            for path in source.split("use crate::").skip(1) {
                let layer = path.split(|c: char| !c.is_alphabetic()).next().unwrap();
                assert!(allowed.contains(&layer), "{file:?} uses `crate::{layer}`");
            }
        }
    }
}
