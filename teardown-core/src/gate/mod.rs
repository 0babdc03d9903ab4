//! Lets an exclusive operation wait for work in flight, without holding a lock.
//!
//! See [`Gate`].

mod drain;
mod error;
mod passes;

use std::convert::identity;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use self::drain::{Drains, WaitEnd};
pub use self::error::GateError;
pub use self::passes::Pass;
use self::passes::Passes;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::foundation::time::deadline_after;
use crate::foundation::unwind::catch_async_as;
use crate::impls::count::waiting_for;
use crate::pool::timeout_at;
use crate::report::StuckAt;
use crate::step::outcome::Outcome;

/// Admits work, and holds it back while an exclusive operation such as a snapshot runs.
///
/// Each piece of work holds a [`Pass`]. [`drain_then`](Self::drain_then) refuses new passes, waits
/// for the rest, runs a closure and reopens. Unlike a read lock, [`try_enter`](Self::try_enter)
/// answers at once throughout, and the wait can time out or be ended by [`close`](Self::close).
///
/// `T` is what the closure returns. Clones are handles to the same gate.
///
/// # Teardown
///
/// Closes the gate, then waits for the passes and for a closure that is running. If any outlast
/// the budget, the entry is `Incomplete`.
///
/// # Examples
///
/// ```
/// use std::thread;
/// use std::time::Duration;
/// use teardown_core::gate::Gate;
///
/// let gate = Gate::<&str>::new();
///
/// let pass = gate.try_enter()?;
/// thread::spawn(move || {
///     // Write, then let the snapshot go ahead.
///     drop(pass);
/// });
///
/// let snapshot = gate.drain_then(Duration::from_secs(60), || "snapshot 1")?;
/// assert_eq!((snapshot, gate.in_flight()), ("snapshot 1", 0));
/// # Ok::<(), teardown_core::gate::GateError>(())
/// ```
pub struct Gate<T = ()> {
    passes: Arc<Passes>,
    drains: Arc<Drains<T>>,
}

impl<T> Gate<T> {
    /// Creates an open gate.
    #[must_use]
    pub fn new() -> Self {
        Self {
            passes: Arc::new(Passes::new()),
            drains: Arc::new(Drains::new()),
        }
    }

    /// Admits one piece of work. It never waits and takes no lock.
    ///
    /// # Errors
    ///
    /// [`GateError::Closed`] after [`close`](Self::close), otherwise [`GateError::Draining`]
    /// during a drain.
    #[inline]
    pub fn try_enter(&self) -> Result<Pass, GateError> {
        self.passes.enter()
    }

    /// The number of passes that are held.
    #[must_use]
    pub fn in_flight(&self) -> usize {
        self.passes.in_flight()
    }

    /// Whether a drain is waiting or running its closure, and the gate is not closed.
    #[must_use]
    pub fn is_draining(&self) -> bool {
        self.passes.is_draining()
    }

    /// Whether [`close`](Self::close) was called.
    #[must_use]
    pub fn is_closed(&self) -> bool {
        self.passes.is_closed()
    }

    /// Closes the gate for good, without waiting.
    ///
    /// A drain that is still waiting ends at once with [`GateError::Closed`] and runs no closure.
    /// A closure that has begun runs on, and its callers get its result.
    pub fn close(&self) {
        self.drains.close(&self.passes);
    }

    async fn until_idle(&self) {
        let idle = || (self.in_flight() == 0 && !self.drains.is_closure_running()).then_some(());
        self.passes.changed.wait_async(idle).await;
    }
}

