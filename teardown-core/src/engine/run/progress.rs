//! A snapshot of a teardown.

use std::sync::Arc;

use super::Run;
use super::give_up::first_step;
use super::placed_batch::PlacedBatch;
use super::report_builder::declaration_order;
use super::state::State;
use crate::report::{Progress, Running};
use crate::schedule::{ItemId, NodeId, Track};

impl Run {
    pub(crate) fn progress(self: &Arc<Self>) -> Progress {
        let (times, counts, running) = self.update(|state| {
            state.absorb();
            let now = state.schedule.settled_at().unwrap_or(state.schedule.now());
            let times = (now, state.schedule.deadline().saturating_sub(now));
            match state.total_entries {
                Some(total) => (times, (total, total), Vec::new()),
                None => (times, state.count_entries(), state.running()),
            }
        });
        Progress::new(times, counts, running)
    }
}

impl State {
    /// The track that the teardown is waiting for, of an item whose node has begun.
    pub(super) fn awaited_track(&self, item: ItemId) -> Option<Track> {
        let mut tracks = [Track::Release, Track::Main].into_iter();
        tracks.find(|&track| self.schedule.is_awaited(item, track))
    }

    /// How many have ended, and how many there are.
    fn count_entries(&self) -> (usize, usize) {
        let (mut ended, mut total) = (0, 0);
        for (node, placed) in self.builder.batches() {
            let open = self.schedule.open_items(node);
            if open == 0 || placed.batch.kind.always_has_entries() {
                let shown = self.builder.entries_of(node, &self.schedule).len();
                ended += shown.saturating_sub(open);
                total += shown;
            } else if placed.batch.kind.makes_a_plan() {
                // It counts as one until its plan says how many it has.
                total += usize::from(self.schedule.children(node).next().is_none());
            }
        }
        (ended, total)
    }

    fn running(&self) -> Vec<Running> {
        let mut running = Vec::new();
        for node in (0..self.schedule.node_count()).filter(|&node| self.schedule.has_started(node))
        {
            if self.schedule.is_delayed(node) {
                running.extend(self.delayed(node));
            } else if let Some(placed) = self
                .builder
                .batch(node)
                .filter(|_| self.schedule.open_items(node) > 0)
            {
                running.extend(
                    placed
                        .items()
                        .filter_map(|item| self.running_item(placed, item)),
                );
            }
        }
        running
    }

    fn running_item(&self, placed: &PlacedBatch, item: ItemId) -> Option<Running> {
        let track = self.awaited_track(item)?;
        let step = self.schedule.step(item, track);
        let kind = step.unwrap_or(first_step(placed, track));
        let stuck_at = self.inspections.stuck_at(item, track, kind);
        Some(Running {
            path: placed.path(item),
            step: kind.step(),
            waited: self.schedule.now() - self.worker_and_start(item, track, step).1,
            location: placed.location(kind),
            is_delayed: false,
            stuck_at: stuck_at.filter(|it| it.description().is_some()),
        })
    }

    /// A delay is once for the field, and stands for the first step in it.
    fn delayed(&self, node: NodeId) -> Option<Running> {
        let (path, location) = self.builder.field(node)?.clone();
        let first =
            declaration_order(node, &self.schedule).find_map(|node| self.builder.batch(node))?;
        Some(Running {
            path,
            step: first_step(first, Track::Main).step(),
            waited: self.schedule.now() - self.schedule.started_at(node),
            location,
            is_delayed: true,
            stuck_at: None,
        })
    }
}
