//! Places generated code, so that errors and lints point where they should.
//!
//! There are two rules. The macro's own variables are hygienic, so no name of the user's can clash
//! with them. A call that can fail to compile is placed on the user's tokens, so the error is shown
//! there and not at `#[derive]`.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Attribute, MetaList};

use crate::tokens::trees::{contains_word, ends, flatten};

/// The user's identifier, marked as the derive's work. Lints such as `deprecated` pass over those.
pub(super) fn generated(ident: &Ident) -> Ident {
    let mut ident = ident.clone();
    ident.set_span(Span::call_site().located_at(ident.span()));
    ident
}

/// A variable of the macro's own. Hygiene does not hide the user's constants from a pattern, hence
/// the prefix.
pub(super) fn local(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// The user's expression, inside a macro call so that a syntax error in it spoils nothing else.
pub(super) fn expression(tokens: &TokenStream) -> TokenStream {
    let (start, end) = ends(tokens);
    let path = quote_spanned!(start=> __teardown::expression!);
    quote_spanned!(end=> #path(#tokens))
}

/// `__teardown::function(argument)`, placed so that it seems to be the tokens of `site`.
pub(super) fn call_at(site: &TokenStream, function: &str, argument: impl ToTokens) -> TokenStream {
    let (start, end) = ends(site);
    let function = Ident::new(function, start);
    let path = quote_spanned!(start=> __teardown::#function);
    quote_spanned!(end=> #path(#argument))
}

/// The runtime's record of the line that `span` is on. For a token that a `macro_rules!` wrote, rustc
/// gives the line that calls the macro.
pub(super) fn location(span: Span) -> TokenStream {
    quote_spanned!(span=> __teardown::here())
}

/// The span of an expression's first token, inside any parentheses: those may be the derive's own.
pub(super) fn start_of(tokens: &TokenStream) -> Span {
    match flatten(tokens).first() {
        Some(TokenTree::Group(group))
            if group.delimiter() == Delimiter::Parenthesis && !group.stream().is_empty() =>
        {
            start_of(&group.stream())
        }
        first => first.map_or_else(Span::call_site, TokenTree::span),
    }
}

/// The user's own `allow` attributes, which should cover their steps and settings as well. The derive
/// adds none of its own, since one would clash with a `forbid`.
pub(super) fn allowed_lints(attrs: &[Attribute]) -> TokenStream {
    // To allow `dead_code` in an impl would keep the struct alive, and so break the expectation.
    let is_copied = |list: &&MetaList| {
        list.path.is_ident("allow")
            || (list.path.is_ident("expect") && !contains_word(&list.tokens, "dead_code"))
    };
    let lists = attrs
        .iter()
        .filter_map(|attr| attr.meta.require_list().ok());
    let lists = lists.filter(is_copied).map(|list| &list.tokens);
    quote!(#(#[allow(#lists)])*)
}
