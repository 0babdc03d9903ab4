//! How far a server's teardown has come.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use tokio::time::Instant;

/// A server only moves down this list, and may skip a phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// No teardown has started.
    Serving,
    /// The teardown has started. The server still accepts, but sends its callers away.
    Leaving,
    /// Its turn has come. The listener is closed, and idle connections follow.
    Draining,
    /// It was given up, and every connection is cut.
    Cut,
}

/// The phase, as the server's tasks share it.
#[derive(Default)]
pub(super) struct SharedPhase {
    phase: AtomicU8,
    idle_cutoff: OnceLock<Instant>,
}

impl SharedPhase {
    pub(super) fn get(&self) -> Phase {
        const PHASES: [Phase; 4] = [Phase::Serving, Phase::Leaving, Phase::Draining, Phase::Cut];
        PHASES[usize::from(self.phase.load(Ordering::Acquire))]
    }

    /// Returns false if the server had come this far already.
    pub(super) fn advance(&self, to: Phase) -> bool {
        self.phase.fetch_max(to as u8, Ordering::AcqRel) < to as u8
    }

    /// Ends the wait for idle connections early, so that they cannot use up a short budget.
    pub(super) fn set_idle_cutoff(&self, cutoff: Instant) {
        self.idle_cutoff.get_or_init(|| cutoff);
    }

    pub(super) fn cap(&self, deadline: Instant) -> Instant {
        let cutoff = self.idle_cutoff.get();
        cutoff.map_or(deadline, |cutoff| deadline.min(*cutoff))
    }
}
