//! Works out the `where` clause of a generic type.
//!
//! Bounds go on the types of fields, not on type parameters: a `T` that only appears in
//! `PhantomData<T>` or in a `drop_first` field need not be `Send`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::GenericParam;

use super::spans::allowed_lints;
use super::target::{Bounds, Target, allowed_on};
use crate::model::{Field, Role};
use crate::tokens::trees::{unraw, words};

pub(super) fn inferred(target: &Target) -> Bounds {
    let mut bounds = of_self(target);
    for variant in &target.model.variants {
        for field in &variant.fields {
            let predicates = of_field(target, field);
            if !predicates.is_empty() {
                bounds.predicates.extend(predicates);
                bounds.allowed.extend(allowed_on(variant));
                bounds.allowed.extend(allowed_lints(&field.source.attrs));
            }
        }
    }
    bounds
}

/// What `ArcTeardown` asks of the type as a whole.
pub(super) fn of_self(target: &Target) -> Bounds {
    let mut bounds = Bounds::default();
    if target.is_in_arc() && !target.model.input.generics.params.is_empty() {
        let sendable = sendable(true);
        bounds.predicates.push(quote!(Self: #sendable));
    }
    bounds
}

fn of_field(target: &Target, field: &Field) -> Vec<TokenStream> {
    let (input, krate) = (target.model.input, &target.model.krate);
    if input.generics.params.is_empty() || field.is_marker() {
        return Vec::new();
    }
    let words = words(&field.source.ty.to_token_stream());
    let is_recursive = words.contains(&"Self".to_owned()) || words.contains(&unraw(&input.ident));
    let is_mentioned = |parameter: &GenericParam| {
        words.contains(&unraw(match parameter {
            GenericParam::Type(parameter) => &parameter.ident,
            GenericParam::Const(parameter) => &parameter.ident,
            GenericParam::Lifetime(parameter) => &parameter.lifetime.ident,
        }))
    };
    if !is_recursive && !input.generics.params.iter().any(is_mentioned) {
        return Vec::new();
    }

    let mut ty = target.adopt(&field.source.ty);
    if field.is_last_owner() {
        ty = quote!(<#ty as #krate::__private::LastOwner>::Content);
    }
    let is_shared =
        field.in_arc || field.is_last_owner() || (field.is_shared() && field.attrs.each.is_none());
    let bound = match field.role() {
        Role::DropFirst => return Vec::new(),
        Role::Dropped => sendable(field.is_lent || field.in_arc),
        // Requiring the trait of a type that contains this one would be a proof without end.
        Role::Nested if is_recursive || field.is_last_owner() => sendable(is_shared),
        Role::Nested if field.in_arc => quote!(#krate::__private::ArcFieldTeardown),
        Role::Nested => quote!(#krate::BoundedTeardown),
        Role::Steps | Role::Via => sendable(is_shared),
    };
    let mut predicates = vec![quote!(#ty: #bound)];
    // A bound `Vec<T>: IntoIterator` would hide from rustc that the items are `T`.
    if let Some(each) = field
        .attrs
        .each
        .as_ref()
        .filter(|each| each.source.is_none())
    {
        let item = quote!(<#ty as ::core::iter::IntoIterator>::Item);
        let sendable = sendable(field.is_shared());
        predicates.push(quote!(#item: #sendable));
        if each.key.is_some() {
            predicates.push(quote!(#item: #krate::__private::KeyAndValue));
        }
    }
    predicates
}

fn sendable(is_shared: bool) -> TokenStream {
    let sync = is_shared.then(|| quote!(+ ::core::marker::Sync));
    quote!(::core::marker::Send #sync + 'static)
}
