//! Started nodes whose steps wait for earlier warnings. One of them may be the logger, which would
//! lose a warning that came after its flush.

use super::notices::Notices;
use crate::foundation::time::Nanos;
use crate::schedule::{NodeId, Schedule};

/// They all go on together, as soon as one of them must.
#[derive(Default)]
pub(crate) struct Held {
    nodes: Vec<NodeId>,
    until: Option<Nanos>,
}

impl Held {
    /// The node waits no later than `until`, and for no more than a tenth of its time.
    pub(crate) fn add(&mut self, node: NodeId, until: Nanos, schedule: &Schedule) {
        let until = until.min(schedule.now() + schedule.time_left(node) / 10);
        self.until = Some(self.until.map_or(until, |earlier| earlier.min(until)));
        self.nodes.push(node);
    }

    #[inline]
    pub(crate) fn until(&self) -> Option<Nanos> {
        self.until
    }

    #[inline]
    pub(crate) fn is_due(&self, schedule: &Schedule, notices: &Notices) -> bool {
        self.until.is_some_and(|until| {
            let was_interrupted = schedule.time_left(self.nodes[0]) == 0;
            schedule.now() >= until || was_interrupted || notices.warnings_awaited_until().is_none()
        })
    }

    pub(crate) fn take(&mut self) -> Vec<NodeId> {
        std::mem::take(self).nodes
    }
}
