//! A track, and the step that it is in.

use std::sync::Arc;

use super::placed::PlacedClients;
use crate::foundation::time::Nanos;
use crate::report::EntryPath;
use crate::schedule::{ItemId, Track};
use crate::step::kind::StepKind;

/// The worker that runs the track owns it, and shows it to the teardown with each change.
pub(crate) struct Cursor {
    pub(crate) placed: Arc<PlacedClients>,
    pub(crate) item: ItemId,
    pub(crate) track: Track,
    pub(crate) step: StepKind,
    pub(super) since: Nanos,
    /// What the step had when it began.
    pub(crate) time_left: Nanos,
    /// Whether a late end would tell nothing new: one was logged, or the step was cancelled.
    pub(super) skips_late_warning: bool,
    /// Whether its wait is ending because the task that it waited for was aborted.
    pub(super) was_aborted: bool,
    /// Whether it has made the whole plan that runs in its place.
    pub(super) has_made_plan: bool,
}

impl Cursor {
    pub(super) fn new(placed: Arc<PlacedClients>, item: ItemId, track: Track) -> Self {
        Self {
            step: placed.description.first_step(track),
            placed,
            item,
            track,
            since: 0,
            time_left: 0,
            skips_late_warning: false,
            was_aborted: false,
            has_made_plan: false,
        }
    }

    pub(crate) fn path(&self) -> EntryPath {
        self.placed.path(self.item)
    }

    /// Whether the step's times go in the entry. What a release track drops is seldom the client.
    pub(super) fn is_timed(&self) -> bool {
        !matches!(
            (self.step, self.track),
            (StepKind::Handle, _) | (StepKind::Drop, Track::Release)
        )
    }
}
