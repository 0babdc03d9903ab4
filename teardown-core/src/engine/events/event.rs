//! The events, and what it means to take them.

use crate::foundation::time::Nanos;
use crate::report::{Entry, EntryPath, Progress, Report, Step, TeardownError};
use crate::schedule::Importance;

#[derive(Clone)]
pub(crate) enum TeardownEvent {
    /// Comes before `Started`, and no step begins until the log has had a moment for it.
    Opening,
    Started,
    Failed {
        error: TeardownError,
        /// Whether it came after the give-up, and so is not in the report.
        is_late: bool,
        /// Whether the step is async and was left running, where it could have been cancelled.
        is_left_running: bool,
    },
    EndedLate(LateEnd),
    /// A guard was dropped where it could not wait for its teardown.
    GuardDidNotWait,
    EntryEnded(Entry),
    StillWaiting(Progress),
    Finished(Report),
}

/// A step returned after its give-up.
#[derive(Clone)]
pub(crate) struct LateEnd {
    pub(crate) path: EntryPath,
    pub(crate) step: Step,
    pub(crate) took: Nanos,
    pub(crate) thread: Option<&'static str>,
    /// Whether it was waiting for a task, and ended because the release aborted that.
    pub(crate) was_aborted: bool,
}

/// All methods but `take` are called under the teardown's lock, and must run no foreign code.
pub(crate) trait Sink: Send + Sync {
    /// `None` if the sink does not want the event.
    fn importance(&self, event: &TeardownEvent) -> Option<Importance>;

    /// Whether `close` waits for it.
    fn is_awaited(&self) -> bool;

    /// Whether it wants `EntryEnded`, which is made only if some sink does.
    fn wants_entries(&self) -> bool;

    /// The same for `StillWaiting`.
    fn wants_progress(&self) -> bool;

    /// Runs on a worker, for one event at a time.
    fn take(&self, event: TeardownEvent);
}
