//! Small questions about token trees.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;
use syn::ext::IdentExt;
use syn::parse::Parse;

/// Keywords that an operand, a pattern or a type follows.
const KEYWORDS: [&str; 19] = [
    "as", "async", "break", "const", "dyn", "else", "for", "if", "impl", "in", "let", "loop",
    "match", "move", "mut", "ref", "return", "unsafe", "while",
];

pub(crate) fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word)
}

/// One level of tokens, with the invisible groups of `macro_rules!` arguments opened.
pub(crate) fn flatten(tokens: &TokenStream) -> Vec<TokenTree> {
    let mut trees = Vec::new();
    for tree in tokens.clone() {
        match tree {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                trees.extend(flatten(&group.stream()));
            }
            tree => trees.push(tree),
        }
    }
    trees
}

/// The first answer of `search`, which is shown each level of the tokens and each position in it.
pub(crate) fn find<T>(
    tokens: &TokenStream,
    search: &dyn Fn(&[TokenTree], usize) -> Option<T>,
) -> Option<T> {
    find_within(tokens, search, true)
}

/// The same, but not in the input of a macro, where tokens may mean anything.
pub(crate) fn find_in_code<T>(
    tokens: &TokenStream,
    search: &dyn Fn(&[TokenTree], usize) -> Option<T>,
) -> Option<T> {
    find_within(tokens, search, false)
}

