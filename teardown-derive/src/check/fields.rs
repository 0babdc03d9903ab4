//! Checks that a field's keys, names and type go together.

use proc_macro2::{Ident, TokenTree};
use quote::ToTokens;
use syn::{Generics, WherePredicate};

use crate::errors::Errors;
use crate::model::{Field, Model, Role, StepKind, Variant};
use crate::tokens::trees::{contains_word, find_in_code, unraw};

pub(super) fn combination(field: &Field, errors: &mut Errors) {
    if field.key("skip").is_some() {
        let mut keys = field.attrs.keys.iter();
        if let Some(other) = keys.find(|key| *key != "skip" && *key != "name") {
            errors.add(
                other,
                format!("`{other}` cannot be combined with `skip`, which only drops the field"),
                format!("remove `skip`; or remove `{other}`, if something else closes the field"),
            );
        }
        return;
    }
    if let Some(key) = field.key("drop_first") {
        if field.in_arc {
            errors.add(
                key,
                "`drop_first` cannot be used with `in_arc`: the field stays in the `Arc`",
                "to close it, keep it in a `Mutex<Option<T>>` with a bare `#[teardown]`, \
                 or with steps if `T` has no teardown of its own",
            );
        } else if let Some(other) = field.attrs.keys.iter().find(|key| *key != "drop_first") {
            errors.add(
                other,
                format!("`{other}` cannot be combined with `drop_first`"),
                "a `drop_first` field is gone before any step starts; remove one of the two",
            );
        }
        return;
    }
    if field.attrs.incomplete {
        return;
    }
    let without_steps = |key| field.key(key).filter(|_| field.role() == Role::Nested);
    let each_without_source = field
        .attrs
        .each
        .as_ref()
        .filter(|each| each.source.is_none());
    if let (Role::Via, [_, step, ..]) = (field.role(), &field.attrs.steps[..]) {
        let key = step.kind.key();
        errors.add(
            field.key(key),
            format!("`{key}` cannot be combined with `via`, whose value has steps of its own"),
            format!("move `{key}` into the type that `via` gives, or remove `via`"),
        );
    } else if let Some(key) = field
        .key("handle")
        .filter(|_| !field.has(StepKind::Release))
    {
        errors.add(
            key,
            "`handle` is only for `release`, and this field has none",
            "add a step such as `release = handle.abort()`, or remove `handle`",
        );
    } else if let Some(key) = without_steps("each") {
        let item = field.client();
        errors.add(
            key,
            "`each` has no step to run for the items",
            format!(
                "add one, as in `shutdown = {item}.close()`; \
                 if the items implement `BoundedTeardown`, remove `each`"
            ),
        );
    } else if let Some(key) = without_steps("with") {
        errors.add(
            key,
            "`with` lends fields to steps, and this field has none",
            "add a `shutdown`, `await_termination` or `release`, or remove `with`",
        );
    } else if let (true, Some(each)) = (field.in_arc, each_without_source) {
        let (item, binding) = (&each.item, &field.binding);
        let pattern = match &each.key {
            Some(key) => format!("({key}, {item})"),
            None => item.to_string(),
        };
        errors.add(
            field.key("each"),
            format!("with `in_arc`, `each` cannot move the items out of `{binding}`"),
            format!(
                "say how to get them, as in `each = {pattern} in {binding}.clone()` for handles, \
                 or `each = {pattern} in std::mem::take(&mut *{binding}.lock().unwrap())`"
            ),
        );
    }
}

/// Refuses `last_owner` where it could skip steps unseen.
pub(super) fn last_owner(model: &Model, field: &Field, errors: &mut Errors) {
    let Some(key) = field.key("last_owner") else {
        return;
    };
    let name = &field.binding;
    if field.in_arc {
        errors.add(
            key,
            format!("`last_owner` cannot be used with `in_arc`: `{name}` stays in the `Arc`, so its clone is never given up"),
            "remove `last_owner`, and give the field steps that close it through a reference",
        );
    } else if field.role() == Role::Nested
        && model.has_type_parameter(field)
        && !field.attrs.incomplete
    {
        errors.add(
            key,
            format!("`last_owner` cannot tell whether the generic content of `{name}` has a teardown"),
            format!(
                "add `via = {name}` to run the content's own, which needs it to be `BoundedTeardown`, \
                 or give the field steps"
            ),
        );
    }
}

