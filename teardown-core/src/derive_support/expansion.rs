//! Small functions that keep the derive's output short, and free of names that a user may shadow.

use std::pin::Pin;
use std::sync::Arc;

use super::listing::{Collected, collect};
use crate::api::BoundedTeardown;
use crate::api::nest::nest;
use crate::engine::plan::Plan;
use crate::engine::plan::body::BoxFuture;
use crate::order::Order;
use crate::step::outcome::BoxError;

/// Its argument, which rustc then parses apart from the code around it.
#[doc(hidden)]
#[macro_export]
macro_rules! __expression {
    ($($token:tt)*) => {
        $($token)*
    };
}

pub use __expression as expression;

/// Stands in code that never runs, and has any type without being seen to diverge.
pub fn never<T>() -> T {
    unreachable!()
}

pub fn boxed<'a>(future: impl Future<Output = ()> + Send + 'a) -> BoxFuture<'a> {
    Box::pin(future)
}

/// An async step. With its type erased, the runtime's code around it is compiled once and not for
/// every step.
pub type BoxedStep<'a, T> = Pin<Box<dyn Future<Output = Result<T, BoxError>> + Send + 'a>>;

pub fn boxed_step<'a, T>(
    step: impl Future<Output = Result<T, BoxError>> + Send + 'a,
) -> BoxedStep<'a, T> {
    Box::pin(step)
}

pub fn cloned<T: Clone>(value: &T) -> T {
    value.clone()
}

/// Shares a `with` field among its readers.
pub fn lend<T>(value: T) -> Arc<T> {
    Arc::new(value)
}

/// `name = expr`
pub fn name(value: impl Into<String>) -> String {
    value.into()
}

/// `runtime = ..`
#[cfg(feature = "tokio")]
pub fn runtime(value: impl std::borrow::Borrow<tokio::runtime::Handle>) -> tokio::runtime::Handle {
    value.borrow().clone()
}

/// Refuses `runtime = ..`.
#[cfg(not(feature = "tokio"))]
pub fn runtime(_: impl TokioHandle) {}

#[cfg(not(feature = "tokio"))]
#[diagnostic::on_unimplemented(
    message = "`runtime` needs the `tokio` feature of `teardown-core`",
    note = "turn the feature on, or remove `runtime`"
)]
pub trait TokioHandle {}

/// The items of `each = x in expr`. The bound puts the error for borrowed ones on that expression.
pub fn owned_items<I: IntoIterator<Item: 'static>>(items: I) -> Collected<I::Item> {
    collect(items)
}

/// `BoundedTeardown`, with a message about a bare `#[teardown]` field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no teardown of its own",
    label = "a field with no steps must implement `BoundedTeardown`",
    note = "give the field steps, as in `#[teardown(shutdown = client.close())]`, with `each = client` for a collection",
    note = "for a join handle with an output of its own, wait for it in `await_termination`; if the type's `Drop` is what closes it, write `shutdown = drop(client)`, or for an `Arc` `last_owner`",
    note = "a type with `#[teardown(in_arc)]` has one only inside its `Arc`"
)]
pub trait OwnTeardown: Sized {
    /// The plan and the order both come through this, so that a missing impl is reported once.
    const NESTED: Nested<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: BoundedTeardown> OwnTeardown for T {
    const NESTED: Nested<T> = Nested {
        plan: nest,
        order: T::teardown_order,
    };
}

/// The same, for a field whose type names an `Arc`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no teardown of its own",
    label = "an `Arc` has one only if its content is `in_arc`",
    note = "derive `BoundedTeardown` for the content with `#[teardown(in_arc)]`, so that its steps run through a reference",
    note = "or give this field steps, as in `#[teardown(shutdown = client.close())]`, or `last_owner` to close the content once no other clone is left"
)]
pub trait OwnArcTeardown: Sized {
    const NESTED: Nested<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: BoundedTeardown> OwnArcTeardown for T {
    const NESTED: Nested<T> = <T as OwnTeardown>::NESTED;
}

#[derive(Debug)]
pub struct Nested<T> {
    pub(super) plan: fn(T) -> Plan,
    pub(super) order: fn() -> Order,
}

impl<T> Nested<T> {
    pub fn plan(self, value: T) -> Plan {
        (self.plan)(value)
    }

    pub fn order(self) -> fn() -> Order {
        self.order
    }
}
