//! Splits `#[teardown(..)]` into keys, and refuses those that do not belong.

use proc_macro2::{Ident, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Result};
use syn::{Attribute, Meta, Token};

use crate::errors::{Errors, mistake, suggest};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Struct,
    Enum,
    Variant,
    Field,
}

/// The keys that take no value.
pub(super) const FLAGS: [&str; 6] = [
    "drop_first",
    "last",
    "skip",
    "last_owner",
    "best_effort",
    "in_arc",
];

/// The keys that add up when they are given more than once.
const REPEATABLE: [&str; 3] = ["after", "before", "beside"];

/// Each key, with a value to show in messages.
type Keys = &'static [(&'static str, &'static str)];

const STRUCT_KEYS: Keys = &[
    ("timeout", "\"10s\""),
    ("release_grace", "\"100ms\""),
    ("reserve", "\"1s\""),
    ("counter", "&COUNTER"),
    ("runtime", "self.handle"),
    ("name", "\"service\""),
    ("on_give_up", "leave"),
    ("in_arc", ""),
    ("partial", "ServiceParts"),
    ("crate", "path::to::teardown_core"),
];

/// A variant takes the struct's keys, less the last three, which are about the whole type.
const VARIANT_KEYS: Keys = STRUCT_KEYS.split_at(STRUCT_KEYS.len() - 3).0;

const FIELD_KEYS: Keys = &[
    ("shutdown", "client.close()"),
    ("await_termination", "client.wait(remaining)"),
    ("release", "client.abort()"),
    ("handle", "client.abort_handle()"),
    ("via", "Recipe(client)"),
    ("after", "other_field"),
    ("before", "other_field"),
    ("beside", "other_field"),
    ("last", ""),
    ("with", "other_field"),
    ("each", "item"),
    ("timeout", "\"2s\""),
    ("delay", "\"5s\""),
    ("reserve", "\"1s\""),
    ("on_give_up", "leave"),
    ("counter", "&COUNTER"),
    ("name", "\"client\""),
    ("drop_first", ""),
    ("skip", ""),
    ("last_owner", ""),
    ("best_effort", ""),
];

/// Words that people reach for, which no spelling distance would connect to the key.
const SYNONYMS: Keys = &[
    ("close", "shutdown"),
    ("stop", "shutdown"),
    ("wait", "await_termination"),
    ("join", "await_termination"),
    ("abort", "release"),
    ("finally", "release"),
    ("depends_on", "after"),
    ("deadline", "timeout"),
    ("rename", "name"),
    ("sleep", "delay"),
    ("pause", "delay"),
    ("cancel", "on_give_up"),
    ("shared", "in_arc"),
    ("ignore", "skip"),
    ("parallel", "beside"),
    ("optional", "best_effort"),
];

const ON_A_VARIANTS_FIELD: &str = "move it inside the variant, as in `Open(#[teardown] Client)`";

impl Place {
    fn keys(self) -> Keys {
        match self {
            Self::Struct | Self::Enum => STRUCT_KEYS,
            Self::Variant => VARIANT_KEYS,
            Self::Field => FIELD_KEYS,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Struct => "the struct",
            Self::Enum => "the enum",
            Self::Variant => "a variant",
            Self::Field => "a field",
        }
    }

    fn example(self, key: &Ident) -> Option<&'static str> {
        let known = self.keys().iter().find(|(name, _)| key == name);
        known.map(|(_, example)| *example)
    }

    fn typical(self) -> String {
        let (key, example) = self.keys()[0];
        format!("#[teardown({key} = {example})]")
    }
}

pub(super) fn is_ours(attr: &Attribute) -> bool {
    attr.path().is_ident("teardown")
}

/// Calls `value` for each key that belongs at `place`, with the input just past its `=`. Returns the
/// keys that were accepted.
pub(super) fn read(
    attrs: &[Attribute],
    place: Place,
    errors: &mut Errors,
    value: &mut dyn FnMut(&Ident, ParseStream) -> Result<()>,
) -> Vec<Ident> {
    let mut accepted = Vec::new();
    for attr in attrs.iter().filter(|attr| is_ours(attr)) {
        let list = match &attr.meta {
            Meta::Path(path) if place == Place::Variant => {
                let problem = "`#[teardown]` belongs on a field, not on a variant";
                errors.add(path, problem, ON_A_VARIANTS_FIELD);
                continue;
            }
            Meta::Path(_) => continue,
            Meta::List(list) => list,
            Meta::NameValue(meta) => {
                let fix = format!("write keys in parentheses, as in `{}`", place.typical());
                errors.add(meta, "`teardown` takes a list of keys", fix);
                continue;
            }
        };
        let errors_before = errors.count();
        let parsed = list.parse_args_with(|input: ParseStream| {
            while !input.is_empty() {
                match entry(input, place, &accepted, value) {
                    Ok(key) => accepted.push(key),
                    Err(error) => {
                        errors.push(error);
                        skip_to_next_key(input)?;
                    }
                }
            }
            Ok(())
        });
        // After a refused value, syn also complains of the tokens that the value left unread.
        match parsed {
            Err(error) if errors.count() == errors_before => errors.push(error),
            _ => {}
        }
    }
    accepted
}

