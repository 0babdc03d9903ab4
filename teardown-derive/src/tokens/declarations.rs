//! Finds where an expression declares variables of its own.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenTree};

use super::trees::{
    before, ends_operand, is_assignment, is_group, is_one_of, is_operator, is_punct, position,
};

/// A pattern, and the tokens that see its variables. Both are positions in one level of tokens.
pub(super) struct Declaration {
    pub pattern: Range<usize>,
    pub scope: Range<usize>,
}

/// Those of `let`, `for`, `fn`, closures and match arms.
pub(super) fn declarations(trees: &[TokenTree]) -> Vec<Declaration> {
    let is = |at: usize, punct| is_punct(trees.get(at), punct);
    let is_word = |at: usize, word| is_one_of(trees.get(at), &[word]);
    let next = |start, is_wanted: &dyn Fn(usize) -> bool| position(trees, start, is_wanted);
    let group = |start, delimiter| next(start, &|at| is_group(trees.get(at), delimiter));
    let only = |at| at..at + 1;

    let mut found = Vec::new();
    let (mut at, mut arm_start) = (0, 0);
    while at < trees.len() {
        let previous = before(trees, at, 1);
        let (pattern, scope) = if is_word(at, "let") {
            let end = next(at, &|at| is_assignment(trees, at) || is(at, ';'));
            if is_one_of(previous, &["if", "while"]) || is_punct(previous, '&') {
                let body = group(end, Delimiter::Brace);
                let chained = next(end, &|at| is_operator(trees, at, "&&"));
                (at..end, chained.min(body)..body + 1)
            } else {
                (at..end, next(end, &|at| is(at, ';'))..trees.len())
            }
        } else if is_word(at, "for") && !is(at + 1, '<') {
            let end = next(at, &|at| is_word(at, "in") || is(at, ';'));
            (at..end, only(group(end, Delimiter::Brace)))
        } else if is_word(at, "fn") {
            let parameters = group(at, Delimiter::Parenthesis);
            (only(parameters), only(group(at, Delimiter::Brace)))
        } else if is_operator(trees, at, "||") {
            at += 2;
            continue;
        } else if is(at, '|') && !ends_operand(previous) {
            let (start, end) = (at, next(at + 1, &|at| is(at, '|')));
            at = end;
            (start..end, end..next(end, &|at| is(at, ',') || is(at, ';')))
        } else if is_operator(trees, at, "=>") {
            // An arm of `select!` is `pattern = future => body`.
            let end = next(arm_start, &|at| {
                is_word(at, "if") || is_assignment(trees, at)
            })
            .min(at);
            let start = if is_word(end, "if") { end } else { at };
            let arm_end = match is_group(trees.get(at + 2), Delimiter::Brace) {
                true => at + 3,
                false => next(at, &|at| is(at, ',')),
            };
            let pattern = std::mem::replace(&mut arm_start, arm_end)..end;
            (pattern, start..arm_end)
        } else {
            at += 1;
            continue;
        };
        found.push(Declaration { pattern, scope });
        at += 1;
    }
    found
}
