//! Every relative link in the pages at the root and in the manual leads somewhere, in the
//! repository and in rustdoc.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{BrokenLink, Event, Options, Parser, Tag, TagEnd};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn manual() -> Vec<PathBuf> {
    let files = fs::read_dir(root().join("docs")).unwrap();
    let paths = files.map(|file| file.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

fn relative_links(page: &Path) -> Vec<String> {
    links_in(&fs::read_to_string(page).unwrap())
}

fn links_in(text: &str) -> Vec<String> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
        .filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.into_string())
            }
            _ => None,
        })
        .filter(|link| !link.starts_with("http"))
        .collect()
}

/// The anchors that GitHub gives to the page's headings.
fn anchors(page: &Path) -> BTreeSet<String> {
    let text = fs::read_to_string(page).unwrap();
    let (mut anchors, mut heading) = (BTreeSet::new(), String::new());
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let mut first = heading.to_lowercase().replace(' ', "-");
                first.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
                let (mut anchor, mut repeats) = (first.clone(), 0);
                while !anchors.insert(anchor) {
                    repeats += 1;
                    anchor = format!("{first}-{repeats}");
                }
            }
            _ => {}
        }
    }
    anchors
}

fn broken_links(page: &Path) -> Vec<String> {
    let resolves = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = match file {
            "" => page.to_owned(),
            file => page.with_file_name(file),
        };
        target.exists() && (anchor.is_empty() || anchors(&target).contains(anchor))
    };
    let mut links = relative_links(page);
    links.retain(|link| !resolves(link));
    links
}

#[test]
fn every_link_and_anchor_resolves() {
    let mut pages = manual();
    pages.extend(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|name| root().join(name)));
    let broken: Vec<_> = (pages.iter())
        .map(|page| (page.file_name().unwrap(), broken_links(page)))
        .filter(|(_, links)| !links.is_empty())
        .collect();
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let links = relative_links(&root().join("README.md"));
    for page in manual() {
        let link = format!("docs/{}", page.file_name().unwrap().to_str().unwrap());
        assert!(links.contains(&link), "{link}");
    }
}

#[test]
fn rustdoc_has_every_page() {
    let modules = include_str!("../../teardown-core/src/manual/mod.rs");
    for page in manual() {
        let name = page.file_stem().unwrap().to_str().unwrap();
        let module = format!("{}: \"{name}.md\"", name.replace('-', "_"));
        assert!(modules.contains(&module), "{module}");
    }
}

/// CONTRIBUTING.md shows how to write such a link.
#[test]
fn every_link_leads_to_the_same_place_in_rustdoc() {
    let targets = include_str!("../../teardown-core/src/manual/links.md");
    for page in manual() {
        let text = fs::read_to_string(&page).unwrap();
        let undefined = |link: BrokenLink<'_>| panic!("{page:?} lacks [{}]", link.reference);
        Parser::new_with_broken_link_callback(&text, Options::ENABLE_TABLES, Some(undefined))
            .for_each(drop);

        let rustdocs_page = format!("{targets}\n{text}");
        for (file, module) in links_in(&text).iter().zip(links_in(&rustdocs_page)) {
            let expected = match file.split_once(".md") {
                Some((name, anchor)) => {
                    format!("crate::manual::{}{anchor}", name.replace('-', "_"))
                }
                None if file.starts_with('#') => continue,
                None => "data:image".to_owned(),
            };
            assert_eq!(module.split('/').next(), Some(&*expected), "{page:?}");
        }
    }
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.md");
    let text = "\
# On tokio's `Clock`
# Twice
# Twice
[a](#on-tokios-clock) [b](page.md#twice-1) [c](#twice-2) ![d](gone.svg)

| table |
|---|
| [e](page.md#gone) |

```text
# In code
```
[f](#in-code)
";
    fs::write(&page, text).unwrap();
    assert_eq!(
        broken_links(&page),
        ["#twice-2", "gone.svg", "page.md#gone", "#in-code"]
    );
}
