//! Hands jobs to workers, and follows each track from step to step.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::job_queue::{Job, OwnerId};
use super::placed_batch::PlacedBatch;
use super::state::{State, owner_of_sink};
use super::task::Task;
use crate::engine::events::{Delivery, LateEnd, TeardownEvent};
use crate::engine::plan::batch::BatchKind;
use crate::foundation::time::Nanos;
use crate::pool::{Lane, Request, current_worker};
use crate::report::cause::Cause;
use crate::report::{Failure, Step, StuckAt, TeardownError, WaitedIn, WorkerName};
use crate::schedule::{Importance, ItemId, SinkId, Track};
use crate::step::kind::StepKind;

/// A track, and the step that it is in.
pub(crate) struct Cursor {
    pub(crate) placed: Arc<PlacedBatch>,
    pub(crate) item: ItemId,
    pub(crate) track: Track,
    pub(crate) step: StepKind,
    since: Nanos,
    /// What the step had when it began.
    pub(crate) time_left: Nanos,
    /// Whether a late end would tell nothing new: one was logged, or the step was cancelled.
    pub(super) skips_late_warning: bool,
    pub(super) was_aborted: bool,
}

impl Cursor {
    /// Whether the step's times go in the entry. What a release track drops is seldom the client.
    #[inline]
    fn is_timed(&self) -> bool {
        !matches!(
            (self.step, self.track),
            (StepKind::Handle, _) | (StepKind::Drop, Track::Release)
        )
    }
}

/// A job that a worker has taken.
pub(crate) enum Claim {
    Track(Cursor),
    /// With whether its track is given up.
    Poll(Arc<Task>, bool),
    Deliver(Box<Delivery>),
    Visit(Range<ItemId>),
    Inspect {
        shows_progress: bool,
    },
    Retire,
}

/// What to give back to [`State::job_done`].
#[derive(Clone, Copy)]
pub(crate) struct Receipt {
    lane: Lane,
    pub(super) request: Request,
    owner: OwnerId,
    track: Option<(ItemId, Track)>,
    /// Whether [`State::claim_next_item`] is worth a try.
    pub(crate) may_have_next_item: bool,
}

impl State {
    /// The next job for a worker that came for the request. Only one that came for steps takes
    /// steps, which keeps them under their cap.
    #[inline]
    pub(crate) fn claim(&mut self, request: Request) -> Option<(Receipt, Claim)> {
        self.absorb();
        let (lane, (owner, job)) = match self.jobs(Lane::Releases).take(request.demand) {
            Some(taken) => (Lane::Releases, taken),
            None if request.lane == Lane::Steps => {
                (Lane::Steps, self.jobs(Lane::Steps).take(request.demand)?)
            }
            None => return None,
        };
        self.worker_at_hand = Some(request.lane);
        let may_have_next_item = matches!(job, Job::Clients(..))
            && self.jobs(lane).has_only_jobs_of(owner)
            && self.tokio_clock.is_none();
        let claim = match job {
            Job::Clients(placed, items) => self.begin(placed, items.start, Track::Main),
            Job::Release(placed, item) => self.begin(placed, item, Track::Release),
            Job::Poll(task) => {
                self.catch_up(task.item);
                self.note_worker(task.item, task.track);
                let is_late = !self.schedule.is_on_time(task.item, task.track);
                Claim::Poll(task, is_late)
            }
            Job::Deliver(sink) => Claim::Deliver(Box::new(self.events.pop(sink))),
            Job::Visit(items) => Claim::Visit(items),
            Job::Inspect { shows_progress } => Claim::Inspect { shows_progress },
            Job::Retire => Claim::Retire,
        };
        let track = match &claim {
            _ if self.tokio_clock.is_none() => None,
            Claim::Track(cursor) => Some((cursor.item, cursor.track)),
            Claim::Poll(task, _) => Some((task.item, task.track)),
            _ => None,
        };
        self.tracks_on_workers.extend(track);
        let receipt = Receipt {
            lane,
            request,
            owner,
            track,
            may_have_next_item,
        };
        Some((receipt, claim))
    }

