//! Writes the twin of `partial = Name`: the same struct with every field optional.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, Fields};

use super::bounds;
use super::spans::{allowed_lints, generated, local};
use super::target::{Bounds, Target, member, pattern, value};
use crate::model::Field;

/// The struct, with `Default` and `Debug` impls that ask nothing of the fields' types.
pub(super) fn definition(twin: &Target) -> TokenStream {
    let input = twin.model.input;
    let (visibility, ident) = (&input.vis, twin.ident);
    let parameters = twin.adopt(&input.generics);
    let where_clause = twin.adopt(&input.generics.where_clause);
    let fields = fields(twin).map(|field| {
        let source = field.source;
        let docs = source
            .attrs
            .iter()
            .filter(|attr| attr.path().is_ident("doc"));
        let allowed = allowed_lints(&source.attrs);
        let (visibility, ty) = (&source.vis, twin.adopt(&source.ty));
        let name = source
            .ident
            .as_ref()
            .map(generated)
            .map(|name| quote!(#name:));
        // Copied docs would run the user's doctests a second time.
        let documented = docs.count() > 0;
        let doc = format!("`{}`, once it is set.", field.member_text);
        let doc = documented.then(|| quote!(#[doc = #doc]));
        quote!(#doc #allowed #visibility #name ::core::option::Option<#ty>)
    });
    let body = match &input.data {
        Data::Struct(data) if matches!(data.fields, Fields::Unnamed(_)) => {
            quote!((#(#fields),*) #where_clause;)
        }
        _ => quote!(#where_clause { #(#fields),* }),
    };
    let doc = format!(
        "A `{}` under construction. Tearing it down closes the fields that are set.",
        input.ident,
    );
    let allowed = allowed_lints(&input.attrs);
    let non_exhaustive = input
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("non_exhaustive"));

    let members: Vec<_> = self::fields(twin).map(member).collect();
    let names = self::fields(twin).map(|field| &field.member_text);
    let default = twin.header(Some(quote!(::core::default::Default)), &Bounds::default());
    let debug = twin.header(Some(quote!(::core::fmt::Debug)), &Bounds::default());
    let (krate, name, formatter) = (&twin.model.krate, ident.to_string(), local("formatter"));
    quote! {
        #[doc = #doc]
        #allowed
        #(#non_exhaustive)*
        #visibility struct #ident #parameters #body

        #default {
            fn default() -> Self {
                Self { #(#members: ::core::option::Option::None),* }
            }
        }

        #debug {
            fn fmt(&self, #formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                #krate::__private::debug_parts(#formatter, #name, &[#((#names, self.#members.is_some())),*])
            }
        }
    }
}

pub(super) fn finish(twin: &Target) -> TokenStream {
    let (krate, guard) = (&twin.model.krate, local("guard"));
    let whole = generated(&twin.model.input.ident);
    let members: Vec<_> = self::fields(twin).map(member).collect();
    let names: Vec<_> = fields(twin).map(|field| &field.member_text).collect();
    let values: Vec<_> = (0..members.len()).map(value).collect();
    let (import, pattern) = (twin.import(), pattern(&twin.model.variants[0]));
    let body = quote! {
        #import
        #(__teardown::present(&#guard.#members, #names)?;)*
        let #pattern = #krate::Guard::into_inner(#guard);
        __teardown::Ok(#whole { #(#members: __teardown::take(#values, #names)?),* })
    };
    finish_with(twin, &bounds::inferred(twin), body)
}

pub(super) fn finish_stub(twin: &Target) -> TokenStream {
    finish_with(twin, &Bounds::default(), quote!(::core::unreachable!()))
}

fn fields<'a>(twin: &Target<'a>) -> impl Iterator<Item = &'a Field<'a>> + use<'a> {
    twin.model.variants.iter().flat_map(|only| &only.fields)
}

fn finish_with(twin: &Target, bounds: &Bounds, body: TokenStream) -> TokenStream {
    let (krate, guard) = (&twin.model.krate, local("guard"));
    let visibility = &twin.model.input.vis;
    let whole = twin.adopt(quote!(Self));
    let header = twin.header(None, bounds);
    quote! {
        #header {
            /// Disarms the guard and returns the finished value.
            ///
            /// # Errors
            ///
            /// Names the first field that is not set. The guard is then dropped, which tears down
            /// the fields that are.
            #visibility fn finish(
                #guard: #krate::Guard<Self>,
            ) -> ::core::result::Result<#whole, #krate::MissingField> {
                #body
            }
        }
    }
}
