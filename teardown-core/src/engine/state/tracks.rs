//! Hands jobs to workers, and follows each track from step to step.

use std::mem;
use std::sync::Arc;

use super::State;
use super::parts::job_queue::{Chore, QueuedJob};
use super::parts::jobs::Receipt;
use super::parts::task::{Suspended, Task};
use crate::engine::cursor::Cursor;
use crate::engine::events::{Delivery, LateEnd, TeardownEvent};
use crate::engine::inspector::Hint;
use crate::engine::placed::PlacedClients;
use crate::engine::plan::body::Body;
use crate::engine::plan::description::{Kind, Maker};
use crate::engine::watch::Hold;
use crate::foundation::time::Nanos;
use crate::pool::{Lane, Request, current_worker};
use crate::report::cause::Cause;
use crate::report::{Failure, Status, Step, StuckAt, TeardownError, WaitedIn, WorkerName};
use crate::schedule::{Importance, ItemId, LOG, SinkId, Track};
use crate::step::kind::StepKind;

/// Something for a worker to do, with no lock held.
pub(crate) enum Job {
    Track(Cursor, Body),
    Poll { task: Arc<Task>, is_late: bool },
    Deliver(Box<Delivery>),
    Discard(Box<dyn Send>),
    Chore(Chore),
}

/// What is left to record when a job returns.
pub(crate) enum Done {
    Track(Cursor),
    /// The track's end has been recorded, and now its span is closed too.
    SpanClosed(ItemId, Track),
    Pending(Arc<Task>, Suspended),
    Delivered(SinkId, Importance),
    Nothing,
}

/// What a track that has ended leaves, to be dropped with no lock held.
pub(crate) type Leftover = (Cursor, Option<Body>);

impl State {
    pub(crate) fn worker_arrived(&mut self, request: Request) {
        self.jobs.worker_arrived(request);
    }

    pub(crate) fn next_job(&mut self, request: Request) -> Option<(Receipt, Job)> {
        self.act_on_decisions();
        let (receipt, job) = self.jobs.take(request)?;
        let job = match job {
            QueuedJob::Clients(placed, items) => {
                let main = self.clients.take_code(items.start, Track::Main);
                Job::Track(
                    self.begin(placed, items.start, Track::Main),
                    main.expect("it is queued once"),
                )
            }
            QueuedJob::Release(job) => Job::Track(self.begin(job.0, job.1, Track::Release), job.2),
            QueuedJob::Poll(task) => {
                self.catch_up(task.item);
                self.clock.track_came_on_worker((task.item, task.track));
                let is_late = !self.schedule.is_on_time(task.item, task.track);
                if !is_late {
                    let since = self.clients.release_track(task.item).map_or(0, |it| it.1);
                    self.note_worker(task.item, task.track, since);
                }
                Job::Poll { task, is_late }
            }
            QueuedJob::Deliver(sink) => Job::Deliver(Box::new(self.sinks.pop(sink))),
            QueuedJob::Discard(value) => Job::Discard(value),
            QueuedJob::Chore(chore) => Job::Chore(chore),
        };
        Some((receipt, job))
    }

    pub(crate) fn record(&mut self, receipt: Receipt, done: Done) -> Option<Leftover> {
        self.jobs.done(receipt);
        match done {
            Done::Track(cursor) => {
                self.clock.track_left_worker((cursor.item, cursor.track));
                return Some(self.end(cursor));
            }
            Done::SpanClosed(item, track) => {
                self.clock.track_left_worker((item, track));
                self.schedule.sink_took(LOG, Importance::Routine);
            }
            Done::Pending(task, suspended) => {
                self.clock.track_left_worker((task.item, task.track));
                self.suspend(task, suspended);
            }
            Done::Delivered(sink, importance) => {
                self.schedule.sink_took(sink, importance);
                if self.sinks.delivered(sink) {
                    self.jobs.deliver_to(sink);
                }
            }
            Done::Nothing => {}
        }
        None
    }

