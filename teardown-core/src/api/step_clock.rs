//! Time for a wait that cannot assume a runtime.

use std::fmt;
use std::future::{Future, pending};
use std::time::Duration;

use crate::engine::context::StepContext;
use crate::engine::tokio::timeout_on_its_clock;
use crate::foundation::time::deadline_after;
use crate::pool::timeout_at;

/// How long [`StepClock::until`] leaves between two calls.
const PAUSE: Duration = Duration::from_millis(5);

/// The teardown's clock, as [`await_with_clock`](crate::BoundedShutdown::await_with_clock) gives it.
///
/// Its waits hold no thread. Unlike tokio's timers they work with any executor or none, and they
/// follow tokio's paused clock only if the teardown does.
pub struct StepClock {
    countdown: Box<dyn Fn() -> Duration + Send + Sync>,
    follows_tokio_clock: bool,
}

impl StepClock {
    pub(super) fn of(context: &StepContext) -> Self {
        Self {
            countdown: Box::new(context.countdown()),
            follows_tokio_clock: context.follows_tokio_clock(),
        }
    }

    /// The time that the step has from now, less a margin in which to answer.
    pub fn remaining(&self) -> Duration {
        (self.countdown)()
    }

    /// The future's output, or `None` once `time` has passed. It polls the future at least once.
    pub async fn timeout<F: Future>(&self, time: Duration, future: F) -> Option<F::Output> {
        match self.follows_tokio_clock {
            true => timeout_on_its_clock(time, future).await,
            false => timeout_at(deadline_after(time), future).await,
        }
    }

    /// Calls `is_done` every few milliseconds until it gives `true`, for a client that announces
    /// nothing. It has no limit of its own, since the step is given up when its time is over.
    pub async fn until(&self, mut is_done: impl FnMut() -> bool) {
        while !is_done() {
            self.timeout(PAUSE, pending::<()>()).await;
        }
    }
}

impl fmt::Debug for StepClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepClock").finish_non_exhaustive()
    }
}