fn entry(
    input: ParseStream,
    place: Place,
    accepted: &[Ident],
    value: &mut dyn FnMut(&Ident, ParseStream) -> Result<()>,
) -> Result<Ident> {
    if !input.peek(Ident::peek_any) {
        let fix = format!("write `key = value` pairs, as in `{}`", place.typical());
        return Err(mistake(input.parse::<TokenTree>()?, "expected a key", fix));
    }
    let key = Ident::parse_any(input)?;
    if input.peek(Token![.]) {
        let fix = format!("say which step this is, as in `shutdown = {key}.close()`");
        return Err(mistake(&key, "expected a key before this expression", fix));
    }
    let example = place.example(&key).ok_or_else(|| refusal(&key, place))?;
    if accepted.contains(&key) && !REPEATABLE.iter().any(|name| key == name) {
        return Err(repetition(&key));
    }
    let at_end = || input.is_empty() || input.peek(Token![,]);
    if example.is_empty() {
        if !at_end() {
            let problem = format!("`{key}` takes no value");
            return Err(mistake(&key, problem, format!("write just `{key}`")));
        }
    } else if input.parse::<Option<Token![=]>>()?.is_none() || at_end() {
        let problem = format!("`{key}` needs `=` and a value");
        return Err(mistake(
            &key,
            problem,
            format!("write it like `{key} = {example}`"),
        ));
    }
    value(&key, input)?;
    if !at_end() {
        let problem = format!("expected `,` after the value of `{key}`");
        let fix = "separate keys with commas; for several statements in one step, use `{ a; b }`";
        return Err(mistake(input.parse::<TokenTree>()?, problem, fix));
    }
    input.parse::<Option<Token![,]>>()?;
    Ok(key)
}

/// A comma alone does not end a value: `|a, b| ..` and `f::<A, B>()` contain one.
fn skip_to_next_key(input: ParseStream) -> Result<()> {
    while !input.is_empty() {
        let is_comma = input.peek(Token![,]);
        input.parse::<TokenTree>()?;
        let ahead = input.fork();
        let is_key = |key: Ident| FLAGS.iter().any(|flag| key == flag) || ahead.peek(Token![=]);
        if is_comma && Ident::parse_any(&ahead).is_ok_and(is_key) {
            break;
        }
    }
    Ok(())
}

fn repetition(key: &Ident) -> syn::Error {
    let fix = match key.to_string().as_str() {
        "with" => format!("list the fields together: `{key} = [a, b]`"),
        "shutdown" | "await_termination" | "release" => {
            format!("do both in one block: `{key} = {{ first; second }}`")
        }
        _ => "remove one of them".to_owned(),
    };
    mistake(key, format!("`{key}` is given twice"), fix)
}

fn refusal(key: &Ident, place: Place) -> syn::Error {
    let misplaced = |right: Place| {
        format!(
            "`{key}` belongs on {}, not on {}",
            right.noun(),
            place.noun()
        )
    };
    let below_derive = "move it to a `#[teardown(..)]` just below the `#[derive(..)]`";
    let (problem, fix) = match place {
        Place::Struct | Place::Enum if Place::Field.example(key).is_some() => (
            misplaced(Place::Field),
            "move it to a `#[teardown(..)]` on the field that it is about",
        ),
        Place::Variant if Place::Field.example(key).is_some() => {
            (misplaced(Place::Field), ON_A_VARIANTS_FIELD)
        }
        Place::Variant if Place::Enum.example(key).is_some() => {
            (misplaced(Place::Enum), below_derive)
        }
        Place::Field if key == "in_arc" => (
            "`in_arc` belongs on the type inside the `Arc`, not on a field".to_owned(),
            "put `#[teardown(in_arc)]` below that type's `#[derive(..)]`, and a bare `#[teardown]` here",
        ),
        Place::Field if Place::Struct.example(key).is_some() => {
            (misplaced(Place::Struct), below_derive)
        }
        _ => return unknown(key, place),
    };
    mistake(key, problem, fix)
}

fn unknown(key: &Ident, place: Place) -> syn::Error {
    let names: Vec<_> = place.keys().iter().map(|(name, _)| *name).collect();
    let synonym = SYNONYMS
        .iter()
        .find(|(word, meant)| key == word && names.contains(meant))
        .map(|(_, meant)| *meant);
    let fix = match synonym.or_else(|| suggest::nearest(&key.to_string(), &names)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the keys allowed here are {}", suggest::list(&names)),
    };
    mistake(key, format!("unknown key `{key}`"), fix)
}
