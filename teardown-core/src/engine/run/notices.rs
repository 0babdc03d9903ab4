//! What is to be told to the subscriber, queued so that a stuck one costs a single worker.

use std::collections::VecDeque;
use std::sync::Arc;

use super::lease::Lease;
use super::scoped::Scoped;
use crate::engine::plan::watch::Watch;
use crate::foundation::time::{MILLISECOND, Nanos, SECOND};
use crate::report::{EntryPath, Step, TeardownError};

/// A subscriber that takes this long over one warning is taken to be stuck.
const WARNING_PATIENCE: Nanos = SECOND;
/// The same, when only a span is at stake.
const SPAN_PATIENCE: Nanos = 100 * MILLISECOND;

pub(crate) enum Notice {
    OpenSpan,
    /// Closed here so that a subscriber that blocks on it is not mistaken for the client's `Drop`.
    CloseEntry(#[expect(dead_code, reason = "it is only dropped")] Scoped),
    CloseSpan,
    Failure {
        error: TeardownError,
        late: bool,
    },
    LateEnd {
        path: EntryPath,
        step: Step,
        took: Nanos,
        thread: Option<&'static str>,
    },
    /// A guard's drop could not wait.
    Background,
}

/// Who may be listening.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Audience {
    Nobody,
    /// No subscriber, but tracing may pass events on to the `log` crate.
    Unknown,
    Warnings,
    WarningsAndSpans,
}

pub(crate) struct Notices {
    audience: Audience,
    queue: VecDeque<(Notice, Option<Lease>)>,
    /// When the oldest notice that is not yet out became the next in line.
    busy_since: Option<Nanos>,
    has_warned: bool,
    /// Whether the pool needs a kick, for a lease's alarm.
    pub(crate) has_new_lease: bool,
    /// How many notices are not yet out, and how many of those come no later than a warning.
    pending: usize,
    through_last_warning: usize,
}

impl Notices {
    pub(crate) fn new(audience: Audience) -> Self {
        Self {
            audience,
            queue: VecDeque::new(),
            busy_since: None,
            has_warned: false,
            has_new_lease: false,
            pending: 0,
            through_last_warning: 0,
        }
    }

    /// Whether a job is now needed. `watch` is on the client that the notice is about.
    pub(crate) fn push(&mut self, notice: Notice, watch: Option<&Arc<Watch>>, now: Nanos) -> bool {
        let is_warning = !matches!(
            notice,
            Notice::OpenSpan | Notice::CloseEntry(_) | Notice::CloseSpan
        );
        let is_wanted = match self.audience {
            Audience::Nobody => false,
            Audience::Unknown | Audience::Warnings => is_warning,
            Audience::WarningsAndSpans => true,
        };
        if !is_wanted {
            return false;
        }
        self.has_warned |= is_warning;
        let hold = watch
            .filter(|_| self.audience >= Audience::Warnings)
            .and_then(Watch::hold);
        self.has_new_lease |= hold.is_some();
        let lease = hold.map(|hold| Lease::new(hold, WARNING_PATIENCE));
        self.queue.push_back((notice, lease));
        self.pending += 1;
        if is_warning {
            self.through_last_warning = self.pending;
        }
        let was_idle = self.busy_since.is_none();
        self.busy_since.get_or_insert(now);
        was_idle
    }

    pub(crate) fn take(&mut self) -> Option<(Notice, Option<Lease>)> {
        self.queue.pop_front()
    }

    /// A notice is out. Returns whether another job is needed.
    pub(crate) fn done(&mut self, now: Nanos) -> bool {
        self.pending -= 1;
        self.through_last_warning = self.through_last_warning.saturating_sub(1);
        self.busy_since = (!self.queue.is_empty()).then_some(now);
        self.busy_since.is_some()
    }

    /// Like [`awaited_until`](Self::awaited_until), but `None` once the warnings are out.
    pub(crate) fn warnings_awaited_until(&self) -> Option<Nanos> {
        self.awaited_until()
            .filter(|_| self.through_last_warning > 0)
    }

    /// Until when `close` should wait for the notices that are not yet out.
    pub(crate) fn awaited_until(&self) -> Option<Nanos> {
        let patience = if self.has_warned {
            WARNING_PATIENCE
        } else {
            SPAN_PATIENCE
        };
        let since = (self.busy_since).filter(|_| self.audience >= Audience::Warnings)?;
        Some(since + patience)
    }
}
