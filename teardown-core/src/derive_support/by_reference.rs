//! What a bare `#[teardown]` can close in an `in_arc` type, where it has only a reference.

use std::sync::Arc;

use super::arc_field::ArcField;
use super::expansion::Nested;
use super::fields::empty;
use super::shared_handle::SharedHandle;
use crate::api::arc_teardown::plan_of_clone;
use crate::api::nest::nest;
use crate::api::{ArcTeardown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::order::Order;

/// A client that can be closed for all its users through a reference. Such a type works as a bare
/// `#[teardown]` field in an `in_arc` struct.
///
/// A client whose clones all stand for it implements [`SharedHandle`] instead.
pub trait CloseByReference: Sized + Send + Sync + 'static {
    /// It runs for each teardown that finds the `Arc`, and all plans but one are dropped unrun.
    /// So it must change nothing.
    fn plan(field: ArcField<Self>) -> Plan;

    /// What `teardown_order()` shows for the field.
    fn order() -> Order {
        Order::opaque::<Self>()
    }
}

impl<T: SharedHandle> CloseByReference for T {
    fn plan(field: ArcField<Self>) -> Plan {
        nest(T::clone(&field))
    }

    fn order() -> Order {
        T::teardown_order()
    }
}

impl<T: ArcTeardown> CloseByReference for Arc<T> {
    fn plan(field: ArcField<Self>) -> Plan {
        plan_of_clone(Self::clone(&field))
    }

    fn order() -> Order {
        Self::teardown_order()
    }
}

impl<T: CloseByReference> CloseByReference for Option<T> {
    fn plan(field: ArcField<Self>) -> Plan {
        ArcField::transpose(field).map_or_else(empty, T::plan)
    }

    fn order() -> Order {
        T::order()
    }
}

/// `CloseByReference`, with a message about the field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be closed through a reference",
    label = "with `in_arc`, this field stays in the `Arc`",
    note = "give the field steps, which get `&T`, as in `#[teardown(shutdown = client.close())]`",
    note = "or make it a `Mutex<Option<T>>` of a `T` that implements `BoundedTeardown`: the content is then taken out and torn down"
)]
pub trait ArcFieldTeardown: Sized + Send + Sync + 'static {
    /// The plan and the order both come through this, so that a missing impl is reported once.
    const NESTED: Nested<ArcField<Self>>;
}

#[diagnostic::do_not_recommend]
impl<T: CloseByReference> ArcFieldTeardown for T {
    const NESTED: Nested<ArcField<T>> = Nested {
        plan: T::plan,
        order: T::order,
    };
}
