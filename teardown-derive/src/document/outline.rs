//! The teardown as text. The rustdoc page and `teardown_order()` both show exactly this.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Attribute, LitStr, Member, Meta};

use crate::editor;
use crate::model::{Field, Model, Role, Setting, SettingValue, Variant, Waits, spelling};
use crate::tokens::print;
use crate::tokens::trees::{exactly, unraw};

/// Keys and their values, as a person would write them. A key that takes no value has an empty one.
pub(crate) type Keys = Vec<(String, String)>;

pub(crate) struct Outline {
    pub settings: Keys,
    /// One for each variant of the model.
    pub tables: Vec<Table>,
}

#[derive(Default)]
pub(crate) struct Table {
    /// `None` for a struct.
    pub variant: Option<String>,
    pub settings: Keys,
    /// The first line of the variant's doc comment.
    pub summary: String,
    /// In the order they start.
    pub rows: Vec<Row>,
}

pub(crate) struct Row {
    /// The index of the field in its variant.
    pub field: usize,
    pub name: String,
    pub turn: Turn,
    /// Indexes of earlier rows.
    pub after: Vec<usize>,
    pub keys: Keys,
    pub is_nested: bool,
    /// The first line of the doc comment.
    pub summary: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Turn {
    First,
    Stage(usize),
    Last,
    /// An unannotated field of an `in_arc` type.
    WithLastClone,
}

impl Outline {
    pub(crate) fn new(model: &Model, waits: &[Waits], applies: &dyn Fn(&Setting) -> bool) -> Self {
        let settings = |all: &[Setting]| all.iter().filter(|s| applies(s)).map(setting).collect();
        let tables = model.variants.iter().zip(waits);
        let in_arc = Vec::from_iter(model.in_arc.then(|| flag("in_arc")));
        Self {
            settings: [in_arc, settings(&model.settings)].concat(),
            tables: Vec::from_iter(tables.map(|(variant, waits)| table(variant, waits, &settings))),
        }
    }
}

fn table(variant: &Variant, waits: &Waits, settings: &dyn Fn(&[Setting]) -> Keys) -> Table {
    let (fields, stages) = (&variant.fields, waits.stages());
    let turn = |index: usize| match fields[index].role() {
        Role::DropFirst => Turn::First,
        Role::Nested | Role::Via | Role::Steps => Turn::Stage(stages[index]),
        Role::Dropped if fields[index].in_arc => Turn::WithLastClone,
        Role::Dropped => Turn::Last,
    };
    let shown = (0..fields.len()).filter(|&index| !fields[index].is_marker());
    let mut order = Vec::from_iter(shown);
    order.sort_by_key(|&index| turn(index));
    let row = |&index: &usize| {
        let field = &fields[index];
        let row_of = |earlier| order.iter().position(|&other| other == earlier);
        Row {
            field: index,
            name: field.name.clone(),
            turn: turn(index),
            after: Vec::from_iter(waits.worth_showing(index).into_iter().filter_map(row_of)),
            keys: [keys(field), settings(&field.attrs.settings)].concat(),
            is_nested: field.role() == Role::Nested,
            summary: summary(&field.source.attrs),
        }
    };
    Table {
        variant: variant.source.map(|source| unraw(&source.ident)),
        settings: settings(&variant.settings),
        summary: summary(variant.source.map_or(&[], |source| &source.attrs)),
        rows: order.iter().map(row).collect(),
    }
}

fn keys(field: &Field) -> Keys {
    let flags = ["skip", "last", "last_owner", "best_effort"].into_iter();
    let mut keys = Keys::from_iter(flags.filter(|key| field.key(key).is_some()).map(flag));
    keys.extend(names("beside", field.attrs.beside.iter().flatten()));
    if let Some(each) = &field.attrs.each {
        let mut text = match &each.key {
            Some(key) => format!("({key}, {})", each.item),
            None => each.item.to_string(),
        };
        if let Some(source) = &each.source {
            text = format!("{text} in {}", source_text(source));
        }
        keys.push(("each".to_owned(), text));
    }
    keys.extend(names("with", field.attrs.with.iter()));
    let steps = field.attrs.steps.iter();
    keys.extend(steps.map(|step| (step.kind.key().to_owned(), source_text(&step.tokens))));
    keys
}

/// `key = a` or `key = [a, b]`, unless there are no fields to name.
fn names<'a>(key: &str, fields: impl Iterator<Item = &'a Member>) -> Option<(String, String)> {
    let value = match &fields.map(spelling).collect::<Vec<_>>()[..] {
        [] => return None,
        [one] => one.clone(),
        many => format!("[{}]", many.join(", ")),
    };
    Some((key.to_owned(), value))
}

fn flag(key: &str) -> (String, String) {
    (key.to_owned(), String::new())
}

fn setting(setting: &Setting) -> (String, String) {
    let value = match &setting.value {
        SettingValue::Duration(text, _) => text.value(),
        SettingValue::OnGiveUp { cancels: true } => "cancel".to_owned(),
        SettingValue::OnGiveUp { cancels: false } => "leave".to_owned(),
        SettingValue::Expr(tokens) => source_text(tokens),
    };
    (setting.key.to_string(), value)
}

fn source_text(tokens: &TokenStream) -> String {
    editor::without_cursor(&print::tokens(tokens))
}

fn summary(attrs: &[Attribute]) -> String {
    let first_line = |attr: &Attribute| match &attr.meta {
        Meta::NameValue(meta) if meta.path.is_ident("doc") => {
            let text = exactly::<LitStr>(&meta.value.to_token_stream())?.value();
            let mut lines = text.lines().map(str::trim);
            lines.find(|line| !line.is_empty()).map(str::to_owned)
        }
        _ => None,
    };
    attrs.iter().find_map(first_line).unwrap_or_default()
}
