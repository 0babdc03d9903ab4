//! Checks the fields that `after`, `before` and `with` name.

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
                    let names: Vec<_> = around.map(|&at| label(&variant.fields[at])).collect();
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

/// Refuses a reference to a field that has no place in the order.
fn unscheduled(other: &Field, key: &str, reference: &Member, errors: &mut Errors) {
    let name = spelling(reference);
    let remove = format!("remove it from `{key}`");
    if other.role() == Role::DropFirst {
        let problem = format!("`{name}` is `drop_first`, so it is gone before any step starts");
        return errors.add(reference, problem, remove);
    }
    let fix = match (key, other.in_arc) {
        ("before", _) => format!("this field is before it already; {remove}"),
        (_, true) => format!("give it a teardown, or {remove}"),
        (_, false) => format!(
            "to drop it earlier, give it `#[teardown(shutdown = drop({}))]`",
            other.binding
        ),
    };
    let problem = format!("`{name}` has no `#[teardown]` attribute, so it is dropped last");
    errors.add(reference, problem, fix);
}

pub(super) fn with(variant: &Variant, index: usize, errors: &mut Errors) {
    let field = &variant.fields[index];
    let fits = |other: &Field| other.role() == Role::Unannotated;
    for (reference, target) in resolve(variant, index, "with", &field.attrs.with, &fits, errors) {
        let lent = &variant.fields[target];
        let name = spelling(reference);
        let each = field.attrs.each.iter();
        let mut item_names = each.flat_map(|each| each.key.iter().chain([&each.item]));
        if lent.role() == Role::DropFirst {
            errors.add(
                reference,
                format!("`{name}` is `drop_first`, so it is gone before any step could read it"),
                format!("remove `drop_first` from `{name}`"),
            );
        } else if lent.role() != Role::Unannotated {
            errors.add(
                reference,
                format!("`{name}` has a teardown of its own, so it cannot be lent to these steps"),
                "`with` takes fields that have no `#[teardown]` attribute; \
                 keep a clone in such a field, or use `after` if only the order matters",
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
            label(renamed)
        );
    }
    let others = variant.fields.iter().enumerate();
    let others = others.filter(|(at, other)| *at != index && fits(other));
    let labels: Vec<_> = others.map(|(_, other)| label(other)).collect();
    let labels: Vec<_> = labels.iter().map(String::as_str).collect();
    match suggest::nearest(written, &labels) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if labels.is_empty() => format!("no other field can be named here; remove `{key}`"),
        None => format!("`{key}` can name {}", suggest::list(&labels)),
    }
}

/// How the user would write the field in `after`.
fn label(field: &Field) -> String {
    if field.binding_text == field.name {
        field.name.clone()
    } else {
        field.member_text.clone()
    }
}