    /// The holds that waited for the warnings up to that number. Drop them with no lock held.
    pub(crate) fn take_holds(&mut self, through: u64) -> Vec<Hold> {
        self.sinks.take_holds(through)
    }

    /// Ends the cursor's step and begins the next.
    pub(crate) fn move_to(&mut self, cursor: &mut Cursor, step: StepKind) {
        self.hear_from(cursor);
        self.leave_step(cursor);
        self.enter_step(cursor, step);
    }

    /// The main track's `handle` has made its release possible, or never will.
    pub(crate) fn arm(&mut self, cursor: &Cursor, release: Option<Body>) {
        self.hear_from(cursor);
        if self.schedule.is_retired() {
            if let Some(release) = release {
                self.queue_release(Arc::clone(&cursor.placed), cursor.item, release);
            }
            return;
        }
        self.schedule.set_handle(cursor.item, release.is_some());
        if let Some(release) = release {
            self.clients.set_release(cursor.item, release);
        }
    }

    /// Moves on to the release if it is this track's to run, and else to the drop.
    pub(crate) fn end_steps(&mut self, cursor: &mut Cursor) -> Option<Body> {
        self.hear_from(cursor);
        if self.schedule.take_release(cursor.item) {
            self.move_to(cursor, StepKind::Release);
            return self.clients.take_code(cursor.item, Track::Release);
        }
        self.move_to(cursor, StepKind::Drop);
        None
    }

    /// Like [`Done::Track`], for a track whose span has yet to close. The end comes first, so that a slow
    /// subscriber is not mistaken for the client's `Drop`.
    pub(crate) fn end_before_span(&mut self, cursor: Cursor) -> Leftover {
        self.schedule.sink_given(LOG, Importance::Routine);
        self.jobs.note_worker_at_hand();
        self.end(cursor)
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
        self.hear_from(cursor);
        let is_late = !self.schedule.is_on_time(item, track);
        let mut detail = None;
        if cause.status.is_out_of_time() && !is_late {
            self.schedule.note_out_of_time(item);
            let stuck_at = stuck_at.or_else(|| self.inspections.stuck_at(item, track, cursor.step));
            detail = self.give_up_detail(item, stuck_at);
        }
        let failure = Failure {
            cause,
            step: cursor.step.step(),
            waited: self.now() - cursor.since,
            thread: current_worker().map(WorkerName::as_str),
            waited_in: WaitedIn::Worker,
            location: cursor.placed.location(cursor.step),
            detail,
        };
        let error = TeardownError::new(cursor.path(), failure);
        if is_late {
            cursor.skips_late_warning = true;
        } else {
            (self.entries).fail(item, &cursor.placed, error.clone(), may_be_alive);
        }
        let event = TeardownEvent::Failed {
            error: error.clone(),
            is_late,
            is_left_running: false,
        };
        self.emit(&event, Some(&cursor.placed));
        error
    }

    pub(crate) fn set_hint(&mut self, item: ItemId, track: Track, hint: Hint) {
        if !self.schedule.is_retired() {
            self.inspections.set_hint(item, track, hint);
        }
    }

    pub(crate) fn time_left(&mut self, item: ItemId) -> Nanos {
        self.catch_up(item);
        self.schedule.time_left(item)
    }

    /// After a poll that was pending.
    pub(crate) fn suspend(&mut self, task: Arc<Task>, suspended: Suspended) {
        self.catch_up(task.item);
        self.clients.keep_task(&task);
        if task.suspend(suspended, self.must_cancel(&task)) {
            self.queue_poll(task);
        } else {
            self.inspections.forget_worker(task.item, task.track);
        }
    }

    pub(crate) fn queue_poll(&mut self, task: Arc<Task>) {
        let is_graced = self
            .schedule
            .step(task.item, task.track)
            .is_some_and(StepKind::is_graced);
        let lane = match is_graced || task.track == Track::Release || self.must_cancel(&task) {
            true => Lane::Releases,
            false => Lane::Steps,
        };
        (self.jobs).push(lane, task.placed.site.owner, QueuedJob::Poll(task));
    }

