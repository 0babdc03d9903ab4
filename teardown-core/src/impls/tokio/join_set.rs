use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::task::JoinSet;

use super::join::{Joined, Tasks, join_or_abort};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::impls::count::waiting_for;
use crate::step::value::StepValue;

/// Awaits every task. The release aborts those that are left, and waits until they are gone.
///
/// The set is one entry, which keeps the panic or `Err` of each task.
impl<T: StepValue + Send + 'static> BoundedTeardown for JoinSet<T> {
    fn into_plan(self) -> Plan {
        let steps = BoundedShutdown::named("JoinSet");
        join_or_abort(steps, self, T::into_outcome, |shared, context| {
            let shared = Arc::downgrade(shared);
            context.inspect_with(move || {
                let left = shared.upgrade()?.lock().awaited()?.len();
                waiting_for(left, "task", "tasks")
            });
        })
        .into_plan()
    }
}

impl<T: Send + 'static> Tasks for JoinSet<T> {
    type Output = T;

    fn poll_join(&mut self, cx: &mut Context<'_>) -> Poll<Joined<T>> {
        self.poll_join_next(cx).map(|result| Joined {
            result,
            is_last: self.is_empty(),
        })
    }

    fn abort_all(&mut self) {
        JoinSet::abort_all(self);
    }
}
