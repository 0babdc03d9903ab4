//! Tells an async expression from a blocking one.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::trees::{flatten, is_group, is_macro_call, is_one_of, is_punct, position};

const AWAITING_MACROS: [&str; 4] = ["join", "try_join", "select", "select_biased"];

/// Whether the expression itself awaits. What an `async` block or closure inside it does is that
/// block's own business: `runtime.block_on(async { .. })` is not async.
pub(crate) fn awaits(tokens: &TokenStream) -> bool {
    let trees = flatten(tokens);
    let mut at = 0;
    while let Some(tree) = trees.get(at) {
        let is_awaiting_macro =
            is_one_of(Some(tree), &AWAITING_MACROS) && is_macro_call(&trees, at);
        match tree {
            TokenTree::Group(group) if awaits(&group.stream()) => return true,
            TokenTree::Ident(word) if word == "await" || is_awaiting_macro => return true,
            TokenTree::Ident(word) if word == "async" => at = end_of_async(&trees, at + 1),
            _ => {}
        }
        at += 1;
    }
    false
}

/// The last token of the block, function or closure that starts at `start`, just after `async`.
fn end_of_async(trees: &[TokenTree], start: usize) -> usize {
    let is = |at: usize, punct| is_punct(trees.get(at), punct);
    let start = start + usize::from(is_one_of(trees.get(start), &["move"]));
    if is(start, '|') {
        let body = position(trees, start + 1, &|at| is(at, '|'));
        position(trees, body, &|at| is(at, ',') || is(at, ';'))
    } else {
        position(trees, start, &|at| {
            is_group(trees.get(at), Delimiter::Brace)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::awaits;

    #[test]
    fn only_the_steps_own_awaits_make_it_async() {
        for step in [
            "db.close().await",
            "{ log(db.close().await?); }",
            "tokio::try_join!(a, b)",
            "timeout(remaining, async { a.await }).await",
            "pair(async |a, b| a.await, c.await)",
        ] {
            assert!(awaits(&step.parse().unwrap()), "{step}");
        }
        for step in [
            "worker.join()",
            "join != other",
            "runtime.block_on(async move { db.close().await })",
            "run(async |a, b| a.close(b).await)",
            "{ async fn close() { db().await } block_on(close()) }",
        ] {
            assert!(!awaits(&step.parse().unwrap()), "{step}");
        }
    }
}
