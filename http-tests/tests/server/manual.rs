//! No code on the server's page goes uncompiled.

use std::collections::BTreeSet;

#[test]
fn the_blocks_on_the_page_are_the_source_files() {
    let blocks = include_str!("../../../docs/server.md")
        .split("```rust\n")
        .skip(1);
    let blocks = blocks.map(|rest| rest.split_once("```").unwrap().0);
    let sources = [
        include_str!("../../src/recipes/grpc.rs"),
        include_str!("../../src/recipes/streams.rs"),
        include_str!("../../src/recipes/tls.rs"),
    ];

    assert_eq!(BTreeSet::from_iter(blocks), BTreeSet::from(sources));
}
