//! A part of one teardown that other fields and other teardowns can join.

use std::sync::Weak;
use std::time::Instant;

use super::Run;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;
use crate::report::Report;
use crate::schedule::NodeId;

pub(crate) struct Subtree {
    state: Mutex<State>,
    settled: Notifier,
}

/// Invariant: an interruption is either passed on to `place`, or is seen by whoever sets that.
#[derive(Default)]
struct State {
    place: Option<(Weak<Run>, NodeId)>,
    is_interrupted: bool,
    /// Its entries as if it were outermost, and when the clock for their times started.
    result: Option<(Report, Instant)>,
}

impl Subtree {
    pub(crate) fn new() -> Self {
        Self {
            state: Mutex::default(),
            settled: Notifier::new(),
        }
    }

    /// Waits until every entry in it has ended or been given up.
    pub(crate) async fn result(&self) -> (Report, Instant) {
        self.settled
            .wait_async(|| self.state.lock().result.clone())
            .await
    }

    pub(crate) fn interrupt(&self) {
        let mut state = self.state.lock();
        state.is_interrupted = true;
        let place = state.place.clone();
        drop(state);
        if let Some((run, node)) = place.and_then(|(run, node)| Some((run.upgrade()?, node))) {
            run.interrupt_node(node);
        }
    }

    /// Returns whether it has been interrupted already.
    pub(super) fn place(&self, run: Weak<Run>, node: NodeId) -> bool {
        let mut state = self.state.lock();
        state.place = Some((run, node));
        state.is_interrupted
    }

    /// Call it with no lock held.
    pub(super) fn settle(&self, report: Report, started: Instant) {
        let mut state = self.state.lock();
        (state.place, state.result) = (None, Some((report, started)));
        drop(state);
        self.settled.notify();
    }
}
