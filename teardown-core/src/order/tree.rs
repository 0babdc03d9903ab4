//! An order as data, and what its formats have in common.

use std::any::type_name;

use crate::foundation::escape::Escaped;

/// What a type's teardown does and in which order, as declared. Nothing is run to make one.
///
/// [`BoundedTeardown::teardown_order`](crate::BoundedTeardown::teardown_order) returns it. Nested
/// structs are expanded, also inside collections, and an enum shows every variant. A type that contains itself, or whose plan is made
/// at run time, is one opaque node. Names and expressions are escaped in every format.
///
/// ```
/// use std::net::{Shutdown, TcpStream};
/// use teardown_core::BoundedTeardown;
///
/// #[derive(BoundedTeardown)]
/// #[teardown(timeout = "5s")]
/// struct Proxy {
///     #[teardown(shutdown = inbound.shutdown(Shutdown::Read))]
///     inbound: TcpStream,
///     #[teardown(after = inbound, shutdown = outbound.shutdown(Shutdown::Both))]
///     outbound: TcpStream,
/// }
///
/// assert_eq!(
///     Proxy::teardown_order().to_string(),
///     "\
/// Proxy (timeout = 5s)
///   stage 1: inbound
///     shutdown = inbound.shutdown(Shutdown::Read)
///   stage 2: outbound, after inbound
///     shutdown = outbound.shutdown(Shutdown::Both)",
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Order {
    pub(super) name: String,
    pub(super) kind: Kind,
    /// A `[*]` for each collection that the type is inside.
    pub(super) subscripts: String,
    pub(super) settings: Keys,
    /// In the order they start. An enum has one for each variant.
    pub(super) fields: Vec<Field>,
}

/// Keys and their values, as written in the attribute. A key that takes no value has an empty one.
pub(super) type Keys = &'static [(&'static str, &'static str)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Declared,
    Opaque,
    Recursive,
}

/// When a field's turn comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// `drop_first`
    First,
    /// Its depth in the order, from 1.
    Stage(usize),
    /// It has no attribute, or `skip`.
    Last,
    /// The same, where its owner is `in_arc`.
    WithLastClone,
    /// It stands for a variant of an enum, whose fields are its inner order.
    Variant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) turn: Turn,
    /// Indexes of earlier fields.
    pub(super) after: &'static [usize],
    pub(super) keys: Keys,
    pub(super) summary: &'static str,
    /// Its name is no part of its entries' paths.
    pub(super) keeps_path: bool,
    pub(super) inner: Option<Order>,
}

impl Order {
    /// A type that declares nothing.
    pub(crate) fn opaque<T>() -> Self {
        Self::new(without_modules(type_name::<T>()), Kind::Opaque)
    }

    /// The order of a collection of these.
    pub(crate) fn for_each_item(mut self) -> Self {
        self.subscripts.push_str("[*]");
        self
    }

    /// The order of the tuple `T`, whose members all start at once.
    pub(crate) fn side_by_side<T>(members: impl IntoIterator<Item = Self>) -> Self {
        let field = |(index, inner): (usize, Self)| Field {
            name: index.to_string(),
            turn: Turn::Stage(1),
            after: &[],
            keys: &[],
            summary: "",
            keeps_path: false,
            inner: Some(inner),
        };
        Self {
            kind: Kind::Declared,
            fields: members.into_iter().enumerate().map(field).collect(),
            ..Self::opaque::<T>()
        }
    }

    pub(super) fn new(name: String, kind: Kind) -> Self {
        Self {
            name,
            kind,
            subscripts: String::new(),
            settings: &[],
            fields: Vec::new(),
        }
    }

    /// `Service (timeout = 10s)`
    pub(super) fn title(&self) -> String {
        let name = visible(&self.name);
        match self.kind {
            Kind::Recursive => format!("{name} (recursive)"),
            _ if self.settings.is_empty() => name,
            _ => format!("{name} ({})", assignments(self.settings).join(", ")),
        }
    }

    /// The title of an order that is shown on its own, and not as a field.
    pub(super) fn heading(&self) -> String {
        match self.subscripts.as_str() {
            "" => self.title(),
            subscripts => format!("{subscripts}: {}", self.title()),
        }
    }

    /// The fields that the pictures show, with their indexes. Of those that are only dropped, they
    /// show the ones that say so with `skip`.
    pub(super) fn staged(&self) -> impl Iterator<Item = (usize, &Field)> {
        let fields = self.fields.iter().enumerate();
        fields.filter(|(_, field)| {
            matches!(field.turn, Turn::Stage(_) | Turn::Variant) || !field.keys.is_empty()
        })
    }
}

impl Field {
    /// `workers[*]`
    pub(super) fn label(&self) -> String {
        format!("{}{}", visible(&self.name), self.subscripts())
    }

    /// A `[*]` for each collection between the field and its clients.
    pub(super) fn subscripts(&self) -> &str {
        self.inner.as_ref().map_or("", |inner| &inner.subscripts)
    }

    /// The lines of the field's box in a picture.
    pub(super) fn caption(&self) -> Vec<String> {
        let heading = match &self.inner {
            Some(inner) if self.turn == Turn::Variant => format!("variant {}", inner.title()),
            Some(inner) => format!("{}: {}", self.label(), inner.title()),
            None => self.label(),
        };
        [vec![heading], assignments(self.keys)].concat()
    }

    /// The nested order, if it has stages of its own to draw.
    pub(super) fn group(&self) -> Option<&Order> {
        self.inner
            .as_ref()
            .filter(|inner| inner.staged().next().is_some())
    }

    /// What happens to a field that has no steps and no order of its own.
    pub(super) fn fate(&self) -> Option<&'static str> {
        match self.turn {
            Turn::First => Some("dropped by the caller"),
            Turn::Stage(_) => None,
            Turn::Last => Some("dropped"),
            Turn::WithLastClone => Some("dropped with the last clone"),
            Turn::Variant => {
                let is_empty = self
                    .inner
                    .as_ref()
                    .is_none_or(|inner| inner.fields.is_empty());
                is_empty.then_some("nothing to tear down")
            }
        }
    }
}

pub(super) fn assignments(keys: Keys) -> Vec<String> {
    let assignment = |&(key, value): &(&str, &str)| match value {
        "" => key.to_owned(),
        _ => format!("{key} = {}", visible(value)),
    };
    keys.iter().map(assignment).collect()
}

/// Every format is made of lines, which a name must not be able to break.
pub(super) fn visible(text: &str) -> String {
    Escaped(text).to_string()
}

/// `Vec<Worker>` for `alloc::vec::Vec<app::Worker>`.
fn without_modules(type_name: &str) -> String {
    let mut short = String::new();
    for part in type_name.split("::") {
        let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '{' | '}');
        short.truncate(short.trim_end_matches(in_name).len());
        short.push_str(part);
    }
    short
}
