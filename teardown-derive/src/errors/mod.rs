//! Collects mistakes, so that one build reports all that are independent.

pub(crate) mod suggest;

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn push(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    pub(crate) fn add(&mut self, at: impl ToTokens, problem: impl Display, fix: impl Display) {
        self.push(mistake(at, problem, fix));
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn into_tokens(self) -> Option<TokenStream> {
        (!self.0.is_empty()).then(|| self.0.iter().map(syn::Error::to_compile_error).collect())
    }
}

/// Every message has two parts: what is wrong, and what to write instead.
pub(crate) fn mistake(at: impl ToTokens, problem: impl Display, fix: impl Display) -> syn::Error {
    syn::Error::new_spanned(at, format!("{problem}\nhelp: {fix}"))
}
