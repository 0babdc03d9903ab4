//! Declares the structs that carry the lints' texts.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

/// The messages of one derive.
#[derive(Default)]
pub(super) struct Messages {
    count: usize,
    items: TokenStream,
}

impl Messages {
    /// Declares a message, and gives its type.
    pub(super) fn declare(&mut self, problem: &str, fix: &str) -> Ident {
        let name = format_ident!("__Check{}", self.count);
        let note = format!("{problem}\nhelp: {fix}");
        self.count += 1;
        self.items.extend(quote! {
            struct #name { #[deprecated = #note] teardown: () }
        });
        name
    }

    /// Declares a message, and gives an expression of its type.
    pub(super) fn value(&mut self, problem: &str, fix: &str) -> TokenStream {
        let name = self.declare(problem, fix);
        quote!(__lints::any::<#name>())
    }

    /// Has `message` shown in place of the several messages of the type `set`.
    pub(super) fn combine(&mut self, set: &TokenStream, message: &Ident) {
        self.items.extend(quote! {
            impl __lints::Explains<#set> for __Checks { type Message = #message; }
        });
    }

    /// The one message to show for the messages `first`, or if there are none for `second`.
    pub(super) fn pick(&self, first: TokenStream, second: TokenStream) -> TokenStream {
        quote!(__lints::explain(__Checks, #first, #second).message())
    }
}

impl ToTokens for Messages {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let items = &self.items;
        tokens.extend(quote!(struct __Checks; #items));
    }
}
