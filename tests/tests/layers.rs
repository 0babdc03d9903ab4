//! The runtime's folders are layers, as CONTRIBUTING.md describes them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Whatever else is at the root is on top of these.
const LAYERS: [&str; 9] = [
    "foundation",
    "report",
    "step",
    "order",
    "schedule",
    "pool",
    "engine",
    "api",
    "derive_support",
];

/// A plan holds clients, whose code gets a context, through which it may run a further plan.
const CIRCLE: [&str; 4] = [
    "engine::context",
    "engine::plan",
    "engine::plan::body",
    "engine::plan::clients",
];

/// A module's path below the crate root.
type Module = Vec<String>;

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../teardown-core/src")
}

/// Each module's code, less its comments and its tests.
fn modules() -> BTreeMap<Module, String> {
    let (mut modules, mut left) = (BTreeMap::new(), vec![sources()]);
    while let Some(path) = left.pop() {
        if path.is_dir() {
            left.extend(fs::read_dir(path).unwrap().map(|it| it.unwrap().path()));
            continue;
        }
        let name = path.strip_prefix(sources()).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap().to_owned());
        let module: Module = parts.filter(|part| part != "mod").collect();
        let is_test = module
            .iter()
            .any(|part| part == "checks" || part == "tests");
        if path.extension().unwrap() == "rs" && module != ["lib"] && !is_test {
            let text = fs::read_to_string(path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code = lines.filter(|line| !line.trim_start().starts_with("//"));
            modules.insert(module, code.collect::<Vec<_>>().join("\n"));
        }
    }
    modules
}

/// The paths in the code that begin with `crate`, `super`, `self` or a module of its own, made
/// absolute.
fn paths_in(module: &Module, code: &str, all: &BTreeMap<Module, String>) -> Vec<Module> {
    let words = code.split(|c: char| !c.is_alphanumeric() && !"_:$".contains(c));
    let absolute = |path: &str| {
        let mut parts = path.split("::").map(str::to_owned).peekable();
        let mut base = module.clone();
        match parts.peek()?.as_str() {
            "crate" => (base, _) = (Vec::new(), parts.next()),
            "self" => _ = parts.next(),
            "super" => {
                while parts.next_if_eq("super").is_some() {
                    base.pop();
                }
            }
            own if all.contains_key(&[&base[..], &[own.to_owned()]].concat()) => {}
            _ => return None,
        }
        Some(base.into_iter().chain(parts).collect())
    };
    words
        .filter(|word| word.contains("::"))
        .filter_map(absolute)
        .collect()
}

#[test]
fn at_most_four_files_are_at_the_root() {
    let entries = fs::read_dir(sources())
        .unwrap()
        .map(|it| it.unwrap().path());
    let files: Vec<_> = entries.filter(|path| path.is_file()).collect();
    assert!(files.len() <= 4, "{files:?}");
}

#[test]
fn no_layer_imports_from_a_later_one_or_through_the_crate_root() {
    let all = modules();
    let height = |name: &String| {
        LAYERS
            .iter()
            .position(|it| it == name)
            .unwrap_or(LAYERS.len())
    };
    let mut checked = 0;
    for (module, code) in &all {
        for path in paths_in(module, code, &all) {
            // The model checker takes the place of the locks and the clock.
            if *module == ["foundation", "sync"] && path[0] == "checks" {
                continue;
            }
            let (from, to) = (module.join("::"), path.join("::"));
            assert!(
                all.contains_key(&path[..1]),
                "{from} imports {to} through the crate root"
            );
            assert!(
                height(&path[0]) <= height(&module[0]),
                "{from} imports {to}"
            );
            checked += 1;
        }
    }
    assert!(checked > 300, "only {checked} imports were found");
}

#[test]
fn files_import_each_other_in_only_one_circle() {
    let all = modules();
    let file_of = |mut path: Module| {
        while !all.contains_key(&path) && path.pop().is_some() {}
        path
    };
    let imports_of = |(module, code): (&Module, &String)| {
        let files = paths_in(module, code, &all).into_iter().map(file_of);
        let others = files.filter(|file| file != module && !file.is_empty());
        (module.clone(), others.collect::<BTreeSet<_>>())
    };
    let imports: BTreeMap<_, _> = all.iter().map(imports_of).collect();

    let is_in_circle = |start: &&Module| {
        let (mut seen, mut left) = (BTreeSet::new(), Vec::from_iter(&imports[*start]));
        while let Some(file) = left.pop() {
            if seen.insert(file) {
                left.extend(&imports[file]);
            }
        }
        seen.contains(start)
    };
    let in_circles = imports.keys().filter(is_in_circle).map(|it| it.join("::"));
    assert_eq!(Vec::from_iter(in_circles), CIRCLE);
}

#[test]
fn the_map_names_every_folder_and_file_at_the_root() {
    let map = include_str!("../../CONTRIBUTING.md");
    for module in modules().keys().filter(|module| module.len() == 1) {
        let name = &module[0];
        let is_named = |suffix| map.contains(&format!("`{name}{suffix}`"));
        assert!(is_named("/") || is_named(".rs"), "{name}");
    }
}
