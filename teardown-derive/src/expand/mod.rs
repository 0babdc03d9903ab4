//! Writes the impls. They only describe the type to the runtime, which holds all the logic.

mod bounds;
mod budget;
mod field_function;
mod lints;
mod order;
mod partial;
mod plan;
mod require;
mod scope;
mod settings;
mod spans;
mod steps;
mod target;

use proc_macro2::TokenStream;
use quote::quote;

use self::spans::local;
use self::target::{Bounds, Target};
use crate::document::html;
use crate::document::outline::Outline;
use crate::model::{Model, Waits};

pub(crate) fn implementation(model: &Model, waits: &[Waits]) -> TokenStream {
    let mut output = impls(&Target::whole(model), waits);
    output.extend(lints::checks(&Target::whole(model), waits));
    if let Some(twin) = Target::twin(model) {
        output.extend(partial::definition(&twin));
        output.extend(impls(&twin, waits));
        output.extend(partial::finish(&twin));
    }
    output
}

/// The errors, and enough of an impl that code which uses the type adds no errors of its own.
pub(crate) fn stub(model: &Model, mut errors: TokenStream) -> TokenStream {
    errors.extend(stub_impl(&Target::whole(model)));
    if let Some(twin) = Target::twin(model) {
        errors.extend(partial::definition(&twin));
        errors.extend(stub_impl(&twin));
        errors.extend(partial::finish_stub(&twin));
    }
    errors
}

fn impls(target: &Target, waits: &[Waits]) -> TokenStream {
    let outline = Outline::new(target.model, waits, &|setting| target.applies(setting));
    let docs = html::page(&outline);
    let order = order::body(target, &outline);
    let (this, mut plan) = plan::body(target, waits);
    let mut functions = field_function::definitions(target);

    let (krate, arc) = (&target.model.krate, local("arc"));
    if target.is_in_arc() {
        // Settings may read `self`, which the trait's function does not have.
        functions.extend(quote! {
            fn __teardown_plan(&#this, #arc: &#krate::__private::Arc<Self>) -> #krate::Plan {
                #plan
            }
        });
        plan = quote!(Self::__teardown_plan(#arc, #arc));
    }
    let bounds = bounds::inferred(target);
    let budget = budget::method(target).filter(|_| !target.is_in_arc());
    let implementation = trait_impl(target, &bounds, quote!(#this), plan, order, budget);
    let functions = (!functions.is_empty()).then(|| {
        let header = target.header(None, &bounds);
        quote!(#[doc(hidden)] #header { #functions })
    });
    let role = lints::role(target);
    quote!(#[doc = #docs] #implementation #functions #role)
}

fn stub_impl(target: &Target) -> TokenStream {
    let unreachable = || quote!(::core::unreachable!());
    let bounds = bounds::of_self(target);
    trait_impl(
        target,
        &bounds,
        quote!(self),
        unreachable(),
        unreachable(),
        None,
    )
}

/// `BoundedTeardown`, or with `in_arc` `ArcTeardown`, from the bodies of its two functions.
fn trait_impl(
    target: &Target,
    bounds: &Bounds,
    this: TokenStream,
    plan: TokenStream,
    order: TokenStream,
    budget: Option<TokenStream>,
) -> TokenStream {
    let (krate, arc) = (&target.model.krate, local("arc"));
    let (name, plan_function, order_function) = match target.is_in_arc() {
        true => (
            quote!(ArcTeardown),
            quote!(__plan(#arc: &#krate::__private::Arc<Self>)),
            quote!(__order()),
        ),
        false => (
            quote!(BoundedTeardown),
            quote!(into_plan(#this)),
            quote!(teardown_order()),
        ),
    };
    let header = target.header(Some(quote!(#krate::#name)), bounds);
    quote! {
        #header {
            fn #plan_function -> #krate::Plan { #plan }
            fn #order_function -> #krate::Order { #order }
            #budget
        }
    }
}
