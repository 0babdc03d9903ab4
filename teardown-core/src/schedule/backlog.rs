//! What a sink has not taken yet, and how long that is worth waiting for.

use super::policy::{STUCK_ON_ROUTINE, STUCK_ON_WARNING};
use crate::foundation::time::Nanos;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Importance {
    /// The opening of the teardown's span, which every step goes under.
    Opening,
    /// A warning, or any event for a listener. It may be the only record of a failure.
    Essential,
    /// A log line below `WARN`, or the closing of a span.
    Routine,
}

/// Invariant: `since` is set exactly while something is pending.
#[derive(Debug, Clone, Default)]
pub(super) struct Backlog {
    /// By [`Importance`].
    pending: [usize; 3],
    /// When the sink last took something, or was given something that it could take at once.
    since: Option<Nanos>,
}

impl Backlog {
    pub(super) fn add(&mut self, importance: Importance, now: Nanos) {
        let is_first = self.pending[importance as usize] == 0;
        if self.since.is_none() || (is_first && importance == Importance::Essential) {
            self.since = Some(now);
        }
        self.pending[importance as usize] += 1;
    }

    pub(super) fn remove(&mut self, importance: Importance, now: Nanos) {
        self.pending[importance as usize] -= 1;
        // Spans close on other threads, so they do not show that a warning is getting anywhere.
        if importance == Importance::Essential || !self.has(Importance::Essential) {
            self.since = (self.pending != [0; 3]).then_some(now);
        }
    }

    pub(super) fn has(&self, importance: Importance) -> bool {
        self.pending[importance as usize] > 0
    }

    /// When the sink counts as stuck, unless it takes something first. `None` if it has it all.
    pub(super) fn stuck_at(&self) -> Option<Nanos> {
        let patience = match self.has(Importance::Essential) {
            true => STUCK_ON_WARNING,
            false => STUCK_ON_ROUTINE,
        };
        Some(self.since?.saturating_add(patience))
    }
}
