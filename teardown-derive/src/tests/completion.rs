//! An editor completes a name only if putting its marker there changes nothing before that place.

use crate::editor::CURSOR;

fn expansion(attribute: &str) -> String {
    let source = format!("struct Service {{ #[teardown({attribute})] db: Db }}");
    let expansion = crate::derive(source.parse().unwrap()).to_string();
    assert!(!expansion.contains("compile_error"), "{attribute}");
    expansion.replace(' ', "")
}

#[test]
fn the_marker_moves_nothing_that_comes_before_it() {
    for attribute in [
        "shutdown = db.$",
        "shutdown = db.cl$",
        "shutdown = db.$, release = db.abort()",
        "shutdown = db.stop(), await_termination = db.dr$(remaining).await",
        "handle = db.$, release = handle.abort()",
        "handle = db.abort_handle(), shutdown = db.stop(), release = handle.$",
        "via = db.$",
        "each = shard, shutdown = shard.$",
        "each = shard in db.$, shutdown = shard.close()",
    ] {
        let marked = expansion(&attribute.replace('$', CURSOR));
        let (before, _) = marked.split_once(CURSOR).unwrap();
        assert!(before.contains("fninto_plan"), "{attribute}");
        assert!(
            expansion(&attribute.replace('$', "")).starts_with(before),
            "{attribute}"
        );
    }
}
