//! Finds the mistakes that take more than one key to see.

mod fields;
mod references;
mod steps;

use crate::errors::Errors;
use crate::model::{Model, Variant, Waits};

/// Checks the model, and works out the order of each variant on the way.
pub(crate) fn model(model: &Model, errors: &mut Errors) -> Vec<Waits> {
    // A refused attribute may be the one that seems to be missing.
    if model.is_enum() && errors.count() == 0 {
        annotations(model, errors);
    }
    partial(model, errors);
    let variants = model.variants.iter();
    variants.map(|one| variant(model, one, errors)).collect()
}

/// An enum with no attribute would only be dropped, under a clean report.
fn annotations(model: &Model, errors: &mut Errors) {
    let mut fields = model.variants.iter().flat_map(|variant| &variant.fields);
    if fields.any(|field| field.attrs.annotation.is_some()) {
        return;
    }
    let example = model.variants.iter().find_map(|variant| {
        let (ident, field) = (variant.ident, variant.fields.first()?);
        Some(match &field.source.ident {
            Some(name) => format!("{ident} {{ #[teardown] {name}: .. }}"),
            None => format!("{ident}(#[teardown] ..)"),
        })
    });
    let example = example.as_deref().unwrap_or("Open(#[teardown] Client)");
    let ident = &model.input.ident;
    errors.add(
        ident,
        format!("no field of `{ident}` has a `#[teardown]` attribute, so nothing would be closed"),
        format!("put one on each field to close, inside its variant, as in `{example}`"),
    );
}

fn partial(model: &Model, errors: &mut Errors) {
    let Some(twin) = &model.partial else { return };
    if model.is_enum() {
        let fix = "move the variant's fields into a struct, and put `partial` on that";
        errors.add(twin, "`partial` cannot be used on an enum", fix);
    } else if model.in_arc {
        let fix = "remove `partial`, and hold each client in a `Guard` until the struct is built";
        errors.add(twin, "`partial` cannot be combined with `in_arc`", fix);
    } else if *twin == model.input.ident {
        let fix = format!("give it a name of its own, as in `partial = {twin}Parts`");
        errors.add(twin, "`partial` generates a second struct", fix);
    }
}

fn variant(model: &Model, variant: &Variant, errors: &mut Errors) -> Waits {
    let mut waits = Waits::new(variant.fields.len());
    for (index, field) in variant.fields.iter().enumerate() {
        let errors_before = errors.count();
        fields::combination(field, errors);
        if errors.count() == errors_before {
            fields::last_owner(model, field, errors);
        }
        if errors.count() > errors_before {
            continue;
        }
        fields::names(variant, index, errors);
        references::with(variant, index, errors);
        // What a step may mention is only known once its keys and names are right.
        if errors.count() == errors_before && !field.attrs.incomplete {
            steps::all(variant, field, errors);
        }
        fields::lifetime(&model.input.generics, field, errors);
        references::order(variant, index, &mut waits, errors);
    }
    for index in 0..variant.fields.len() {
        if variant.fields[index].is_scheduled() {
            references::beside(variant, index, &mut waits, errors);
        }
    }
    waits.add_implied(&variant.fields);
    waits
}