fn find_within<T>(
    tokens: &TokenStream,
    search: &dyn Fn(&[TokenTree], usize) -> Option<T>,
    enters_macros: bool,
) -> Option<T> {
    let trees = flatten(tokens);
    for (at, tree) in trees.iter().enumerate() {
        let found = match (search(&trees, at), tree) {
            (None, TokenTree::Group(group)) if enters_macros || !is_macro_input(&trees, at) => {
                find_within(&group.stream(), search, enters_macros)
            }
            (found, _) => found,
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

pub(crate) fn contains_word(tokens: &TokenStream, word: &str) -> bool {
    find(tokens, &|trees, at| {
        is_word(trees.get(at), word).then_some(())
    })
    .is_some()
}

/// Every identifier in the tokens, without any `r#`.
pub(crate) fn words(tokens: &TokenStream) -> Vec<String> {
    let mut found = Vec::new();
    for tree in tokens.clone() {
        match tree {
            TokenTree::Group(group) => found.extend(words(&group.stream())),
            TokenTree::Ident(word) => found.push(unraw(&word)),
            _ => {}
        }
    }
    found
}

/// Replaces each token, other than a group, for which `replacement` has an answer.
pub(crate) fn replace(
    tokens: TokenStream,
    replacement: &mut dyn FnMut(&TokenTree) -> Option<TokenStream>,
) -> TokenStream {
    let mut replaced = Vec::new();
    for tree in tokens {
        if let TokenTree::Group(group) = &tree {
            replaced.push(regroup(group, replace(group.stream(), replacement)));
        } else if let Some(other) = replacement(&tree) {
            replaced.extend(other);
        } else {
            replaced.push(tree);
        }
    }
    replaced.into_iter().collect()
}

/// A group like `group`, around other tokens.
pub(crate) fn regroup(group: &Group, stream: TokenStream) -> TokenTree {
    let mut rebuilt = Group::new(group.delimiter(), stream);
    rebuilt.set_span(group.span());
    rebuilt.into()
}

/// The spans of the first and last token. Stable Rust cannot join spans, but an expression that
/// starts with one and ends with the other is shown as covering both.
pub(crate) fn ends(tokens: &TokenStream) -> (Span, Span) {
    let trees = flatten(tokens);
    let span = |tree: Option<&TokenTree>| tree.map_or_else(Span::call_site, TokenTree::span);
    (span(trees.first()), span(trees.last()))
}

/// The tokens as a `T`, if they are exactly that.
pub(crate) fn exactly<T: Parse>(tokens: &TokenStream) -> Option<T> {
    syn::parse2(flatten(tokens).into_iter().collect()).ok()
}

/// The names in `a.b.c`, if that is all the tokens are.
pub(crate) fn field_path(tokens: &TokenStream) -> Option<Vec<String>> {
    let (mut expression, mut names) = (exactly::<Expr>(tokens)?, Vec::new());
    while let Expr::Field(access) = expression {
        names.push(access.member.to_token_stream().to_string());
        expression = *access.base;
    }
    match expression {
        Expr::Path(root) if !names.is_empty() => names.push(root.path.get_ident()?.to_string()),
        _ => return None,
    }
    names.reverse();
    Some(names)
}

pub(crate) fn unraw(name: &Ident) -> String {
    name.unraw().to_string()
}

/// The token that is `distance` places before `at`.
pub(crate) fn before(trees: &[TokenTree], at: usize, distance: usize) -> Option<&TokenTree> {
    trees.get(at.checked_sub(distance)?)
}

pub(crate) fn is_word(tree: Option<&TokenTree>, word: &str) -> bool {
    matches!(tree, Some(TokenTree::Ident(ident)) if unraw(ident) == word)
}

/// Whether the token is one of these keywords. A raw identifier is none.
pub(crate) fn is_one_of(tree: Option<&TokenTree>, keywords: &[&str]) -> bool {
    matches!(tree, Some(TokenTree::Ident(word)) if keywords.contains(&word.to_string().as_str()))
}

pub(crate) fn is_punct(tree: Option<&TokenTree>, wanted: char) -> bool {
    matches!(tree, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

pub(crate) fn is_group(tree: Option<&TokenTree>, delimiter: Delimiter) -> bool {
    matches!(tree, Some(TokenTree::Group(group)) if group.delimiter() == delimiter)
}

/// Whether `operator` is written at `at`, with no space inside it.
pub(crate) fn is_operator(trees: &[TokenTree], at: usize, operator: &str) -> bool {
    operator.char_indices().all(|(offset, wanted)| {
        matches!(trees.get(at + offset), Some(TokenTree::Punct(punct))
            if punct.as_char() == wanted
                && (punct.spacing() == Spacing::Joint || offset + 1 == operator.len()))
    })
}

/// A `.` that is not part of `..`.
pub(crate) fn is_dot(trees: &[TokenTree], at: usize) -> bool {
    is_punct(trees.get(at), '.')
        && !is_punct(trees.get(at + 1), '.')
        && !is_punct(before(trees, at, 1), '.')
}

/// A `=` that is not part of a comparison, an arrow or a range.
pub(crate) fn is_assignment(trees: &[TokenTree], at: usize) -> bool {
    let ends = |operator: &&str| {
        let start = (at + 1).checked_sub(operator.len());
        start.is_some_and(|start| is_operator(trees, start, operator))
    };
    is_punct(trees.get(at), '=')
        && !is_operator(trees, at, "==")
        && !is_operator(trees, at, "=>")
        && !["==", "!=", "<=", ">=", "..="].iter().any(ends)
}

/// Whether an operator after this token would be a binary one.
pub(crate) fn ends_operand(tree: Option<&TokenTree>) -> bool {
    match tree {
        Some(TokenTree::Ident(word)) => !is_keyword(&word.to_string()),
        Some(TokenTree::Punct(punct)) => punct.as_char() == '?',
        Some(_) => true,
        None => false,
    }
}

/// Whether the token at `at` is the name in `name!(..)`.
pub(crate) fn is_macro_call(trees: &[TokenTree], at: usize) -> bool {
    is_punct(trees.get(at + 1), '!')
        && matches!(trees.get(at + 2), Some(TokenTree::Group(_)))
        && matches!(&trees[at], TokenTree::Ident(name) if !is_keyword(&name.to_string()))
}

/// Whether the group at `at` is what a macro is called with, or the rules of a new one.
pub(crate) fn is_macro_input(trees: &[TokenTree], at: usize) -> bool {
    (at >= 2 && is_macro_call(trees, at - 2)) || is_word(before(trees, at, 3), "macro_rules")
}

/// The position of the first token from `start` on that `is_wanted`, or else the end.
pub(crate) fn position(
    trees: &[TokenTree],
    start: usize,
    is_wanted: &dyn Fn(usize) -> bool,
) -> usize {
    (start..trees.len())
        .find(|&at| is_wanted(at))
        .unwrap_or(trees.len())
}
