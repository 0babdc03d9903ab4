//! The teardown of state in an `Arc`, which runs once however many clones are started.

use std::sync::Arc;

use super::arc_records::{record_of, sweep_soon};
use super::bounded_teardown::BoundedTeardown;
use super::nest::{is_nested, nest_with};
use crate::engine::plan::{Plan, SharedValue};
use crate::order::Order;

/// State whose `Arc` has a teardown. Only the derive implements it, for a struct with
/// `#[teardown(in_arc)]`.
///
/// The steps get a reference to each field, and wait for no other clone. So a handler that is stuck
/// with a clone keeps nothing open.
///
/// They run once, however many clones are started. Within one teardown they run at the turn of the last
/// clone, under that clone's settings, so every clone's `after` holds; the earlier clones wait for that.
/// A teardown that comes to the value later waits for the steps and reports the same entries, and
/// interrupts them if it runs out of time. Each started clone is then dropped on a worker.
#[diagnostic::on_unimplemented(
    message = "`Arc<{Self}>` has no teardown of its own",
    label = "one forgotten clone would skip every step",
    note = "derive `BoundedTeardown` for `{Self}` with `#[teardown(in_arc)]`, so that its steps run through a reference",
    note = "or give the field steps; for steps that must own the value, use `SharedTeardown`"
)]
pub trait ArcTeardown: Send + Sync + 'static {
    /// Runs once for each teardown that finds the value. Only one of those plans is run.
    #[doc(hidden)]
    fn __plan(this: &Arc<Self>) -> Plan;

    #[doc(hidden)]
    fn __order() -> Order;
}

/// See [`ArcTeardown`].
impl<T: ArcTeardown> BoundedTeardown for Arc<T> {
    fn into_plan(self) -> Plan {
        match is_nested() {
            true => plan_of_clone(self),
            // Whoever asks may want to know its timeout.
            false => plan_of_clone(self).with_options_of_value(),
        }
    }

    fn teardown_order() -> Order {
        T::__order()
    }
}

/// It does not look inside the value, so a value costs the same however many paths lead to it.
pub(crate) fn plan_of_clone<T: ArcTeardown>(clone: Arc<T>) -> Plan {
    Plan::of_clone(record_of(Arc::downgrade(&clone) as _), ArcClone(clone))
}

struct ArcClone<T>(Arc<T>);

impl<T: ArcTeardown> SharedValue for ArcClone<T> {
    fn plan(&self) -> Plan {
        nest_with(&self.0, T::__plan)
    }
}

impl<T> Drop for ArcClone<T> {
    fn drop(&mut self) {
        sweep_soon();
    }
}
