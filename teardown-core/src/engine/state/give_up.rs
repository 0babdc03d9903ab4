//! Writes down a give-up, and cancels the step unless its field says to leave it.

use super::{Phase, State};
use crate::engine::events::TeardownEvent;
use crate::engine::placed::PlacedClients;
use crate::engine::plan::description::{Kind, Maker};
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
        let placed = self.started_clients(self.schedule.node_of(item));
        // An unannotated field that had no turn is still dropped later. Behind a stuck client that is
        // to be expected, so it gets an entry only if the report would otherwise pass for a success.
        let is_blameless_drop = matches!(placed.description.kind, Kind::Unannotated)
            && (step.is_none() || self.has_had_too_little_time(item, track, at));
        let will_fail = self.schedule.is_grace_over() && self.entries.has_unsettled_client();
        if is_blameless_drop && (will_fail || self.entries.has_failed_client()) {
            return;
        }
        let failure = self.describe_give_up(&placed, item, track, step, at);
        // Other owners that have kept the value until now are not worth the grace.
        if failure.cause.status == Status::Incomplete {
            self.schedule.stop_waiting_for(item);
        }
        self.report_failure(&placed, item, failure, true);
        for track in [Track::Main, Track::Release] {
            let task = self
                .clients
                .task(item, track)
                .filter(|task| self.must_cancel(task));
            if let Some(task) = task.filter(|task| task.cancel()).cloned() {
                self.queue_poll(task);
            }
        }
    }

    /// Whether a drop that is under way says nothing of its field: it began late, or the teardown was
    /// too large for the grace, and its worker may only be waiting for the lock.
    fn has_had_too_little_time(&self, item: ItemId, track: Track, at: Nanos) -> bool {
        let (_, since) = self.worker_and_start(item, track, Some(StepKind::Drop));
        let is_overrun = self.schedule.is_behind() || !matches!(self.phase, Phase::Running);
        is_overrun || at.saturating_sub(since) < self.schedule.shortest_blamed_drop()
    }

    /// Reports a failure that no step has run into by itself.
    pub(super) fn report_failure(
        &mut self,
        placed: &PlacedClients,
        item: ItemId,
        failure: Failure,
        may_be_alive: bool,
    ) {
        let is_left_running = failure.waited_in != WaitedIn::Worker
            && self.clients.task(item, Track::Main).is_some()
            && placed.description.always_has_entries()
            && placed.description.can_be_cancelled()
            && !placed.conditions().cancels;
        let error = TeardownError::new(placed.path(item), failure);
        self.entries.fail(item, placed, error.clone(), may_be_alive);
        if !self.identity.is_late_plan {
            let event = TeardownEvent::Failed {
                error,
                is_late: false,
                is_left_running,
            };
            self.emit(&event, Some(placed));
        }
    }

    fn describe_give_up(
        &self,
        placed: &PlacedClients,
        item: ItemId,
        track: Track,
        step: Option<StepKind>,
        at: Nanos,
    ) -> Failure {
        let abandoned = |detail: &str| Cause::new(Status::Abandoned, detail);
        let others = match &placed.description.kind {
            Kind::MakesPlan(Maker::Wait(describe)) => {
                describe().map(|it| Cause::new(Status::Incomplete, it))
            }
            Kind::Clone => Some(abandoned(&self.describe_wait_of_clone(item))),
            _ => None,
        };
        let cause = others.unwrap_or_else(|| match step {
            None => Cause::new(Status::NotStarted, ""),
            Some(StepKind::Handle) => abandoned("`handle` had not returned"),
            Some(_) => {
                let is_pending = self.clients.task(item, track).is_some();
                let stall = self.inspections.stalled_runtime(item, track, at);
                abandoned(stall.filter(|_| is_pending).unwrap_or_default())
            }
        });
        let kind = step.unwrap_or(placed.description.awaited_step(track));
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
        if (self.clients.task(item, track)).is_some_and(|task| !task.is_being_polled()) {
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
        let (worker, since) = match (track, self.entries.get(item)) {
            (Track::Main, Some(entry)) => (
                entry.worker(),
                step.and_then(|it| entry.began_at(it.step())),
            ),
            _ => (self.clients.release_track(item)).map_or((None, None), |it| (it.0, Some(it.1))),
        };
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
                (self.entries.field(node)).map(|(path, _)| EarlyGiveUp::Reserve(kept, path))
            }
            None => None,
        };
        (early.is_some() || stuck_at.is_some()).then(|| Box::new(GiveUpDetail { early, stuck_at }))
    }
}
