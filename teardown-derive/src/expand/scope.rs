//! Brings names into scope for the user's expressions.
//!
//! A `macro_rules!` may have written a field and its caller the step, or each a part of the step.
//! The field's name must reach all of them, while a `let` in one stays hidden from the other.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};

use crate::tokens::mentions::{self, Mention, same_hygiene};
use crate::tokens::trees::unraw;

/// Expressions that will share some bindings.
pub(super) struct Scope {
    pub expressions: Vec<TokenStream>,
}

impl Scope {
    /// The one identifier to declare so that the expressions can see `name`, or `None` if they do
    /// not mention it. It sits where `name` does, for go-to-definition.
    pub(super) fn bind(&mut self, name: &Ident) -> Option<Ident> {
        let binding = self.bind_word(&unraw(name))?;
        Some(placed(name, binding.span())).filter(|binding| binding != "_")
    }

    /// The same for a name that the user did not declare, such as `handle`.
    pub(super) fn bind_word(&mut self, word: &str) -> Option<Ident> {
        let mentions = self.mentions(word);
        let span = match hygienes(&mentions)[..] {
            [] => return None,
            [only] => only,
            _ => {
                let span = common_hygiene(&mentions);
                for expression in &mut self.expressions {
                    *expression = mentions::rescope(expression, word, span);
                }
                span
            }
        };
        Some(Ident::new(word, span))
    }

    /// For a value that can be copied: an identifier to declare for each hygiene that mentions it.
    pub(super) fn bind_copies(&self, name: &Ident) -> Vec<Ident> {
        let copies = self.bind_word_copies(&unraw(name)).into_iter();
        let copies = copies.map(|copy| placed(name, copy.span()));
        copies.filter(|copy| copy != "_").collect()
    }

    /// The same for a name that the user did not declare, such as `remaining`.
    pub(super) fn bind_word_copies(&self, word: &str) -> Vec<Ident> {
        let spans = hygienes(&self.mentions(word)).into_iter();
        spans.map(|span| Ident::new(word, span)).collect()
    }

    fn mentions(&self, word: &str) -> Vec<Mention> {
        let expressions = self.expressions.iter();
        expressions.flat_map(|e| mentions::all(e, word)).collect()
    }
}

/// `name` in its own place, with the hygiene of `scope`.
fn placed(name: &Ident, scope: Span) -> Ident {
    let mut binding = name.clone();
    binding.set_span(name.span().resolved_at(scope));
    binding
}

/// The span of the first mention of each hygiene.
fn hygienes(mentions: &[Mention]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for span in mentions.iter().map(|mention| mention.token.span()) {
        if !spans.iter().any(|&known| same_hygiene(known, span)) {
            spans.push(span);
        }
    }
    spans
}

/// A hygiene that no `let` in the expressions has, so that none can capture a mention.
fn common_hygiene(mentions: &[Mention]) -> Span {
    let is_hidden = |span: &Span| {
        let mut locals = mentions.iter().filter(|mention| mention.is_local);
        locals.any(|local| same_hygiene(local.token.span(), *span))
    };
    // A format string should keep its own, since its other arguments go by that too.
    let strings = mentions
        .iter()
        .filter(|mention| matches!(mention.token, TokenTree::Literal(_)));
    let mut spans = strings.chain(mentions).map(|mention| mention.token.span());
    spans
        .find(|span| !is_hidden(span))
        .unwrap_or_else(Span::mixed_site)
}
