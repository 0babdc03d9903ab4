//! Checks the fields that `after`, `before`, `beside` and `with` name.

use syn::Member;

use super::fields::reserved;
use crate::errors::{Errors, suggest};
use crate::model::{Field, Role, Variant, Waits, spelling};
use crate::tokens::trees::unraw;

/// Checks `after` and `before`, and adds their waits.
pub(super) fn order(variant: &Variant, index: usize, waits: &mut Waits, errors: &mut Errors) {
    let attrs = &variant.fields[index].attrs;
    let fits = |other: &Field| other.is_scheduled();
    for (key, lists) in [("after", &attrs.after), ("before", &attrs.before)] {
        for list in lists {
            for (reference, other) in resolve(variant, index, key, list, &fits, errors) {
                let (later, earlier) = match key {
                    "after" => (index, other),
                    _ => (other, index),
                };
                if !variant.fields[other].is_scheduled() {
                    unscheduled(&variant.fields[other], key, reference, errors);
                } else if let Err(cycle) = waits.declare(later, earlier) {
                    let around = cycle.iter().chain([&earlier]);
                    let names: Vec<_> = around.map(|&at| variant.fields[at].label()).collect();
                    errors.add(
                        reference,
                        format!("these fields wait for each other: {}", names.join(" -> ")),
                        format!("remove one `{key}`, so that one of them can go first"),
                    );
                }
            }
        }
    }
}

/// Checks `beside`, once `waits` has every `after` and `before`.
pub(super) fn beside(variant: &Variant, index: usize, waits: &mut Waits, errors: &mut Errors) {
    let fits = |other: &Field| other.is_scheduled();
    for list in &variant.fields[index].attrs.beside {
        for (reference, other) in resolve(variant, index, "beside", list, &fits, errors) {
            if !variant.fields[other].is_scheduled() {
                unscheduled(&variant.fields[other], "beside", reference, errors);
            } else if waits.of(index).contains(&other) || waits.of(other).contains(&index) {
                let name = spelling(reference);
                errors.add(
                    reference,
                    format!("this field has an order against `{name}`, so it is not beside it"),
                    format!("remove `{name}` from `beside`"),
                );
            } else {
                waits.put_beside(index, other);
            }
        }
    }
}

/// Refuses a reference to a field that has no place in the order. The field's type is not known
/// here, so no fix may drop it unclosed, or give up an order that the user asked for.
fn unscheduled(other: &Field, key: &str, reference: &Member, errors: &mut Errors) {
    let name = spelling(reference);
    let close = match other.in_arc {
        true => "`#[teardown]`, with steps if its type cannot be closed through a reference",
        false => "`#[teardown]`, with steps if its type has no teardown of its own",
    };
    let (state, fix) = if other.role() == Role::DropFirst {
        let fix = match key {
            "before" => format!("replace the attribute of `{name}` with {close}"),
            _ => format!("remove `{name}` from `{key}`"),
        };
        ("is `drop_first`, so it is gone before any step starts", fix)
    } else if other.is_lent {
        (
            "is lent by `with`, so it has no turn of its own",
            format!(
                "mark `{name}` `skip`, and name a second field here that holds a clone and has {close}"
            ),
        )
    } else if other.key("skip").is_some() {
        (
            "is `skip`, so it has no turn of its own",
            format!(
                "name the field that closes it, or replace the attribute of `{name}` with {close}"
            ),
        )
    } else {
        (
            "has no `#[teardown]` attribute, so nothing closes it",
            format!("give `{name}` a {close}"),
        )
    };
    errors.add(reference, format!("`{name}` {state}"), fix);
}

pub(super) fn with(variant: &Variant, index: usize, errors: &mut Errors) {
    let field = &variant.fields[index];
    let fits = |other: &Field| other.role() == Role::Dropped;
    for (reference, target) in resolve(variant, index, "with", &field.attrs.with, &fits, errors) {
        let lent = &variant.fields[target];
        let name = spelling(reference);
        let each = field.attrs.each.iter();
        let mut item_names = each.flat_map(|each| each.key.iter().chain([&each.item]));
        if lent.role() == Role::DropFirst {
            errors.add(
                reference,
                format!("`{name}` is `drop_first`, so it is gone before any step could read it"),
                format!("replace `drop_first` with `skip` on `{name}`"),
            );
        } else if lent.role() != Role::Dropped {
            errors.add(
                reference,
                format!("`{name}` has a teardown of its own, so it cannot be lent to these steps"),
                "keep a clone in a `#[teardown(skip)]` field and name that in `with`, \
                 or use `after` if only the order matters",
            );
        } else if let Some(meaning) = reserved(field, &lent.binding) {
            let problem = format!("in this field's steps, `{name}` is {meaning}");
            errors.add(reference, problem, format!("rename the field `{name}`"));
        } else if item_names.any(|item| unraw(item) == lent.binding_text) {
            let problem = format!("`{name}` is also a name in `each`, which would hide it");
            errors.add(reference, problem, "pick another name in `each`");
        }
    }
}

/// The references that name another field once, each with that field's index.
fn resolve<'a>(
    variant: &Variant,
    index: usize,
    key: &str,
    references: &'a [Member],
    fits: &dyn Fn(&Field) -> bool,
    errors: &mut Errors,
) -> Vec<(&'a Member, usize)> {
    let mut resolved: Vec<(&Member, usize)> = Vec::new();
    for reference in references {
        let name = spelling(reference);
        match variant.find(reference) {
            None => {
                let problem = format!("`{}` has no field `{name}`", variant.ident);
                errors.add(
                    reference,
                    problem,
                    alternatives(variant, index, key, &name, fits),
                );
            }
            Some(target) if target == index => errors.add(
                reference,
                format!("`{name}` names itself in `{key}`"),
                format!("`{key}` is for other fields; remove `{name}` from it"),
            ),
            Some(target) if resolved.iter().any(|(_, earlier)| *earlier == target) => {
                errors.add(
                    reference,
                    format!("`{name}` is listed twice"),
                    "remove one of them",
                );
            }
            Some(target) => resolved.push((reference, target)),
        }
    }
    resolved
}

fn alternatives(
    variant: &Variant,
    index: usize,
    key: &str,
    written: &str,
    fits: &dyn Fn(&Field) -> bool,
) -> String {
    if let Some(renamed) = variant.fields.iter().find(|field| field.name == written) {
        return format!(
            "that is only its name in reports; write `{}`",
            renamed.label()
        );
    }
    let labels = |fitting: bool| -> Vec<String> {
        let others = variant.fields.iter().enumerate();
        let others = others.filter(|(at, other)| *at != index && fits(other) == fitting);
        others.map(|(_, other)| other.label()).collect()
    };
    let (fitting, unfit) = (labels(true), labels(false));
    let needs = match key {
        "with" => "has no attribute, or `skip`",
        _ => "has a teardown",
    };
    match (
        suggest::nearest(written, &fitting),
        suggest::nearest(written, &unfit),
    ) {
        (Some(meant), _) => format!("did you mean `{meant}`?"),
        (None, Some(meant)) => format!("did you mean `{meant}`? It can be named once it {needs}"),
        _ if fitting.is_empty() => {
            format!("`{key}` names another field that {needs}, and there is none")
        }
        _ => format!("`{key}` can name {}", suggest::list(&fitting)),
    }
}
