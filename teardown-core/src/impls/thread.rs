use std::thread::JoinHandle;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::batch::Body;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

/// Joins the thread. Something else must tell it to end.
///
/// Its panic or `Err` is in the report. A thread that outlasts the budget is abandoned and runs on.
impl<T: StepValue + 'static> BoundedTeardown for JoinHandle<T> {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new(self.thread().name().unwrap_or("thread"))
            .await_with(Body::sync(|context| {
                context.read_ended(self.join().map_or_else(Outcome::panic, T::into_outcome));
            }))
            .into_plan()
    }
}