    pub(super) fn must_cancel(&self, task: &Task) -> bool {
        task.placed.conditions().cancels && self.schedule.has_run_out(task.item, task.track)
    }

    fn hear_from(&mut self, cursor: &Cursor) {
        self.jobs.note_worker_at_hand();
        self.catch_up(cursor.item);
    }

    fn begin(&mut self, placed: Arc<PlacedClients>, item: ItemId, track: Track) -> Cursor {
        self.catch_up(item);
        self.clock.track_came_on_worker((item, track));
        let mut cursor = Cursor::new(placed, item, track);
        // An unannotated field that had no turn in time is simply dropped later.
        cursor.skips_late_warning = matches!(cursor.placed.description.kind, Kind::Unannotated)
            && !self.schedule.is_on_time(item, track);
        let step = cursor.step;
        self.enter_step(&mut cursor, step);
        cursor
    }

    /// Nothing more will run on the track.
    fn end(&mut self, mut cursor: Cursor) -> Leftover {
        let (item, track) = (cursor.item, cursor.track);
        self.catch_up(item);
        if self.has_made_up_for_give_up(&cursor) {
            self.entries.withdraw(item);
        } else {
            self.leave_step(&mut cursor);
        }
        // Code that has nothing to drop need not announce the drop.
        if track == Track::Main
            && cursor.step != StepKind::Drop
            && self.schedule.is_on_time(item, track)
        {
            let now = self.now();
            if let Some(entry) = self.entries.get_mut(item) {
                entry.begin(Step::Drop, now);
                entry.end(Step::Drop, now);
            }
        }
        self.clients.end_track(item, track);
        self.schedule.end(item, track);
        let unneeded_release = self.clients.take_code(item, Track::Release);
        (cursor, unneeded_release)
    }

    /// Whether code that only makes a plan has done so within the grace, after it had no turn in time or
    /// had to interrupt another teardown. The plan's entries then tell the rest.
    fn has_made_up_for_give_up(&self, cursor: &Cursor) -> bool {
        let is_join = matches!(cursor.placed.description.kind, Kind::MakesPlan(Maker::Join));
        let is_excused =
            |status| status == Status::NotStarted || (is_join && status != Status::Completed);
        cursor.has_made_plan
            && !cursor.skips_late_warning
            && self.schedule.is_awaited(cursor.item, Track::Main)
            && (self.entries.get(cursor.item)).is_some_and(|entry| is_excused(entry.status()))
    }

    fn note_worker(&mut self, item: ItemId, track: Track, since: Nanos) {
        match (track, self.entries.get_mut(item)) {
            (Track::Main, Some(entry)) => entry.set_worker(current_worker()),
            _ => self
                .clients
                .set_release_track(item, current_worker(), since),
        }
    }

    fn enter_step(&mut self, cursor: &mut Cursor, step: StepKind) {
        let (now, item, track) = (self.now(), cursor.item, cursor.track);
        cursor.time_left = self.schedule.enter(item, track, step);
        (cursor.step, cursor.since) = (step, now);
        if self.schedule.is_on_time(item, track) {
            self.note_worker(item, track, now);
            if let Some(entry) = self.entries.get_mut(item).filter(|_| cursor.is_timed()) {
                entry.begin(step.step(), now);
            }
        }
    }

    fn leave_step(&mut self, cursor: &mut Cursor) {
        let now = self.now();
        if self.schedule.is_on_time(cursor.item, cursor.track) {
            if let Some(entry) = self
                .entries
                .get_mut(cursor.item)
                .filter(|_| cursor.is_timed())
            {
                entry.end(cursor.step.step(), now);
            }
        } else if cursor.step != StepKind::Handle
            && !mem::replace(&mut cursor.skips_late_warning, true)
        {
            let end = LateEnd {
                path: cursor.path(),
                step: cursor.step.step(),
                took: now - cursor.since,
                thread: current_worker().map(WorkerName::as_str),
                was_aborted: cursor.was_aborted,
            };
            self.emit(&TeardownEvent::EndedLate(end), Some(&cursor.placed));
        }
    }
}
