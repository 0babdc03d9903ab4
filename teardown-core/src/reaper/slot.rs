//! One slot, from when it is acquired until its client has really closed.

use std::fmt;
use std::sync::Arc;

use super::shared::Shared;
use crate::api::BoundedTeardown;
use crate::api::nest::nest;
use crate::engine::plan::{Member, Plan};
use crate::engine::watch::Watcher;
use crate::foundation::sync::Mutex;
use crate::report::{ErrorKind, Segment, TeardownError};

/// The right to have one client open. Dropping it returns it to its [`Reaper`](super::Reaper).
///
/// # Examples
///
/// ```
/// use teardown_core::reaper::{AcquireError, Reaper};
///
/// let reaper = Reaper::new(1);
/// let slot = reaper.try_acquire()?;
/// assert_eq!(reaper.try_acquire().unwrap_err(), AcquireError::Full);
///
/// drop(slot); // the client failed to open
/// assert_eq!(reaper.available_slots(), 1);
/// # Ok::<(), AcquireError>(())
/// ```
#[must_use = "dropping a slot returns it at once"]
pub struct Slot {
    reaper: Arc<Shared>,
    /// The number of the close that holds it, once there is one.
    close: Option<u64>,
}

impl Slot {
    pub(super) fn taken_from(reaper: &Arc<Shared>) -> Self {
        Self {
            reaper: Arc::clone(reaper),
            close: None,
        }
    }

    /// Starts the client's teardown, under its own timeout, and returns without waiting.
    ///
    /// The slot is free once every step, release and drop has really ended, which for a stuck
    /// client is later than its give-up. Failures are logged with paths that begin with `name`; a
    /// panic or a fatal error also goes to [`Reaper::on_fatal`](super::Reaper::on_fatal).
    ///
    /// A failure is logged before the slot is free, which a stuck subscriber delays by a second.
    ///
    /// If no worker is free and the OS refuses a thread, the client is closed on this thread, with
    /// no bound, rather than left open.
    pub fn close_eventually(self, name: impl Into<String>, client: impl BoundedTeardown) {
        let field = Some(Segment::Field(name.into().into()));
        let plan = nest(client).wrapped("Reaper", |client| vec![Member::new(field, client)]);
        let teardown = self.watch(plan, true).start_teardown();
        if teardown.has_no_worker() {
            teardown.close_on_caller();
        } else {
            teardown.detach();
        }
    }

    /// Keeps the slot until the plan has ended. Its failures go to a report, and not to `on_fatal`.
    pub(super) fn hold_during(self, plan: Plan) -> Plan {
        self.watch(plan, false)
    }

    fn watch(mut self, plan: Plan, calls_on_fatal: bool) -> Plan {
        self.close = Some(self.reaper.slots.begin_close());
        let on_fatal_of = calls_on_fatal.then(|| Arc::clone(&self.reaper));
        plan.watched(Arc::new(Closing {
            slot: Mutex::new(Some(self)),
            on_fatal_of,
        }))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.reaper.slots.give_back(self.close);
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slot").finish_non_exhaustive()
    }
}

/// Owns the slot during a close, so that it also comes back if the plan is dropped unrun.
struct Closing {
    slot: Mutex<Option<Slot>>,
    on_fatal_of: Option<Arc<Shared>>,
}

impl Watcher for Closing {
    fn failed(&self, error: &TeardownError) {
        if let (Some(reaper), ErrorKind::Fatal | ErrorKind::Panicked) =
            (&self.on_fatal_of, error.kind())
        {
            reaper.on_fatal.call(error);
        }
    }

    fn ended(&self) {
        let slot = self.slot.lock().take();
        drop(slot);
    }
}
