//! Whatever the order, the picture's boxes stay apart and inside it, and its text stays text.

use fastrand::Rng;

use crate::document::html;
use crate::document::outline::{Outline, Row, Table, Turn};

fn outline(rng: &mut Rng) -> Outline {
    let mut rows: Vec<Row> = Vec::new();
    let mut stage = 1;
    for field in 0..rng.usize(1..30) {
        stage += usize::from(field > 0 && rng.u8(..4) == 0);
        let earlier = (0..field).filter(|&at| rows[at].turn < Turn::Stage(stage));
        let just_before = earlier.clone().next_back();
        let after = earlier
            .filter(|&at| Some(at) == just_before || rng.u8(..6) == 0)
            .collect();
        let letters = ['a', 'b', 'c', '_', '<', '"', '`', '|', '\n', '\u{5b57}'];
        let name = (0..rng.usize(1..60))
            .filter_map(|_| rng.choice(letters))
            .collect::<String>();
        rows.push(Row {
            field,
            turn: Turn::Stage(stage),
            after,
            keys: vec![("shutdown".to_owned(), name.clone())],
            is_nested: false,
            summary: name.clone(),
            name,
        });
    }
    Outline {
        settings: Vec::new(),
        tables: vec![Table {
            rows,
            ..Table::default()
        }],
    }
}

/// The numbers in the attributes of each `tag`, in the order they are written.
fn numbers(html: &str, tag: &str) -> Vec<Vec<usize>> {
    let attributes = html
        .split(tag)
        .skip(1)
        .map(|rest| &rest[..rest.find('>').unwrap()]);
    let parse = |text: &str| {
        text.split(['"', ' '])
            .filter_map(|word| word.parse().ok())
            .collect()
    };
    attributes.map(parse).collect()
}

#[test]
fn boxes_never_overlap_or_leave_the_picture() {
    for seed in 0..200 {
        let outline = outline(&mut Rng::with_seed(seed));
        let html = html::page(&outline);
        let view = &numbers(&html, "<svg")[0];
        let boxes = numbers(&html, "<rect");
        assert_eq!(boxes.len(), outline.tables[0].rows.len(), "seed {seed}");
        for (index, a) in boxes.iter().enumerate() {
            assert!(
                (0..2).all(|axis| a[axis] + a[axis + 2] < view[axis + 2]),
                "seed {seed}"
            );
            for b in &boxes[..index] {
                let apart = |axis: usize| {
                    a[axis] + a[axis + 2] < b[axis] || b[axis] + b[axis + 2] < a[axis]
                };
                assert!(apart(0) || apart(1), "seed {seed}: {a:?} meets {b:?}");
            }
        }
    }
}

#[test]
fn names_add_no_markup_and_no_lines() {
    let known = "div p code wbr svg text rect path table thead tbody tr th td";
    for seed in 0..50 {
        let html = html::page(&outline(&mut Rng::with_seed(seed)));
        assert!(!html.contains(['\n', '`']), "seed {seed}");
        for tag in html.split('<').skip(1) {
            let name = tag
                .trim_start_matches('/')
                .split([' ', '>'])
                .next()
                .unwrap();
            assert!(
                known.split(' ').any(|known| known == name),
                "seed {seed}: <{tag}"
            );
        }
    }
}
