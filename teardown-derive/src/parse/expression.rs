//! Finds where an expression ends, without parsing it.
//!
//! rustc parses it later. So a half-typed step still reaches the editor's completion, new syntax
//! needs no new release, and users need not build syn's `full` feature.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::{ParseStream, Result};

use super::keys::FLAGS;
use crate::errors::mistake;
use crate::tokens::precedence;
use crate::tokens::trees::{ends_operand, is_group, is_one_of, is_operator, is_punct};

/// The tokens up to the comma that ends the value, or up to the next key if that comma is missing.
pub(super) fn tokens(input: ParseStream) -> Result<TokenStream> {
    let rest = Vec::from_iter(input.fork().parse::<TokenStream>()?);
    let trees = (0..length(&rest)).map(|_| input.parse::<TokenTree>());
    let trees = trees.collect::<Result<Vec<_>>>()?;
    match trees.iter().find(|tree| is_punct(Some(tree), ';')) {
        Some(semicolon) => Err(mistake(
            semicolon,
            "a value is one expression, which `;` cannot continue",
            "separate keys with commas; for several statements in one step, use `{ a; b }`",
        )),
        None => Ok(precedence::preserve(trees.into_iter().collect())),
    }
}

/// What the scanner expects. Outside brackets, only type arguments and a closure's parameters can
/// contain a comma, so it only has to know what `<` and `|` mean at each point.
#[derive(Clone, Copy)]
enum State {
    Operand,
    Operator,
    /// After `let` or `for`.
    Pattern,
    /// Between a closure's bars.
    Parameters,
    /// After a closure's `->`.
    ReturnType,
    /// After `as`.
    Type,
    /// After a name in such a type.
    TypeName,
    /// After that name's arguments.
    TypeEnd,
}

/// Tokens that a rule consumes.
#[derive(Clone, Copy)]
enum Input {
    Word(&'static str),
    /// Any keyword that does not end an operand.
    Keyword,
    Sign(&'static str),
    AnySign,
    /// `'a`
    Lifetime,
    /// `<..>`
    Angles,
    Group(Delimiter),
    AnyToken,
    /// Consumes nothing, and leaves the token to the next state.
    Otherwise,
}

/// The first rule whose input comes next gives the next state.
fn rules(state: State) -> &'static [(Input, State)] {
    use {Input::*, State::*};
    match state {
        Operand => &[
            (Word("let"), Pattern),
            (Word("for"), Pattern),
            (Keyword, Operand),
            (Sign("->"), ReturnType),
            (Sign("|"), Parameters),
            (Angles, Operator),
            (Lifetime, Operand),
            (AnySign, Operand),
            (AnyToken, Operator),
        ],
        Operator => &[
            (Word("as"), Type),
            (Keyword, Operand),
            (Sign("?"), Operator),
            (Sign("||"), Operand),
            (Sign("<<"), Operand),
            (AnySign, Operand),
            (AnyToken, Operator),
        ],
        Pattern => &[
            (Sign("..="), Pattern),
            (Sign("="), Operand),
            (Word("in"), Operand),
            (Angles, Pattern),
            (AnyToken, Pattern),
        ],
        Parameters => &[(Sign("|"), Operand), (AnyToken, Parameters)],
        ReturnType => &[
            (Group(Delimiter::Brace), Operator),
            (Angles, ReturnType),
            (AnyToken, ReturnType),
        ],
        Type => &[
            (Angles, TypeEnd),
            (Lifetime, Type),
            (Keyword, Type),
            (AnySign, Type),
            (AnyToken, TypeName),
        ],
        TypeName => &[
            (Sign("<="), Operand),
            (Angles, TypeEnd),
            (Group(Delimiter::Parenthesis), TypeEnd),
            (Otherwise, TypeEnd),
        ],
        TypeEnd => &[
            (Sign("::"), Type),
            (Sign("->"), Type),
            (Otherwise, Operator),
        ],
    }
}

fn length(trees: &[TokenTree]) -> usize {
    let (mut state, mut at) = (State::Operand, 0);
    while at < trees.len() {
        let is_end = match state {
            State::Parameters => false,
            State::Operator if starts_anew(trees, at) => true,
            _ => is_punct(trees.get(at), ','),
        };
        let mut rules = rules(state).iter();
        match rules.find_map(|&(input, next)| Some((input.length(&trees[at..])?, next))) {
            Some((length, next)) if !is_end => (at, state) = (at + length, next),
            _ => break,
        }
    }
    at
}

impl Input {
    /// How many tokens it takes from the start of `rest`, if they fit.
    fn length(self, rest: &[TokenTree]) -> Option<usize> {
        let first = rest.first();
        let (fits, length) = match self {
            Self::Word(word) => (is_one_of(first, &[word]), 1),
            Self::Keyword => (
                matches!(first?, TokenTree::Ident(_)) && !ends_operand(first),
                1,
            ),
            Self::Sign(sign) => (is_operator(rest, 0, sign), sign.len()),
            Self::AnySign => (matches!(first?, TokenTree::Punct(_)), 1),
            Self::Lifetime => (is_punct(first, '\'') && rest.len() > 1, 2),
            Self::Angles => return is_punct(first, '<').then(|| angles_length(rest)),
            Self::Group(delimiter) => (is_group(first, delimiter), 1),
            Self::AnyToken => (true, 1),
            Self::Otherwise => (true, 0),
        };
        fits.then_some(length)
    }
}

/// Up to and including the `>` that closes the first token.
fn angles_length(rest: &[TokenTree]) -> usize {
    let mut open = 0_usize;
    for (at, tree) in rest.iter().enumerate() {
        if is_punct(Some(tree), '<') {
            open += 1;
        } else if is_punct(Some(tree), '>') && !is_operator(rest, at - 1, "->") {
            open -= 1;
        }
        if open == 0 {
            return at + 1;
        }
    }
    rest.len()
}

/// Whether the token at `at` cannot go on from the operand before it, and so must be the next key.
fn starts_anew(trees: &[TokenTree], at: usize) -> bool {
    let is_name = matches!(trees[at], TokenTree::Ident(_)) && ends_operand(trees.get(at));
    is_name
        && (is_group(trees.get(at - 1), Delimiter::Parenthesis)
            || (is_punct(trees.get(at + 1), '=') && !is_punct(trees.get(at + 2), '='))
            || is_one_of(trees.get(at), &FLAGS))
}

#[cfg(test)]
mod tests {
    use proc_macro2::TokenStream;