    /// The item that the worker's next claim would give, if that is of the same batch. It then goes
    /// under the same receipt, and must be [begun](Self::begin_track).
    #[inline]
    pub(crate) fn claim_next_item(&mut self, receipt: Receipt, cursor: &Cursor) -> Option<ItemId> {
        if receipt.lane == Lane::Steps && self.jobs(Lane::Releases).has_waiting_jobs() {
            return None;
        }
        let jobs = self.jobs(receipt.lane);
        jobs.take_next_item(receipt.request.demand, &cursor.placed)
    }

    pub(crate) fn worker_arrived(&mut self, request: Request) {
        self.jobs(request.lane).worker_arrived(request.demand);
    }

    #[inline]
    pub(crate) fn job_done(&mut self, receipt: Receipt) {
        self.jobs(receipt.lane).job_done(receipt.owner);
        if let Some(track) = receipt.track {
            self.tracks_on_workers.retain(|other| *other != track);
        }
    }

    pub(crate) fn delivered(&mut self, sink: SinkId, importance: Importance) {
        self.schedule.sink_took(sink, importance);
        if self.events.delivered(sink) {
            self.jobs(Lane::Releases)
                .push(owner_of_sink(sink), Job::Deliver(sink));
        }
    }

    /// Ends the cursor's step and begins the next.
    pub(crate) fn move_to(&mut self, cursor: &mut Cursor, step: StepKind) {
        self.catch_up(cursor.item);
        self.leave_step(cursor);
        self.enter_step(cursor, step);
    }

    /// The main track's `handle` has given a value, or never will.
    pub(crate) fn set_handle(&mut self, cursor: &Cursor, has_handle: bool) {
        self.catch_up(cursor.item);
        if !self.schedule.is_retired() {
            self.schedule.set_handle(cursor.item, has_handle);
        } else if has_handle {
            self.queue_release(Arc::clone(&cursor.placed), cursor.item);
        }
    }

    /// Moves on to the release if it is this track's to run, and else to the drop.
    #[inline]
    pub(crate) fn end_steps(&mut self, cursor: &mut Cursor) {
        self.catch_up(cursor.item);
        let next = match self.schedule.take_release(cursor.item) {
            true => StepKind::Release,
            false => StepKind::Drop,
        };
        self.move_to(cursor, next);
    }

    /// Nothing more will run on the track.
    #[inline]
    pub(crate) fn end(&mut self, cursor: &mut Cursor) {
        self.catch_up(cursor.item);
        let now = self.schedule.now();
        if !self.schedule.is_on_time(cursor.item, cursor.track) {
            self.warn_of_late_end(cursor);
        } else if let Some(entry) = self.builder.entry_mut(cursor.item) {
            if cursor.is_timed() {
                entry.end(cursor.step.step(), now);
            }
            // A client whose drop runs no code has not announced it.
            if cursor.track == Track::Main && cursor.step != StepKind::Drop {
                entry.begin(Step::Drop, now);
                entry.end(Step::Drop, now);
            }
        }
        self.tasks[cursor.track as usize].remove(cursor.item);
        self.live_tracks -= 1;
        self.schedule.end(cursor.item, cursor.track);
    }

    /// Records that the cursor's step went wrong. The caller must not drop the error under the lock.
    pub(crate) fn fail(
        &mut self,
        cursor: &mut Cursor,
        cause: Cause,
        may_be_alive: bool,
        stuck_at: Option<StuckAt>,
    ) -> TeardownError {
        let (item, track) = (cursor.item, cursor.track);
        self.catch_up(item);
        let is_late = !self.schedule.is_on_time(item, track);
        let mut detail = None;
        if cause.status.is_out_of_time() && !is_late {
            self.schedule.mark_out_of_time(item);
            let stuck_at = stuck_at.or_else(|| self.inspections.stuck_at(item, track, cursor.step));
            detail = self.give_up_detail(item, stuck_at);
        }
        self.holds_foreign_values |= cause.source.is_some();
        let failure = Failure {
            cause,
            step: cursor.step.step(),
            waited: self.schedule.now() - cursor.since,
            thread: current_worker().map(WorkerName::as_str),
            waited_in: WaitedIn::Worker,
            location: cursor.placed.location(cursor.step),
            detail,
        };
        let error = TeardownError::new(cursor.placed.path(item), failure);
        if is_late {
            cursor.skips_late_warning = true;
        } else {
            self.builder.fail(
                self.schedule.node_of(item),
                item,
                error.clone(),
                may_be_alive,
            );
        }
        let event = TeardownEvent::Failed {
            error: error.clone(),
            is_late,
            is_left_running: false,
        };
        self.emit(&event, Some(&cursor.placed));
        error
    }

