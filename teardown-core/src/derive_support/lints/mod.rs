//! Finds the mistakes that lose data, from the types of a struct's fields, as it compiles.
//!
//! For each mistake that a field could be, the derive declares a *message*: a struct whose one field,
//! `teardown`, is deprecated with the text to show. The types here pick one of those or [`Fine`], and
//! generated code reads `teardown` of the result under `#[deny(deprecated)]`. So a mistake is a lint,
//! which Cargo caps in a dependency, and a client's feature cannot break another crate's build.
//!
//! | file | answers |
//! |---|---|
//! | `logic` | yes and no, as types |
//! | `facts` | what there is to know about a type |
//! | `walk` | what a field's type holds, inside its containers |
//! | `probe` | which fixes would compile for it |
//! | `holding` | what a derived struct is, from its fields |
//! | `mistakes` | which message a field gets for how it is dropped |
//! | `order` | which work a shared client has no order against |
//!
//! Stable Rust has no specialization, but method lookup takes the first impl that fits, and goes on
//! through `Deref` if none does. That works only in an expression, which is why these are values.

pub(crate) mod facts;
mod holding;
mod logic;
mod mistakes;
mod order;
mod probe;
mod walk;

pub use super::expansion::never as any;
pub use facts::Facts;
pub use holding::{Deepest, Depth, Derived, evaluate, part};
pub use logic::{No, Yes};
pub use mistakes::{Both, Explains, Fine, One, explain};
pub use order::{Earlier, Later, Ordered, Part, fork};
pub use probe::probe;
pub use walk::walk;

pub(crate) use walk::{Container, Top};
