//! The declared order of a teardown, for people to read.

#[expect(missing_docs, reason = "only the derive calls it")]
mod declared;
mod dot;
mod markdown;
mod mermaid;
mod text;

use std::any::type_name;

pub use self::declared::{Declared, Turn, describe};

/// What a type's teardown does and in which order, as declared. Nothing is run to make one.
///
/// [`BoundedTeardown::teardown_order`](crate::BoundedTeardown::teardown_order) returns it. Nested
/// structs are expanded, also inside collections. A type that contains itself, or whose plan is made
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
    name: String,
    kind: Kind,
    /// A `[*]` for each collection that the type is inside.
    subscripts: String,
    settings: Keys,
    /// In the order they start.
    fields: Vec<Field>,
}

/// Keys and their values, as written in the attribute.
type Keys = &'static [(&'static str, &'static str)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Declared,
    Opaque,
    Recursive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Field {
    name: String,
    turn: Turn,
    /// Indexes of earlier fields.
    after: &'static [usize],
    keys: Keys,
    summary: &'static str,
    inner: Option<Order>,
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
            inner: Some(inner),
        };
        Self {
            kind: Kind::Declared,
            fields: members.into_iter().enumerate().map(field).collect(),
            ..Self::opaque::<T>()
        }
    }

    fn new(name: String, kind: Kind) -> Self {
        Self {
            name,
            kind,
            subscripts: String::new(),
            settings: &[],
            fields: Vec::new(),
        }
    }

    /// `Service (timeout = 10s)`
    fn title(&self) -> String {
        let name = visible(&self.name);
        match self.kind {
            Kind::Recursive => format!("{name} (recursive)"),
            _ if self.settings.is_empty() => name,
            _ => format!("{name} ({})", assignments(self.settings).join(", ")),
        }
    }

    /// The title of an order that is shown on its own, and not as a field.
    fn heading(&self) -> String {
        match self.subscripts.as_str() {
            "" => self.title(),
            subscripts => format!("{subscripts}: {}", self.title()),
        }
    }

    /// The fields that the pictures show, with their indexes: all but those that are only dropped.
    fn staged(&self) -> impl Iterator<Item = (usize, &Field)> {
        let fields = self.fields.iter().enumerate();
        fields.filter(|(_, field)| matches!(field.turn, Turn::Stage(_)))
    }
}

impl Field {
    /// `workers[*]`
    fn label(&self) -> String {
        let subscripts = self.inner.as_ref().map_or("", |inner| &inner.subscripts);
        format!("{}{subscripts}", visible(&self.name))
    }

    /// The lines of the field's box in a picture.
    fn caption(&self) -> Vec<String> {
        let heading = match &self.inner {
            Some(inner) => format!("{}: {}", self.label(), inner.title()),
            None => self.label(),
        };
        [vec![heading], assignments(self.keys)].concat()
    }

    /// The nested order, if it has stages of its own to draw.
    fn group(&self) -> Option<&Order> {
        self.inner
            .as_ref()
            .filter(|inner| inner.staged().next().is_some())
    }

    /// What happens to a field that has no steps and no order of its own.
    fn fate(&self) -> Option<&'static str> {
        match self.turn {
            Turn::First => Some("dropped by the caller"),
            Turn::Stage(_) => None,
            Turn::Last => Some("dropped"),
        }
    }
}

fn assignments(keys: Keys) -> Vec<String> {
    let assignment = |(key, value): &(&str, &str)| format!("{key} = {}", visible(value));
    keys.iter().map(assignment).collect()
}

/// Every format is made of lines, which a name must not be able to break.
fn visible(text: &str) -> String {
    crate::foundation::escape::Escaped(text).to_string()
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
