//! Writes the checks that need the fields' types, as lints. `derive_support/lints` in the runtime
//! explains how a type picks its message.

mod dropping;
mod messages;
mod order;
mod walk;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{GenericParam, parse_quote};

use self::messages::Messages;
use super::bounds;
use super::spans::{allowed_lints, start_of};
use super::target::{Bounds, Target, allowed_on};
use crate::model::{Field, Variant, Waits};

/// The impl from which the checks of other structs learn what this one holds.
pub(super) fn role(target: &Target) -> TokenStream {
    let (model, krate) = (target.model, &target.model.krate);
    let (lints, depth) = (quote!(#krate::__private::lints), quote!(__TeardownDepth));
    let mut bounds = outliving_static(target);
    let mut fields = Vec::new();
    for variant in &model.variants {
        for field in variant.fields.iter().filter(|field| takes_part(field)) {
            fields.push(walk::annotated(target, field, &depth));
            bounds.allowed.extend(allowed_on(variant));
            bounds.allowed.extend(allowed_lints(&field.source.attrs));
        }
    }
    let has_steps = bit(model.in_arc || !fields.is_empty());
    let fields = balanced(&fields, &|a, b| quote!((#a, #b)));
    let header = target.header_with(
        Some(parse_quote!(#depth: #lints::Depth)),
        Some(quote!(#lints::Derived<#depth>)),
        &bounds,
    );
    quote! {
        #[doc(hidden)]
        #header {
            const HOLDS: ::core::primitive::u8 = {
                use #lints as __lints;
                __lints::evaluate(&|| { #fields })
            };
            type HasSteps = #lints::#has_steps;
        }
    }
}

/// A function that is never called, with a statement for each field that could be a mistake.
pub(super) fn checks(target: &Target, waits: &[Waits]) -> TokenStream {
    let (mut messages, mut body) = (Messages::default(), TokenStream::new());
    for (variant, waits) in target.model.variants.iter().zip(waits) {
        let (allowed, checks) = (
            allowed_on(variant),
            of_variant(target, variant, waits, &mut messages),
        );
        body.extend(checks.map(|checks| quote!(#allowed { #checks })));
    }
    if body.is_empty() {
        return body;
    }
    let mut bounds = bounds::inferred(target);
    bounds
        .predicates
        .extend(outliving_static(target).predicates);
    let (krate, header) = (&target.model.krate, target.header(None, &bounds));
    quote! {
        const _: () = {
            use #krate::__private::lints as __lints;
            #messages
            #header {
                fn __teardown_checks() { #body }
            }
        };
    }
}

fn of_variant(
    target: &Target,
    variant: &Variant,
    waits: &Waits,
    messages: &mut Messages,
) -> Option<TokenStream> {
    let order::Check {
        mut statements,
        unordered,
    } = order::check(target, variant, waits, messages);
    for (field, unordered) in variant.fields.iter().zip(unordered) {
        // The mistake in how a field is dropped comes first, since its fix may need no order.
        let found = [dropping::check(target, field, messages), unordered];
        if found.iter().any(Option::is_some) {
            let fine = || quote!(__lints::any::<__lints::Fine>());
            let [first, second] = found.map(|found| found.unwrap_or_else(fine));
            statements.extend(report(field, messages.pick(first, second)));
        }
    }
    (!statements.is_empty()).then_some(statements)
}

/// Reads the message at the field's own tokens: rustc reports no deprecation in a derive's.
fn report(field: &Field, message: TokenStream) -> TokenStream {
    let name = field.source.ident.as_ref();
    let span = name.map_or_else(|| start_of(&field.source.ty.to_token_stream()), Ident::span);
    let variable = Ident::new("__message", span);
    let deny = quote_spanned!(span=> #[deny(deprecated)]);
    let read = quote_spanned!(span=> #variable.teardown);
    let allowed = allowed_lints(&field.source.attrs);
    quote!({
        #allowed
        let #variable = #message;
        #deny
        let () = #read;
    })
}

/// Whether the field is closed in a turn of its own, so that an order against it means something.
fn takes_part(field: &Field) -> bool {
    field.is_scheduled() && (!field.is_detached() || field.is_last_owner())
}

/// Method lookup ignores lifetimes, so a probe may pick an impl that asks for `'static`.
fn outliving_static(target: &Target) -> Bounds {
    let parameters = target.model.input.generics.params.iter();
    let predicates = parameters.filter_map(|parameter| match parameter {
        GenericParam::Lifetime(it) => Some(it.lifetime.to_token_stream()),
        GenericParam::Type(it) => Some(it.ident.to_token_stream()),
        GenericParam::Const(_) => None,
    });
    Bounds {
        predicates: predicates.map(|name| quote!(#name: 'static)).collect(),
        ..Bounds::default()
    }
}

fn bit(is_set: bool) -> TokenStream {
    if is_set { quote!(Yes) } else { quote!(No) }
}

/// Joins the halves of `leaves`, so that no type gets deep enough for rustc's recursion limit.
fn balanced<T: Clone + Default>(leaves: &[T], join: &dyn Fn(T, T) -> T) -> T {
    match leaves {
        [] => T::default(),
        [only] => only.clone(),
        _ => {
            let (left, right) = leaves.split_at(leaves.len() / 2);
            join(balanced(left, join), balanced(right, join))
        }
    }
}
