//! No code in the manual goes uncompiled: a block is a doctest, or the source file of a recipe or of
//! one of the guide's examples. And the manual stays short.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

const RECIPES: &str = include_str!("../../docs/recipes.md");

/// Every recipe, and the service that holds them all.
fn sources() -> BTreeSet<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bin/real-clients/recipes");
    fs::read_dir(folder)
        .unwrap()
        .map(|file| file.unwrap().path())
        .filter(|path| !path.ends_with("mod.rs"))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

#[test]
fn the_blocks_on_the_page_of_recipes_are_the_source_files() {
    let blocks = RECIPES.split("```rust\n").skip(1);
    let blocks: BTreeSet<_> = blocks
        .map(|rest| rest.split_once("```").unwrap().0.to_owned())
        .collect();
    let sources = sources();

    let differing: Vec<_> = blocks.symmetric_difference(&sources).cloned().collect();
    assert!(
        differing.is_empty(),
        "in only one place:\n{}",
        differing.join("\n")
    );
}

#[test]
fn the_whole_service_takes_at_most_14_lines_of_attributes() {
    let service = include_str!("../src/bin/real-clients/recipes/service.rs");
    let mut count = 0;
    let mut inside = false;
    for line in service.lines() {
        inside |= line.contains("#[teardown");
        count += usize::from(inside);
        inside &= !line.ends_with("#[teardown]") && !line.ends_with(")]");
    }

    assert!(count <= 14, "{count} lines");
    assert!(
        RECIPES.contains(&format!("{count} lines of attributes")),
        "the page should say {count}"
    );
}

#[test]
fn every_other_page_with_code_is_a_doctest() {
    let doctests = include_str!("../src/manual.rs");
    for page in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs")).unwrap() {
        let page = page.unwrap();
        let text = fs::read_to_string(page.path()).unwrap();
        let name = page.file_name().into_string().unwrap();
        // The tests in `examples`, `http-tests` and `writer-tests` check one of these each.
        let is_checked_elsewhere = ["guide.md", "server.md", "writers.md"].contains(&&*name);
        if text.contains("```rust") && text != RECIPES && !is_checked_elsewhere {
            assert!(doctests.contains(&format!("/{name}\"")), "{name}");
        }
    }
}

#[test]
fn the_manual_has_at_most_25_000_words() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files = fs::read_dir(root.join("docs")).unwrap();
    let words: usize = (files.map(|file| file.unwrap().path()))
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([root.join("README.md")])
        .map(|page| fs::read_to_string(page).unwrap().split_whitespace().count())
        .sum();

    assert!(words <= 25_000, "{words} words");
}