pub(super) fn names(variant: &Variant, index: usize, errors: &mut Errors) {
    let field = &variant.fields[index];
    if let Some(name) = &field.attrs.name {
        let clashes = |(at, other): (usize, &Field)| {
            other.name == field.name && (at < index || other.attrs.name.is_none())
        };
        if variant.fields.iter().enumerate().any(clashes) {
            let problem = format!("another field is already called {:?}", field.name);
            errors.add(
                name,
                problem,
                "pick another name, so that reports can tell them apart",
            );
        }
    }
    if !matches!(field.role(), Role::Steps | Role::Via) {
        return;
    }
    let Some(each) = &field.attrs.each else {
        if let Some(meaning) = reserved(field, &field.binding) {
            let name = &field.binding;
            let fix = if field.attrs.name.is_some() {
                "make its `name` another identifier, and call the field that in its steps"
            } else {
                "add `name = \"client\"`, and call the field `client` in its steps"
            };
            errors.add(
                name,
                format!("in this field's steps, `{name}` is {meaning}"),
                fix,
            );
        }
        return;
    };
    for name in each.key.iter().chain([&each.item]) {
        if let Some(meaning) = reserved(field, name) {
            let problem = format!("in this field's steps, `{name}` is {meaning}");
            errors.add(name, problem, "pick another name in `each`");
        }
    }
    if each.key.as_ref() == Some(&each.item) && each.item != "_" {
        let problem = "the key and the item have the same name";
        errors.add(
            &each.item,
            problem,
            "name them apart, as in `each = (key, item)`",
        );
    }
}

/// What `name` already means in the steps of `field`.
pub(super) fn reserved(field: &Field, name: &Ident) -> Option<&'static str> {
    match unraw(name).as_str() {
        "remaining" if field.role() != Role::Via => Some("the time that is left"),
        "handle" if field.has(StepKind::Handle) => Some("the value of `handle = ..`"),
        _ => None,
    }
}

/// A worker may outlive any borrow. Left to rustc, this would be reported where the struct is used.
pub(super) fn lifetime(generics: &Generics, field: &Field, errors: &mut Errors) {
    let ty = field.source.ty.to_token_stream();
    // A nested struct may keep its borrows in `drop_first` fields of its own, and what
    // `<T as Trait<'a>>::Type` stands for need not borrow at all.
    let is_sent = !matches!(field.role(), Role::Nested | Role::DropFirst) && !field.is_marker();
    if !(is_sent || field.is_last_owner() || field.in_arc) || contains_word(&ty, "as") {
        return;
    }
    let borrow = find_in_code(&ty, &|trees, at| match &trees[at..] {
        [TokenTree::Punct(tick), TokenTree::Ident(name), ..]
            if tick.as_char() == '\'' && is_borrow(generics, name) =>
        {
            Some(name.clone())
        }
        _ => None,
    });
    if let Some(lifetime) = borrow {
        let problem = format!(
            "`{}` borrows for `'{lifetime}`, but it is torn down on another thread, \
             which may outlive the borrow",
            field.member_text,
        );
        let fix = match field.in_arc {
            true => "own the value",
            false => {
                "own the value; or, if dropping it is all there is to do, \
                 make the attribute `#[teardown(drop_first)]`, which drops it on the caller"
            }
        };
        errors.add(&field.source.ty, problem, fix);
    }
}

/// Whether `name` is a lifetime parameter that is not declared to outlive `'static`.
fn is_borrow(generics: &Generics, name: &Ident) -> bool {
    let Some(parameter) = generics.lifetimes().find(|p| p.lifetime.ident == *name) else {
        return false;
    };
    let predicates = generics.where_clause.iter().flat_map(|w| &w.predicates);
    let where_bounds = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Lifetime(bound) if bound.lifetime.ident == *name => Some(&bound.bounds),
        _ => None,
    });
    let mut bounds = parameter.bounds.iter().chain(where_bounds.flatten());
    !bounds.any(|bound| bound.ident == "static")
}
