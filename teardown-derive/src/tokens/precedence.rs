//! Keeps a `macro_rules!` argument in one piece.
//!
//! `$n * 2` arrives with `$n` in an invisible group, and rustc ignores those in a derive's output.
//! Left alone, `1 + 2` for `$n` would give 5.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::TypePath;

use super::trees::{
    before, ends_operand, exactly, flatten, is_assignment, is_dot, is_group, is_one_of,
    is_operator, is_punct, regroup,
};

/// Puts parentheses around each argument that the tokens beside it would otherwise split. The
/// others may be items or attributes, or be read by another macro, so they stay as they are.
pub(crate) fn preserve(tokens: TokenStream) -> TokenStream {
    let trees = Vec::from_iter(tokens);
    let mut preserved = Vec::new();
    for (at, tree) in trees.iter().enumerate() {
        let TokenTree::Group(group) = tree else {
            preserved.push(tree.clone());
            continue;
        };
        let inside = preserve(group.stream());
        if group.delimiter() == Delimiter::None && would_split(&inside, &trees, at) {
            let mut parentheses = Group::new(Delimiter::Parenthesis, inside);
            // As the derive's work, which `unused_parens` passes over.
            parentheses.set_span(Span::call_site().located_at(group.span()));
            preserved.push(parentheses.into());
        } else {
            preserved.push(regroup(group, inside));
        }
    }
    preserved.into_iter().collect()
}

/// Whether `argument`, which stands at `at`, would be read differently without its group.
fn would_split(argument: &TokenStream, trees: &[TokenTree], at: usize) -> bool {
    let inside = flatten(argument);
    if inside.len() < 2 || is_statement(&inside) || exactly::<TypePath>(argument).is_some() {
        return false;
    }
    let (last, next) = (inside.len() - 1, trees.get(at + 1));
    let is_called = is_group(next, Delimiter::Parenthesis);
    let has_suffix = is_called
        || is_group(next, Delimiter::Bracket)
        || is_dot(trees, at + 1)
        || is_punct(next, '?');
    let has_operator_after = is_one_of(next, &["as"]) || is_infix(trees, at + 1);
    let has_operator_before = (at >= 1 && is_infix(trees, at - 1))
        || is_punct(before(trees, at, 1), '!')
        || is_one_of(before(trees, at, 1), &["mut", "const"])
        || is_punct(before(trees, at, 2), '\'');

    let has_prefix = "-!*&".chars().any(|sign| is_punct(inside.first(), sign));
    let has_infix = (usize::from(has_prefix)..inside.len()).any(|at| {
        is_infix(&inside, at)
            || is_assignment(&inside, at)
            || is_one_of(inside.get(at), &["as", "break", "return"])
    });
    let ends_in_braces = is_group(inside.last(), Delimiter::Brace);
    let is_struct_literal = ends_in_braces && ends_operand(inside.first());

    (has_infix && has_operator_before)
        // At the start of a statement, braces would end it.
        || ((has_infix || ends_in_braces) && has_operator_after)
        || ((has_infix || has_prefix) && has_suffix)
        || (is_struct_literal && is_group(next, Delimiter::Brace))
        // A field would become a method.
        || (is_called && is_dot(&inside, last - 1))
}

/// Whether the token is part of a binary operator other than `=`.
fn is_infix(trees: &[TokenTree], at: usize) -> bool {
    let Some(TokenTree::Punct(punct)) = trees.get(at) else {
        return false;
    };
    let is_arrow = |at| is_operator(trees, at, "=>");
    match punct.as_char() {
        '.' => !is_dot(trees, at),
        '=' => !is_assignment(trees, at) && !is_arrow(at),
        '!' => is_operator(trees, at, "!="),
        '>' => !(at >= 1 && is_arrow(at - 1)),
        other => "+-*/%^&|<@".contains(other),
    }
}

fn is_statement(trees: &[TokenTree]) -> bool {
    const STARTS: [&str; 12] = [
        "enum", "extern", "fn", "impl", "let", "mod", "pub", "static", "struct", "trait", "type",
        "use",
    ];
    is_one_of(trees.first(), &STARTS)
        || is_one_of(trees.get(1), &["extern", "fn", "impl", "trait"])
        || is_punct(trees.first(), '#')
        || is_punct(trees.last(), ';')
}

#[cfg(test)]
mod tests {
    use proc_macro2::{Delimiter, Group, TokenTree};

    use crate::tokens::{print, trees};

    /// `template` as a `macro_rules!` would hand it over, with `argument` for `ARG`.
    fn preserved(template: &str, argument: &str) -> String {
        let group = TokenTree::from(Group::new(Delimiter::None, argument.parse().unwrap()));
        let filled = trees::replace(template.parse().unwrap(), &mut |tree| {
            trees::is_word(Some(tree), "ARG").then(|| group.clone().into())
        });
        print::tokens(&super::preserve(filled))
    }

    #[test]
    fn an_argument_that_would_be_split_gets_parentheses() {
        for (template, argument) in [
            ("ARG * 2", "1 + 2"),
            ("f(6 - ARG)", "1 + 2"),
            ("a == ARG", "b == c"),
            ("!ARG", "a && b"),
            ("&mut ARG", "a..b"),
            ("ARG as u8", "a / b"),
            ("ARG.abs()", "-1"),
            ("ARG?", "*a"),
            ("ARG[0]", "&a"),
            ("ARG.pow(2)", "a as u8"),
            ("ARG(1)", "|a| a"),
            ("ARG(1)", "a.b"),
            ("{ ARG * 2 }", "if a { 1 } else { 2 }"),
            ("match ARG {}", "A { b }"),
            ("x @ ARG", "A | B"),
        ] {
            let expected = template.replace("ARG", &format!("({argument})"));
            assert_eq!(preserved(template, argument), expected);
        }
    }

    #[test]
    fn any_other_stays_as_it_is() {
        for (template, argument) in [
            ("f(ARG, ARG)", "1 + 2"),
            ("{ let a = ARG; }", "1 + 2"),
            ("match a { _ => ARG }", "1 + 2"),
            ("ARG * 2", "a.b(c).await?"),
            ("ARG..=5", "-1"),
            ("<ARG>::new()", "Vec<u8>"),
            ("#[ARG] a", "doc = \"b\""),
            ("{ ARG (a, b) }", "fn f() -> u8 { 1 }"),
        ] {
            let expected = template.replace("ARG", argument);
            let expected = print::tokens(&expected.parse().unwrap());
            assert_eq!(preserved(template, argument), expected);
        }
    }
}