impl<T: Clone> Gate<T> {
    /// Refuses new passes, waits for those that are held, runs `exclusive` and reopens.
    ///
    /// The closure runs on this thread, with no pass out and no lock held. It sees all that the
    /// passes' holders did, and later passes see all that it did.
    ///
    /// A call made during a drain joins it: its own closure is not run, and it gets a clone of the
    /// result. If the first caller gives up, the next in order takes over with its own closure.
    /// The gate reopens when the closure ends or no caller is left.
    ///
    /// `timeout` bounds this caller's wait, but not its own closure. With zero it runs the closure
    /// only if no pass is out. A call made while holding a pass, or from inside the closure, waits
    /// for itself and so times out.
    ///
    /// # Errors
    ///
    /// [`GateError::TimedOut`]; [`GateError::Closed`] if the gate closed before a closure began;
    /// [`GateError::Panicked`] if the closure of the caller that this one joined panicked.
    ///
    /// # Panics
    ///
    /// A panic in this caller's own closure goes on to this caller, after the gate has reopened.
    pub fn drain_then(
        &self,
        timeout: Duration,
        exclusive: impl FnOnce() -> T,
    ) -> Result<T, GateError> {
        let deadline = deadline_after(timeout);
        let caller = self.drains.join(&self.passes)?;
        let end = self
            .passes
            .changed
            .wait_until(deadline, || caller.wait_end());
        if must_run(end)? {
            caller.finish(catch_unwind(AssertUnwindSafe(exclusive)));
        }
        caller.result()
    }

    /// The async form of [`drain_then`](Self::drain_then), for any executor.
    ///
    /// The drain and its timeout begin at the first poll. Blocking and async callers join each
    /// other's drains.
    ///
    /// # Errors
    ///
    /// As for `drain_then`.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future is like timing out: the next caller takes over, or the gate reopens.
    /// That holds in the middle of `exclusive` too, whose future is dropped first.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::time::Duration;
    /// use teardown_core::gate::Gate;
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() {
    /// let gate = Gate::new();
    /// let offset = gate.drain_then_async(Duration::from_secs(5), || async { 42 }).await;
    /// assert_eq!(offset, Ok(42));
    /// # }
    /// ```
    pub async fn drain_then_async<F: Future<Output = T>>(
        &self,
        timeout: Duration,
        exclusive: impl FnOnce() -> F,
    ) -> Result<T, GateError> {
        let deadline = deadline_after(timeout);
        let caller = self.drains.join(&self.passes)?;
        let end = timeout_at(
            deadline,
            self.passes.changed.wait_async(|| caller.wait_end()),
        )
        .await;
        if must_run(end)? {
            let ran = catch_async_as(async { exclusive().await }, identity).await;
            caller.finish(ran);
        }
        caller.result()
    }
}

fn must_run(end: Option<WaitEnd>) -> Result<bool, GateError> {
    match end {
        Some(WaitEnd::RunClosure) => Ok(true),
        Some(WaitEnd::Answered) => Ok(false),
        Some(WaitEnd::Closed) => Err(GateError::Closed),
        None => Err(GateError::TimedOut),
    }
}

impl<T: Send + Sync + 'static> BoundedTeardown for Gate<T> {
    fn into_plan(self) -> Plan {
        let gate = self.clone();
        BoundedShutdown::named("Gate")
            .shutdown(move || gate.close())
            .await_with(Body::of_async(move |context| {
                let passes = Arc::clone(&self.passes);
                context.inspect_with(move || {
                    let closure = || StuckAt::described("waiting for a drain's closure".to_owned());
                    Some(waiting_for(passes.in_flight(), "pass", "passes").unwrap_or_else(closure))
                });
                Box::pin(async move {
                    let is_idle = context.within_remaining(self.until_idle()).await.is_some();
                    context.run(|| Ok(Outcome::answer(is_idle)));
                })
            }))
            .into_plan()
            .needing_no_runtime()
    }
}

impl<T> Clone for Gate<T> {
    fn clone(&self) -> Self {
        Self {
            passes: Arc::clone(&self.passes),
            drains: Arc::clone(&self.drains),
        }
    }
}

impl<T> Default for Gate<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Gate<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate")
            .field("in_flight", &self.in_flight())
            .field("draining", &self.is_draining())
            .field("closed", &self.is_closed())
            .finish()
    }
}
