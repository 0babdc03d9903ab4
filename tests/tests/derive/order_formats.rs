//! `teardown_order()` in each of its formats.

use std::collections::BTreeMap;
use std::sync::Mutex;

use pulldown_cmark::{Event, Options, Parser, Tag};
use teardown_core::{BoundedTeardown, Group};

use crate::log::Client;

#[derive(BoundedTeardown)]
#[teardown(timeout = "2s")]
struct Shard {
    #[teardown(shutdown = wal.close())]
    wal: Client,
}

#[derive(BoundedTeardown)]
#[teardown(timeout = "10s")]
struct Service {
    name: String,
    /// One for each [`Shard`].
    ///
    /// Not part of the summary.
    #[teardown(after = http)]
    shards: Vec<Shard>,
    #[teardown(each = c, with = name, timeout = "1s", shutdown = async { c.note(name) }.await)]
    http: Vec<Client>,
    #[teardown(after = shards)]
    plugins: Group,
}

#[test]
fn text() {
    let expected = "\
Service (timeout = 10s)
  stage 1: http
    each = c
    with = name
    shutdown = async { c.note(name) }.await
    timeout = 1s
  stage 2: shards[*], after http
    // One for each [`Shard`].
    Shard (timeout = 2s)
      stage 1: wal
        shutdown = wal.close()
  stage 3: plugins, after shards
    Group
  last: name, dropped";
    assert_eq!(Service::teardown_order().to_string(), expected);
}

#[test]
fn markdown() {
    let expected = "\
`Service (timeout = 10s)`

| Stage | Field | Steps | Waits for | About |
| --- | --- | --- | --- | --- |
| 1 | `http` | `each = c`<br>`with = name`<br>`shutdown = async { c.note(name) }.await`<br>`timeout = 1s` |  |  |
| 2 | `shards[*]` | `Shard (timeout = 2s)` | `http` | One for each `Shard`. |
| 2.1 | `shards[*].wal` | `shutdown = wal.close()` |  |  |
| 3 | `plugins` | `Group` | `shards` |  |
| last | `name` | dropped | every stage |  |
";
    assert_eq!(Service::teardown_order().to_markdown(), expected);
}

#[test]
fn pictures_nest_structs_and_join_fields() {
    let (mermaid, dot) = (
        Service::teardown_order().to_mermaid(),
        Service::teardown_order().to_dot(),
    );
    for part in [
        "subgraph n_1[\"shards#91;#42;#93;: Shard (timeout = 2s)\"]",
        "n_1_0[\"wal<br>shutdown = wal.close()\"]",
        "n_0 --> n_1\n",
        "n_1 --> n_2\n",
    ] {
        assert!(mermaid.contains(part), "{part} is not in:\n{mermaid}");
    }
    for part in [
        "subgraph cluster_n_1 {",
        "n_1_0 [label=\"wal\\lshutdown = wal.close()\\l\"];",
        "n_0 -> n_1_0 [lhead=cluster_n_1];",
        "n_1_0 -> n_2 [ltail=cluster_n_1];",
    ] {
        assert!(dot.contains(part), "{part} is not in:\n{dot}");
    }
}

#[test]
fn containers_show_what_they_contain() {
    assert_eq!(
        <Option<Box<Mutex<Shard>>>>::teardown_order(),
        Shard::teardown_order()
    );
    let table = <BTreeMap<u8, (Shard, [Shard; 2])>>::teardown_order().to_markdown();
    assert!(
        table.contains("`[*].0.wal`") && table.contains("`[*].1[*].wal`"),
        "{table}"
    );
}

#[test]
fn a_type_inside_itself_is_one_node_and_a_repeated_one_is_not() {
    #[derive(BoundedTeardown)]
    struct Parent {
        #[teardown]
        left: Child,
        #[teardown]
        right: Child,
    }
    #[derive(BoundedTeardown)]
    struct Child {
        #[teardown]
        parents: Vec<Parent>,
    }
    let expected = "\
Parent
  stage 1: left
    Child
      stage 1: parents[*]
        Parent (recursive)
  stage 1: right
    Child
      stage 1: parents[*]
        Parent (recursive)";
    assert_eq!(Parent::teardown_order().to_string(), expected);
}

#[derive(BoundedTeardown)]
#[teardown(name = "<b>\"svc\"</b>")]
struct Awkward {
    /// A *star*, a <tag> | [link](x) and one ` tick.
    #[teardown(name = "`a|b`\n<i>\"]-->\\", release = ["``|\\|&lt;"].iter().any(|s| s.len() < 2))]
    field: (),
}

const NAME: &str = r#"`a|b`\n<i>"]-->\"#;
const STEP: &str = r#"release = ["``|\\|&lt;"].iter().any(|s| s.len() < 2)"#;

#[test]
fn awkward_text_survives_a_markdown_parser() {
    let markdown = Awkward::teardown_order().to_markdown();
    let mut cells = vec![String::new()];
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::TableCell) => cells.push(String::new()),
            Event::Text(text) | Event::Code(text) => cells.last_mut().unwrap().push_str(&text),
            Event::Start(Tag::Paragraph | Tag::Table(_) | Tag::TableHead | Tag::TableRow)
            | Event::End(_) => {}
            other => panic!("{other:?} in:\n{markdown}"),
        }
    }
    assert_eq!(cells[0], "<b>\"svc\"</b>");
    assert_eq!(
        cells[6..],
        [
            "1",
            NAME,
            STEP,
            "",
            "A *star*, a <tag> | [link](x) and one ` tick."
        ]
    );
}

#[test]
fn awkward_text_is_entity_codes_in_mermaid() {
    let mermaid = Awkward::teardown_order().to_mermaid();
    let line = mermaid
        .lines()
        .find_map(|line| line.trim().strip_prefix("n_0[\""))
        .unwrap();
    let decode = |text: &str| {
        assert!(
            !text.contains(['"', '<', '>', '`', '|', '[', ']', '&', '\\']),
            "{text}"
        );
        let mut parts = text.split('#');
        let mut decoded = parts.next().unwrap().to_owned();
        for (code, rest) in parts.map(|part| part.split_once(';').unwrap()) {
            decoded.extend(
                char::from_u32(code.parse().unwrap())
                    .into_iter()
                    .chain(rest.chars()),
            );
        }
        decoded
    };
    let lines: Vec<_> = line
        .strip_suffix("\"]")
        .unwrap()
        .split("<br>")
        .map(decode)
        .collect();
    assert_eq!(lines, [NAME, STEP]);
}

#[test]
fn awkward_text_stays_in_its_string_in_dot() {
    let dot = Awkward::teardown_order().to_dot();
    let label = r#"n_0 [label="`a|b`\\n<i>\"]-->\\\lrelease = [\"``|\\\\|&amp;lt;\"].iter()"#;
    assert!(
        dot.contains(label) && dot.contains(r#"label="<b>\"svc\"</b>"];"#),
        "{dot}"
    );
}
