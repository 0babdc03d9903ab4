//! The trait.

use super::teardown::Teardown;
use crate::engine::plan::{Options, Plan};
use crate::engine::run::Run;
use crate::foundation::sync::now;
use crate::order::Order;

/// A value whose clients can be shut down under one deadline.
///
/// Derive it for a struct. To implement it by hand, return the plan of a
/// [`BoundedShutdown`](crate::BoundedShutdown) or a [`Group`](crate::Group):
///
/// ```
/// use teardown_core::{BoundedShutdown, BoundedTeardown, Plan};
///
/// struct Journal(std::fs::File);
///
/// impl BoundedTeardown for Journal {
///     fn into_plan(self) -> Plan {
///         BoundedShutdown::new("journal").shutdown(move || self.0.sync_all()).into_plan()
///     }
/// }
/// ```
///
/// Dropping such a value runs no steps. Put it in a [`Guard`](crate::Guard) for that.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no teardown of its own",
    label = "does not implement `BoundedTeardown`",
    note = "give the field steps, such as `#[teardown(shutdown = client.close())]`, or `shutdown = drop(client)` if dropping it is all there is to do",
    note = "an `Arc` has one if its content derives this with `#[teardown(in_arc)]`; for another `Arc`, give the field steps or `last_owner`, or use `SharedTeardown`"
)]
pub trait BoundedTeardown: Sized {
    /// Describes the teardown. It runs on the caller, so it must run no step and never block.
    fn into_plan(self) -> Plan;

    /// Starts the clock and every step that waits for no other, and returns without waiting.
    ///
    /// From here on the teardown advances, gives up and releases on time whatever becomes of the
    /// handle.
    fn start_teardown(self) -> Teardown {
        self.start_teardown_with(Options::new())
    }

    /// Like [`start_teardown`](Self::start_teardown), with the value's own settings overridden.
    fn start_teardown_with(self, options: Options) -> Teardown {
        let started = now();
        Teardown::new(Run::start(self.into_plan().overridden(options), started))
    }

    /// The steps and their order as declared, without running anything.
    ///
    /// A derived type lists its fields. One that makes its plan at run time is a single node.
    fn teardown_order() -> Order {
        Order::opaque::<Self>()
    }

    /// Not public API. The `timeout` and `release_grace` that [`into_plan`](Self::into_plan) will
    /// set, for a value that is on loan and so cannot be planned yet.
    #[doc(hidden)]
    fn __budget(&self) -> Options {
        Options::new()
    }

    /// Not public API. The plan of a numbered collection, if the type can make it in one go.
    #[doc(hidden)]
    fn __plan_of_items<I: Iterator<Item = Self>>(_: &'static str, items: I) -> Result<Plan, I> {
        Err(items)
    }
}

impl BoundedTeardown for Plan {
    fn into_plan(self) -> Plan {
        self
    }

    fn __budget(&self) -> Options {
        self.options().map(Options::budget).unwrap_or_default()
    }
}
