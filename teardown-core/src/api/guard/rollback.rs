//! Collects the guards that a start-up drops, so that they close as one teardown.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::api::bounded_shutdown::BoundedShutdown;
use crate::api::bounded_teardown::BoundedTeardown;
use crate::api::group::Group;
use crate::api::teardown::Teardown;
use crate::engine::plan::Plan;
use crate::schedule::policy::DEFAULT_TIMEOUT;

/// A guard's plan, with its number in the order of creation.
type Dropped = (u64, Plan);

thread_local! {
    /// `Some` during `Rollback::collect`.
    static DROPPED: RefCell<Option<Vec<Dropped>>> = const { RefCell::new(None) };
}

pub(super) fn is_collecting() -> bool {
    DROPPED.try_with(|it| it.borrow().is_some()) == Ok(true)
}

/// Call it only if `is_collecting`.
pub(super) fn add(number: u64, plan: Plan) {
    DROPPED.with_borrow_mut(|it| it.get_or_insert_default().push((number, plan)));
}

/// The guards that have been dropped and have not closed. Its teardown closes the newest first.
#[derive(Default)]
pub(crate) struct Rollback {
    dropped: Vec<Dropped>,
    /// The teardown of those that were dropped before, while it is under way.
    closing: Option<Teardown>,
}

impl Rollback {
    /// Runs `body`, which must not unwind, and takes over each guard that it drops on this thread.
    pub(crate) fn collect<R>(&mut self, body: impl FnOnce() -> R) -> R {
        DROPPED.set(Some(mem::take(&mut self.dropped)));
        let result = body();
        self.dropped = DROPPED.take().unwrap_or_default();
        result
    }

    /// Starts to close what has been collected, and says whether there was anything. There is time
    /// for each guard's own timeout.
    pub(crate) fn close_in_background(&mut self) -> bool {
        if self.dropped.is_empty() {
            return false;
        }
        let default = Duration::from_nanos(DEFAULT_TIMEOUT);
        let timeouts = (self.dropped.iter()).map(|(_, plan)| plan.timeout().unwrap_or(default));
        let timeout = timeouts.fold(Duration::ZERO, Duration::saturating_add);
        let group = mem::take(self).into_group().timeout(timeout);
        self.closing = Some(group.start_teardown());
        true
    }

    pub(crate) fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(closing) = &mut self.closing {
            // As with any guard's drop, what was not clean has been logged.
            _ = ready!(Pin::new(closing).poll(cx));
            self.closing = None;
        }
        Poll::Ready(())
    }

    fn into_group(mut self) -> Group {
        let mut group = Group::new().name("start-up");
        let mut previous = self.closing.map(|closing| {
            let wait = async { closing.await.into_result() };
            let wait = BoundedShutdown::new("").shutdown_async(wait);
            group.add("guards dropped earlier", wait)
        });
        self.dropped.sort_by_key(|&(number, _)| Reverse(number));
        for (_, plan) in self.dropped {
            previous = Some(group.add_after(plan.name.to_string(), plan, previous));
        }
        group
    }
}

impl BoundedTeardown for Rollback {
    fn into_plan(self) -> Plan {
        self.into_group().into_plan()
    }
}
