//! Builds an [`Order`] from what the derive wrote down.

use std::any::type_name;
use std::cell::RefCell;

use super::tree::{Field, Keys, Kind, Order, Turn};

/// One field of a derived type, or one variant.
#[derive(Clone, Copy, Debug)]
pub struct Declared<'a> {
    name: &'static str,
    turn: Turn,
    after: &'static [usize],
    keys: Keys,
    summary: &'static str,
    keeps_path: bool,
    nested: Option<fn() -> Order>,
    /// Those of a variant.
    fields: &'a [Declared<'a>],
}

impl<'a> Declared<'a> {
    pub fn new(
        name: &'static str,
        turn: Turn,
        after: &'static [usize],
        keys: Keys,
        summary: &'static str,
    ) -> Self {
        Self {
            name,
            turn,
            after,
            keys,
            summary,
            keeps_path: false,
            nested: None,
            fields: &[],
        }
    }

    pub fn variant(
        name: &'static str,
        settings: Keys,
        summary: &'static str,
        fields: &'a [Self],
    ) -> Self {
        Self {
            fields,
            ..Self::new(name, Turn::Variant, &[], settings, summary)
        }
    }

    pub fn nesting(mut self, order: impl Into<Option<fn() -> Order>>) -> Self {
        self.nested = order.into();
        self
    }

    pub fn keeping_path(mut self) -> Self {
        self.keeps_path = true;
        self
    }

    fn expand(&self) -> Field {
        let (keys, inner) = match self.turn {
            Turn::Variant => (&[][..], Some(declared(self.name, self.keys, self.fields))),
            _ => (self.keys, self.nested.map(|order| order())),
        };
        Field {
            name: self.name.to_owned(),
            turn: self.turn,
            after: self.after,
            keys,
            summary: self.summary,
            keeps_path: self.keeps_path,
            inner,
        }
    }
}

/// The order of the derived type `T`.
pub fn describe<T>(name: &'static str, settings: Keys, fields: &[Declared<'_>]) -> Order {
    match Visit::begin(type_name::<T>()) {
        Some(_visit) => declared(name, settings, fields),
        None => Order::new(name.to_owned(), Kind::Recursive),
    }
}

fn declared(name: &str, settings: Keys, fields: &[Declared<'_>]) -> Order {
    Order {
        settings,
        fields: fields.iter().map(Declared::expand).collect(),
        ..Order::new(name.to_owned(), Kind::Declared)
    }
}

thread_local! {
    /// The types being described, outermost first. `teardown_order` has no argument to carry them.
    static ENCLOSING: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

struct Visit;

impl Visit {
    /// `None` if the type is inside itself.
    fn begin(type_name: &'static str) -> Option<Self> {
        ENCLOSING.with_borrow_mut(|enclosing| {
            (!enclosing.contains(&type_name)).then(|| {
                enclosing.push(type_name);
                Self
            })
        })
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        ENCLOSING.with_borrow_mut(Vec::pop);
    }
}
