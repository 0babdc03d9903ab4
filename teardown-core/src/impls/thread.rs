use std::thread::JoinHandle;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::report::StuckAt;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

/// Joins the thread. Something else must tell it to end.
///
/// Its panic or `Err` is in the report. A thread that outlasts the budget is abandoned and runs on.
impl<T: StepValue + 'static> BoundedTeardown for JoinHandle<T> {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new(self.thread().name().unwrap_or("thread"))
            .await_with(Body::sync(|context| {
                // A handle does not say which of the OS's threads it is, so there is none to look at.
                let joining = "waiting for the thread to end; a `Worker` would say where it is";
                context.inspect_with(|| Some(StuckAt::described(joining.to_owned())));
                context.read_ended(self.join().map_or_else(Outcome::panic, T::into_outcome));
            }))
            .into_plan()
    }
}
