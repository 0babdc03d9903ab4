//! Checks what steps mention. Only mistakes that tokens alone prove are reported here; rustc finds
//! the rest, at the user's own tokens.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ExprPath;

use crate::errors::{Errors, mistake};
use crate::model::{Field, Role, Step, StepKind, Variant};
use crate::tokens::mentions::{self, Place};
use crate::tokens::trees::{
    before, contains_word, exactly, find, find_in_code, flatten, is_one_of, is_punct, is_word,
    unraw, words,
};

pub(super) fn all(variant: &Variant, field: &Field, errors: &mut Errors) {
    let lent = variant.lent_to(field);
    let lent = || lent.iter().map(|&index| &variant.fields[index].binding);
    let each = field.attrs.each.as_ref();
    if let Some(source) = each.and_then(|each| each.source.as_ref()) {
        let scope: Vec<_> = lent().chain([&field.binding]).map(unraw).collect();
        let found = uses_self(variant, field, source)
            .or_else(|| other_field(variant, field, source, &scope));
        found.into_iter().for_each(|error| errors.push(error));
    }
    for step in &field.attrs.steps {
        let mut scope: Vec<_> = lent().map(unraw).collect();
        if step.kind != StepKind::Via {
            scope.push("remaining".to_owned());
        }
        if sees_handle(field, step) {
            scope.push("handle".to_owned());
        } else {
            scope.push(unraw(field.client()));
            scope.extend(each.and_then(|each| each.key.as_ref()).map(unraw));
        }
        let found = uses_self(variant, field, &step.tokens)
            .or_else(|| out_of_reach(field, step, &scope))
            .or_else(|| other_field(variant, field, &step.tokens, &scope))
            .or_else(|| never_called(field, step, &scope))
            .or_else(|| returns(step))
            .or_else(|| takes_borrowed(field, step));
        found.into_iter().for_each(|error| errors.push(error));
    }
}

fn sees_handle(field: &Field, step: &Step) -> bool {
    step.kind == StepKind::Release && field.has(StepKind::Handle)
}

fn uses_self(variant: &Variant, field: &Field, tokens: &TokenStream) -> Option<syn::Error> {
    // A method declared inside the step has a `self` of its own.
    if contains_word(tokens, "fn") {
        return None;
    }
    let mut all = mentions::all(tokens, "self").into_iter();
    let found = all.find(|mention| mention.place == Place::Code)?;
    let member = find_in_code(tokens, &|trees, at| match &trees[at..] {
        [this, dot, member, ..] if is_word(Some(this), "self") && is_punct(Some(dot), '.') => {
            variant.find(&syn::parse2(member.to_token_stream()).ok()?)
        }
        _ => None,
    });
    let fix = match member.map(|index| &variant.fields[index]) {
        Some(other) if !std::ptr::eq(other, field) => how_to_reach(other),
        _ => format!(
            "write just `{}`: the field goes by that name here",
            field.binding
        ),
    };
    let problem = match field.in_arc {
        true => "a step cannot use `self`: it sees only its own field, and those in `with`",
        false => "a step cannot use `self`: the struct has been taken apart by then",
    };
    Some(mistake(found.token, problem, fix))
}

/// The field's own names, used in a step that does not have them.
fn out_of_reach(field: &Field, step: &Step, scope: &[String]) -> Option<syn::Error> {
    let used = |name: &str| variable(&step.tokens, name, scope);
    let (client, binding) = (field.client(), &field.binding);
    if let Some(token) = used(&unraw(client)) {
        return Some(mistake(
            token,
            format!(
                "`release` cannot use `{client}`: with `handle`, another step may still own it"
            ),
            "use `handle` here, and put whatever `release` needs into `handle = ..`",
        ));
    }
    if let Some(token) = used(&unraw(binding)) {
        let problem = format!("with `each`, a step sees one item and not all of `{binding}`");
        return Some(mistake(token, problem, format!("use `{client}`")));
    }
    let token = used("handle").filter(|_| field.has(StepKind::Handle))?;
    let fix = format!("use `{client}` in this step");
    Some(mistake(token, "only `release` sees `handle`", fix))
}

fn other_field(
    variant: &Variant,
    field: &Field,
    tokens: &TokenStream,
    scope: &[String],
) -> Option<syn::Error> {
    let words = words(tokens);
    let is_named = |other: &&Field| words.contains(&other.binding_text);
    let named = variant.fields.iter().filter(is_named);
    let mut others = named.filter(|other| !std::ptr::eq(*other, field));
    others.find_map(|other| {
        let token = variable(tokens, &other.binding_text, scope)?;
        let problem = format!(
            "`{}` is another field, which this step cannot see",
            other.binding
        );
        Some(mistake(token, problem, how_to_reach(other)))
    })
}