    #[track_caller]
    fn assert_ends_before(value: &str, next: &str) {
        let trees = |source: &str| Vec::from_iter(source.parse::<TokenStream>().unwrap());
        let length = super::length(&trees(&format!("{value} {next}")));
        assert_eq!(length, trees(value).len(), "{value} {next}");
    }

    #[test]
    fn ends_where_a_full_parser_does() {
        let operands = [
            "a",
            "-1",
            "db.close(a, b).await?",
            "f::<A, B<C, D>>()",
            "f::<fn(A) -> B, C>()",
            "f::<Box<dyn Iterator<Item = A> + Send>, { N }>()",
            "<Map<A, B> as Close<C, D>>::close(m)",
            "<<A as B<C, D>>::E as F<G, H>>::i()",
            "(a as u8)",
            "a as *const Map<A, B> as usize * 2",
            "a as usize && b",
            "a as usize",
            "a as Map<A, B>",
            "&mut a",
            "if a < b { c } else { d }",
            "if let Some(A | B) | None = a { c }",
            "if let x = a { c }",
            "if let 5.. | 0 = a { c }",
            "if let | A | B = a { c }",
            "while let ..=5 | E::<A, B>::C = a { c }",
            "for | a in b { c }",
            "a as fn(A) -> Map<B, C>",
            "match a { _ => b }",
            "'outer: for mut a in b { c }",
            "async move { a }.await",
            "Unit::<A, B>",
            "vec![a, b]",
            "|| a",
            "move |a, b: Map<C, D>| a",
            "|a| |b, c| -> Result<A, B> { a }",
        ];
        let mut checked = 0;
        for left in operands {
            for operator in ["<", ">", "<=", "<<", ">>", "|", "||", "&&", "==", "=", ".."] {
                for right in operands {
                    let value = format!("{left} {operator} {right}");
                    if syn::parse_str::<syn::Expr>(&value).is_ok() {
                        assert_ends_before(&value, ", key = a > b | c, last");
                        checked += 1;
                    }
                }
            }
        }
        assert!(checked > 5_000, "only {checked} were expressions");
    }

    #[test]
    fn ends_at_a_key_that_lacks_its_comma() {
        assert_ends_before("db.stop()", "release = db.abort()");
        assert_ends_before("db.close().await", "counter =&COUNTER");
        assert_ends_before("\"2s\"", "drop_first");
        assert_ends_before("db.stop()?", "last");
    }

    #[test]
    fn a_half_typed_expression_is_kept() {
        assert_ends_before("db.", ", release = db.abort()");
    }
}
