//! Writes down a give-up, and cancels the step if its field asks for that.

use super::placed_batch::PlacedBatch;
use super::state::State;
use crate::engine::events::TeardownEvent;
use crate::engine::plan::batch::BatchKind;
use crate::foundation::time::Nanos;
use crate::report::cause::Cause;
use crate::report::{
    EarlyGiveUp, Failure, GiveUpDetail, Status, StuckAt, TeardownError, WaitedIn, WorkerName,
};
use crate::schedule::{ItemId, Limit, Track};
use crate::step::kind::StepKind;

impl State {
    /// `step` is `None` if the track had not begun.
    pub(super) fn give_up(
        &mut self,
        item: ItemId,
        track: Track,
        step: Option<StepKind>,
        at: Nanos,
    ) {
        let (node, placed) = (self.schedule.node_of(item), self.batch_of(item));
        // An unannotated field that had no turn is still dropped, and nobody asked for more.
        if matches!(placed.batch.kind, BatchKind::Unannotated) && step.is_none() {
            return;
        }
        let failure = self.describe_give_up(&placed, item, track, step, at);
        let error = TeardownError::new(placed.path(item), failure);
        self.was_interrupted |= self.schedule.is_interrupted(node);
        self.builder.fail(node, item, error.clone(), true);
        if !self.is_late_plan {
            let is_left_running = matches!(placed.batch.kind, BatchKind::Clients)
                && self.tasks[track as usize].get(item).is_some()
                && !placed.cancels();
            let event = TeardownEvent::Failed {
                error,
                is_late: false,
                is_left_running,
            };
            self.emit(&event, Some(&placed));
        }
        if placed.cancels() {
            for track in [Track::Main, Track::Release] {
                let task = self.tasks[track as usize].get(item);
                if let Some(task) = task
                    .filter(|_| self.schedule.has_run_out(item, track))
                    .cloned()
                {
                    task.cancel(self);
                }
            }
        }
    }

    fn describe_give_up(
        &self,
        placed: &PlacedBatch,
        item: ItemId,
        track: Track,
        step: Option<StepKind>,
        at: Nanos,
    ) -> Failure {
        let loans = match &placed.batch.kind {
            BatchKind::AwaitsLoans(describe) => describe(),
            _ => None,
        };
        let (cause, kind) = match (loans, step) {
            (Some(loans), _) => (Cause::new(Status::Incomplete, loans), StepKind::Shutdown),
            (None, Some(kind @ StepKind::Handle)) => (
                Cause::new(Status::Abandoned, "`handle` had not returned"),
                kind,
            ),
            (None, Some(kind)) => {
                let is_pending = self.tasks[track as usize].get(item).is_some();
                let stall = self
                    .inspections
                    .stalled_runtime(item, track, at)
                    .filter(|_| is_pending);
                (
                    Cause::new(Status::Abandoned, stall.unwrap_or_default()),
                    kind,
                )
            }
            (None, None) => (
                Cause::new(Status::NotStarted, ""),
                first_step(placed, track),
            ),
        };
        let (worker, since) = self.worker_and_start(item, track, step);
        let stuck_at = step.and_then(|step| self.inspections.stuck_at(item, track, step));
        Failure {
            cause,
            step: kind.step(),
            waited: at.saturating_sub(since),
            thread: worker.map(WorkerName::as_str),
            waited_in: self.waited_in(item, track, kind),
            location: placed.location(kind),
            detail: self.give_up_detail(item, stuck_at),
        }
    }

    fn waited_in(&self, item: ItemId, track: Track, step: StepKind) -> WaitedIn {
        let task = self.tasks[track as usize].get(item);
        if task.is_some_and(|task| !task.is_being_polled()) {
            WaitedIn::Await
        } else if self.inspections.hint(item, track, step).is_some() {
            WaitedIn::Client
        } else {
            WaitedIn::Worker
        }
    }

    /// The track's last worker, and when its step began, or else when its node did.
    pub(super) fn worker_and_start(
        &self,
        item: ItemId,
        track: Track,
        step: Option<StepKind>,
    ) -> (Option<&'static WorkerName>, Nanos) {
        let known = match track {
            Track::Main => self.builder.entry(item).map(|entry| {
                (
                    entry.worker(),
                    step.and_then(|step| entry.began_at(step.step())),
                )
            }),
            Track::Release => self
                .release_tracks
                .get(item)
                .map(|&(worker, since)| (worker, Some(since))),
        };
        let (worker, since) = known.unwrap_or_default();
        (
            worker,
            since.unwrap_or(self.schedule.started_at(self.schedule.node_of(item))),
        )
    }

    pub(super) fn give_up_detail(
        &self,
        item: ItemId,
        stuck_at: Option<StuckAt>,
    ) -> Option<Box<GiveUpDetail>> {
        let early = match self.schedule.limit(self.schedule.node_of(item)) {
            Some(Limit::Timeout(timeout)) => Some(EarlyGiveUp::Timeout(timeout)),
            Some(Limit::Reserve(kept, node)) => {
                (self.builder.field(node)).map(|(path, _)| EarlyGiveUp::Reserve(kept, path.clone()))
            }
            None => None,
        };
        (early.is_some() || stuck_at.is_some()).then(|| Box::new(GiveUpDetail { early, stuck_at }))
    }
}

/// The step that a track which has not begun is said to be waiting for.
pub(super) fn first_step(placed: &PlacedBatch, track: Track) -> StepKind {
    match track {
        Track::Main => placed.batch.steps.first_step(),
        Track::Release => StepKind::Release,
    }
}