fn how_to_reach(other: &Field) -> String {
    let (name, member) = (&other.binding, other.member.to_token_stream());
    match other.role() {
        Role::Dropped => format!("add `with = {member}`, and the step can read it as `{name}`"),
        _ => format!(
            "`{name}` is torn down separately; \
             keep what this step needs in a `#[teardown(skip)]` field, and name that in `with`"
        ),
    }
}

/// `shutdown = close` or `shutdown = Client::close`.
fn never_called(field: &Field, step: &Step, scope: &[String]) -> Option<syn::Error> {
    let path: ExprPath = exactly(&step.tokens)?;
    let function = &path.path.segments.last()?.ident;
    let is_variable = path
        .path
        .get_ident()
        .is_some_and(|name| scope.contains(&unraw(name)));
    let is_function = unraw(function).starts_with(char::is_lowercase) && !is_variable;
    let key = step.kind.key();
    let client = match sees_handle(field, step) {
        true => "handle".to_owned(),
        false => field.client().to_string(),
    };
    is_function.then(|| {
        let problem = format!("`{function}` is named but never called");
        let call = match step.kind {
            StepKind::Via => format!("{function}({client})"),
            _ => format!("{client}.{function}()"),
        };
        let fix = format!("write the whole call, as in `{key} = {call}`");
        mistake(&path, problem, fix)
    })
}

/// A `return` that cannot belong to a closure, a function or an `async` block inside the step.
fn returns(step: &Step) -> Option<syn::Error> {
    let opens_body = |trees: &[TokenTree], at: usize| {
        (is_one_of(trees.get(at), &["fn", "async"]) || is_punct(trees.get(at), '|')).then_some(())
    };
    if find(&step.tokens, &opens_body).is_some() {
        return None;
    }
    let token = find_in_code(&step.tokens, &|trees, at| {
        is_one_of(trees.get(at), &["return"]).then(|| trees[at].clone())
    })?;
    let fix = "end it early with `?`, or move it into a function and call that";
    Some(mistake(
        token,
        "a step is an expression, and cannot `return`",
        fix,
    ))
}

/// `drop(client)` or `&mut client`, where the step only has `&client`.
fn takes_borrowed(field: &Field, step: &Step) -> Option<syn::Error> {
    let client = unraw(field.client());
    let is_in_arc = field.client_is_in_arc() && !sees_handle(field, step);
    // If the step declares a variable of that name, these may be about that one.
    if !(field.is_shared() || is_in_arc) || mentions::may_declare(&step.tokens) {
        return None;
    }
    let is_client = |tree: &TokenTree| is_word(Some(tree), &client);
    let taking: TokenStream = find_in_code(&step.tokens, &|trees, at| {
        let length = match &trees[at..] {
            [_, TokenTree::Group(arguments), ..] if is_std_drop(trees, at) => {
                matches!(&flatten(&arguments.stream())[..], [only] if is_client(only)).then_some(2)
            }
            [and, word, name] if is_punct(Some(and), '&') && is_word(Some(word), "mut") => {
                is_client(name).then_some(3)
            }
            _ => None,
        };
        Some(trees[at..at + length?].iter().cloned().collect())
    })?;
    let (reason, fix) = match is_in_arc {
        true => (
            "the field stays in the `Arc`",
            "put the field in a `Mutex`; to drop it or move it out, in a `Mutex<Option<T>>`"
                .to_owned(),
        ),
        false => (
            "`release` may run while another step is stuck",
            format!(
                "give `release` a value of its own with `handle = ..`, as in \
                 `handle = {client}.abort_handle(), release = handle.abort()`"
            ),
        ),
    };
    let problem = format!("this step only has `&{client}`, because {reason}");
    Some(mistake(taking, problem, fix))
}

/// `drop` or `mem::drop`, and not a method or another module's function.
fn is_std_drop(trees: &[TokenTree], at: usize) -> bool {
    let previous = before(trees, at, 1);
    is_word(trees.get(at), "drop")
        && !is_punct(previous, '.')
        && (!is_punct(previous, ':') || is_word(before(trees, at, 3), "mem"))
}

/// A use of the variable `name`, if no such variable is in scope.
fn variable(tokens: &TokenStream, name: &str, scope: &[String]) -> Option<TokenTree> {
    if scope.iter().any(|bound| bound == name) {
        return None;
    }
    mentions::outer_variable(tokens, name)
}
