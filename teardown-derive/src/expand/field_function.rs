//! Gives each field that has steps a function of its own, from the field to its plan.
//!
//! rustc checks a function together with all its closures, in a time that grows faster than their
//! number. With one function for the whole struct, a wide one would take minutes.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::require::{SEND_FIELD, as_last_owner, lendable};
use super::spans::{allowed_lints, local};
use super::steps;
use super::target::{Target, allowed_on, value};
use crate::model::{Role, Variant};

/// The functions of every variant, for an inherent impl.
pub(super) fn definitions(target: &Target) -> TokenStream {
    let mut functions = TokenStream::new();
    for (number, variant) in target.model.variants.iter().enumerate() {
        for (index, field) in variant.fields.iter().enumerate() {
            if matches!(field.role(), Role::Steps | Role::Via) {
                functions.extend(definition(target, variant, number, index));
            }
        }
    }
    functions
}

/// The call of one of them, where the fields are in their variables.
pub(super) fn call(variant: &Variant, number: usize, index: usize) -> TokenStream {
    let (name, own) = (name(number, index), value(index));
    let lent = variant
        .lent_to(&variant.fields[index])
        .into_iter()
        .map(value);
    quote!(Self::#name(#own, (#(__teardown::cloned(&#lent),)*)))
}

fn definition(target: &Target, variant: &Variant, number: usize, index: usize) -> TokenStream {
    let (krate, field) = (&target.model.krate, &variant.fields[index]);
    let (own, with) = (local("field"), local("with"));

    let (mut lent_types, mut loans) = (Vec::new(), Vec::new());
    for (position, lent) in variant.lent_to(field).into_iter().enumerate() {
        let written = &variant.fields[lent].source.ty;
        let (ty, position) = (target.adopt(written), syn::Index::from(position));
        // The caller makes this check too. Here it keeps a refusal from causing other errors.
        let (ty, loan) = if field.in_arc {
            (quote!(ArcField<#ty>), quote!(#with.#position))
        } else if target.is_twin {
            let checked = lendable(quote!(#with), written);
            (
                quote!(Option<#krate::__private::Arc<#ty>>),
                quote!(#with.#position.map(|#with| #checked)),
            )
        } else {
            (quote!(Arc<#ty>), lendable(quote!(#with.#position), written))
        };
        lent_types.push(quote!(#krate::__private::#ty));
        loans.push(loan);
    }

    let ty = target.adopt(&field.source.ty);
    let (ty, checked) = match field.in_arc {
        true => (quote!(#krate::__private::ArcField<#ty>), quote!(#own)),
        false if field.is_last_owner() => (ty, quote!(#own)),
        false => (ty, SEND_FIELD.of(&own, &field.source.ty)),
    };
    let mut plan = steps::plan(target, variant, field, checked, quote!((#(#loans,)*)));
    if field.is_last_owner() {
        plan = as_last_owner(&own, &field.source.ty, plan);
    }

    let mut allowed = allowed_on(variant);
    for named in [index].into_iter().chain(variant.lent_to(field)) {
        allowed.extend(allowed_lints(&variant.fields[named].source.attrs));
    }
    let (name, import) = (name(number, index), target.import());
    quote! {
        #allowed
        fn #name(#own: #ty, #with: (#(#lent_types,)*)) -> #krate::Plan {
            #import
            // A step may call the trait's methods without importing it.
            use __teardown::BoundedTeardown as _;
            #plan
        }
    }
}

fn name(number: usize, index: usize) -> Ident {
    format_ident!("__teardown_field_{number}_{index}")
}
