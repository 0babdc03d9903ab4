//! The derive macro of `teardown-core`. Depend on that crate, which re-exports it.

#![warn(missing_docs)]

mod check;
mod document;
mod editor;
mod errors;
mod expand;
mod model;
mod parse;
#[cfg(test)]
mod tests;
mod tokens;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::errors::Errors;

/// Implements `BoundedTeardown` for a struct or an enum, from `#[teardown(..)]` attributes on its
/// fields.
///
#[doc = include_str!("../attributes.md")]
#[proc_macro_derive(BoundedTeardown, attributes(teardown))]
pub fn derive_bounded_teardown(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    derive(input.into()).into()
}

fn derive(input: TokenStream) -> TokenStream {
    let input: DeriveInput = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let model = parse::model(&input, &mut errors);
    let waits = check::model(&model, &mut errors);
    match errors.into_tokens() {
        None => expand::implementation(&model, &waits),
        Some(errors) => expand::stub(&model, errors),
    }
}