    #[inline]
    fn begin(&mut self, placed: Arc<PlacedBatch>, item: ItemId, track: Track) -> Claim {
        let mut cursor = Cursor {
            placed,
            item,
            track,
            step: StepKind::Drop,
            since: 0,
            time_left: 0,
            skips_late_warning: false,
            was_aborted: false,
        };
        self.begin_track(&mut cursor);
        Claim::Track(cursor)
    }

    #[inline]
    pub(crate) fn begin_track(&mut self, cursor: &mut Cursor) {
        self.catch_up(cursor.item);
        let batch = &cursor.placed.batch;
        let step = match cursor.track {
            Track::Main => batch.first_step(),
            Track::Release => StepKind::Release,
        };
        // No give-up was reported for an unannotated field that had no turn in time.
        cursor.skips_late_warning = matches!(batch.kind, BatchKind::Unannotated)
            && !self.schedule.is_on_time(cursor.item, cursor.track);
        cursor.was_aborted = false;
        self.enter_step(cursor, step);
    }

    #[inline]
    fn note_worker(&mut self, item: ItemId, track: Track) {
        if !self.schedule.is_on_time(item, track) {
            return;
        }
        if track == Track::Release {
            let since = self.release_tracks.get(item).map_or(0, |known| known.1);
            self.note_release_track(item, since);
        } else if let Some(entry) = self.builder.entry_mut(item) {
            entry.set_worker(current_worker());
        }
    }

    #[cold]
    fn note_release_track(&mut self, item: ItemId, since: Nanos) {
        self.release_tracks.insert(item, (current_worker(), since));
    }

    #[inline]
    fn enter_step(&mut self, cursor: &mut Cursor, step: StepKind) {
        let (now, item, track) = (self.schedule.now(), cursor.item, cursor.track);
        cursor.time_left = self.schedule.enter(item, track, step);
        (cursor.step, cursor.since) = (step, now);
        if !self.schedule.is_on_time(item, track) {
            return;
        }
        if track == Track::Release {
            self.note_release_track(item, now);
        }
        if let Some(entry) = self.builder.entry_mut(item) {
            if track == Track::Main {
                entry.set_worker(current_worker());
            }
            if cursor.is_timed() {
                entry.begin(step.step(), now);
            }
        }
    }

    #[inline]
    fn leave_step(&mut self, cursor: &mut Cursor) {
        if !self.schedule.is_on_time(cursor.item, cursor.track) {
            self.warn_of_late_end(cursor);
        } else if let Some(entry) = self
            .builder
            .entry_mut(cursor.item)
            .filter(|_| cursor.is_timed())
        {
            entry.end(cursor.step.step(), self.schedule.now());
        }
    }

    #[cold]
    fn warn_of_late_end(&mut self, cursor: &mut Cursor) {
        if cursor.step != StepKind::Handle && !mem::replace(&mut cursor.skips_late_warning, true) {
            let end = LateEnd {
                path: cursor.placed.path(cursor.item),
                step: cursor.step.step(),
                took: self.schedule.now() - cursor.since,
                thread: current_worker().map(WorkerName::as_str),
                was_aborted: cursor.was_aborted,
            };
            self.emit(&TeardownEvent::EndedLate(end), Some(&cursor.placed));
        }
    }
}
