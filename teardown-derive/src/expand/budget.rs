//! Writes `__budget`, which reads the settings that bound the teardown without taking the value apart.

use proc_macro2::TokenStream;
use quote::quote;

use super::settings::{self, Settings};
use super::target::{Target, allowed_on, variant_path};
use crate::model::Setting;

/// The method, or nothing where the trait's default is right.
pub(super) fn method(target: &Target) -> Option<TokenStream> {
    let model = target.model;
    let is_budget = |it: &&Setting| it.key == "timeout" || it.key == "release_grace";
    let on_variants = model.variants.iter().flat_map(|variant| &variant.settings);
    model.settings.iter().chain(on_variants).find(is_budget)?;

    let (krate, this) = (&model.krate, settings::receiver(model));
    let read = |all: &[Setting], owner| {
        let budget = all.iter().filter(is_budget);
        Settings::new(target, &this, budget, owner, &TokenStream::new())
    };
    let Settings {
        statements,
        setters,
    } = read(&model.settings, "type");
    let mut options = quote!(#krate::Options::new() #setters);
    if model.is_enum() {
        let arms = model.variants.iter().map(|variant| {
            let (allowed, path) = (allowed_on(variant), variant_path(variant));
            let Settings {
                statements,
                setters,
            } = read(&variant.settings, "variant");
            quote!(#allowed #path { .. } => { #statements #options #setters })
        });
        options = quote!(match *#this { #(#arms)* });
    }
    let import = target.import();
    Some(quote!(fn __budget(&#this) -> #krate::Options { #import #statements #options }))
}
