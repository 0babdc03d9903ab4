//! Builds an [`Order`] from what the derive wrote down.

use std::any::type_name;
use std::cell::RefCell;

use super::{Field, Keys, Kind, Order};
use crate::derive_support::Nested;

/// When a field's turn comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    First,
    Stage(usize),
    Last,
}

/// One field of a derived struct.
#[derive(Debug)]
pub struct Declared {
    field: Field,
    inner: Option<fn() -> Order>,
}

impl Declared {
    pub fn new(
        name: &'static str,
        turn: Turn,
        after: &'static [usize],
        keys: Keys,
        summary: &'static str,
    ) -> Self {
        let field = Field {
            name: name.to_owned(),
            turn,
            after,
            keys,
            summary,
            inner: None,
        };
        Self { field, inner: None }
    }

    pub fn nesting<T>(mut self, nested: Nested<T>) -> Self {
        self.inner = Some(nested.order);
        self
    }
}

/// The order of the derived struct `T`.
pub fn describe<T>(name: &'static str, settings: Keys, fields: &[Declared]) -> Order {
    let Some(_visit) = Visit::begin(type_name::<T>()) else {
        return Order::new(name.to_owned(), Kind::Recursive);
    };
    let expand = |declared: &Declared| Field {
        inner: declared.inner.map(|order| order()),
        ..declared.field.clone()
    };
    Order {
        settings,
        fields: fields.iter().map(expand).collect(),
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
