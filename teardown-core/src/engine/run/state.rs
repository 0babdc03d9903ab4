//! All that a teardown keeps under its one lock, and what follows each change to it.
//!
//! Nothing that takes a `State` runs client code, reads a clock of its own or starts a thread, so
//! the simulation drives the same code as the workers do.

use std::mem;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Instant;

use super::Run;
use super::inspection::Inspections;
use super::job_queue::{Job, JobQueue, OwnerId};
use super::layout::{Layout, spec_of};
use super::placed_batch::{PlacedBatch, Scope};
use super::report_builder::ReportBuilder;
use super::subtree::Subtree;
use super::task::Task;
use crate::engine::events::{EventQueues, Sink, TeardownEvent};
use crate::engine::plan::Plan;
use crate::engine::tokio::TokioClock;
use crate::foundation::number_map::NumberMap;
use crate::foundation::slots::Slots;
use crate::foundation::time::{Nanos, earliest};
use crate::pool::{AlarmKey, Demand, Lane, Request, pool};
use crate::report::{EntryPath, Name, Report, WorkerName};
use crate::schedule::policy::{DEFAULT_RELEASE_GRACE, FIRST_PROGRESS, PROGRESS_INTERVAL};
use crate::schedule::{ItemId, NodeId, ROOT, Schedule, SinkId, Track};

/// The owner of the jobs that a teardown does for itself. The sinks come next, and then the fields.
pub(super) const HOUSEKEEPING: OwnerId = 0;

pub(super) fn owner_of_sink(sink: SinkId) -> OwnerId {
    HOUSEKEEPING + 1 + sink
}

/// A teardown is running, then has its `report`, then `is_finished`, and then, if any step is still
/// stuck, is retired.
///
/// Invariants:
///
/// - The schedule has no effects left whenever the lock is free.
/// - `live_tracks` counts the tracks that are queued, running or asleep, given up or not.
/// - A job or a track needs nothing from the schedule or the builder once it is late.
pub(crate) struct State {
    pub(crate) schedule: Schedule,
    pub(super) builder: ReportBuilder,
    /// By [`Lane`].
    pub(super) jobs: [JobQueue; 2],
    pub(super) events: EventQueues,
    pub(super) inspections: Inspections,
    pub(super) subtrees: NumberMap<NodeId, (Arc<Subtree>, EntryPath)>,
    /// By [`Track`], those that have been pending. They are kept here so that one whose waker is
    /// dropped stays alive like any stuck step, and whoever dropped the waker drops no client.
    pub(super) tasks: [Slots<Arc<Task>>; 2],
    /// For release tracks: the worker, and when the step began.
    pub(super) release_tracks: Slots<(Option<&'static WorkerName>, Nanos)>,
    pub(super) live_tracks: usize,
    /// The nodes that were given up as a whole, and how many jobs to visit their items are open.
    pub(super) large_give_ups: Vec<NodeId>,
    pub(super) open_visits: usize,
    last_owner: OwnerId,

    pub(super) run: Weak<Run>,
    pub(super) name: Name,
    pub(super) timeout: Nanos,
    pub(super) timeout_source: Option<&'static str>,
    #[allow(clippy::type_complexity)]
    pub(super) when_finished: Vec<Box<dyn FnOnce(&Report) + Send>>,
    pub(super) has_dropped_runtime: bool,
    pub(super) started: Instant,
    /// For a plan that arrived after its place in a report was settled. Its give-ups are old news.
    pub(super) is_late_plan: bool,
    pub(super) has_async_steps: bool,
    pub(super) was_interrupted: bool,
    /// Whether dropping the builder, the sinks or the report could run a client's code.
    pub(super) holds_foreign_values: bool,

    pub(crate) report: Option<Report>,
    pub(super) total_entries: Option<usize>,
    pub(super) has_sent_finished: bool,
    /// Whether `close` may return.
    pub(crate) is_finished: bool,
    /// Whether anybody can still ask for the report.
    pub(super) has_handle: bool,
    pub(super) wakers: Vec<Waker>,

    real_now: Nanos,
    /// Before this, the latest follow-up still holds for any change that has no effects.
    followed_up_until: Nanos,
    pub(super) tokio_clock: Option<TokioClock>,
    /// The tracks that are on a worker. Kept only for tokio's clock.
    pub(super) tracks_on_workers: Vec<(ItemId, Track)>,
    pub(super) alarm: Option<(Nanos, AlarmKey)>,
    /// Set during an update by a worker that stays with this teardown: the lane that it serves.
    pub(super) worker_at_hand: Option<Lane>,
    after_unlock: Vec<Box<dyn FnOnce() + Send>>,
}

/// What a teardown is started with, beside its plan.
pub(crate) struct Setup {
    pub(crate) run: Weak<Run>,
    pub(crate) scope: Scope,
    pub(crate) timeout: Nanos,
    pub(crate) started: Instant,
    /// How much of the timeout had passed before there was a plan.
    pub(crate) already_spent: Nanos,
    pub(crate) is_late_plan: bool,
    /// The log, and then the listeners.
    pub(crate) sinks: Vec<Arc<dyn Sink>>,
    pub(crate) tokio_clock: Option<TokioClock>,
}

/// What the state asks for after a change.
pub(crate) struct FollowUp {
    /// How many workers to request, by [`Lane`] and then by share.
    workers: [[usize; 2]; 2],
    is_late: bool,
    /// Whether `close` may return, for the first time.
    pub(crate) finishes: bool,
    /// When, in real time, the state must next be brought up to date.
    pub(crate) wake_at: Option<Nanos>,
}

impl FollowUp {
    #[inline]
    pub(super) fn needs_workers(&self) -> bool {
        // Comparing the whole array would read it back wider than it was just written, which stalls.
        let [[a, b], [c, d]] = self.workers;
        a | b | c | d != 0
    }

    /// Each kind of request for workers, with how many of them to make.
    pub(crate) fn requests(&self) -> impl Iterator<Item = (Request, usize)> {
        let lanes = [Lane::Releases, Lane::Steps].into_iter();
        let kinds =
            lanes.flat_map(|lane| [(lane, Demand::FirstWorker), (lane, Demand::ExtraWorker)]);
        let counted = kinds.map(|(lane, demand)| {
            let request = Request {
                lane,
                demand,
                is_late: self.is_late,
            };
            (request, self.workers[lane as usize][demand as usize])
        });
        counted.filter(|&(_, count)| count > 0)
    }
}

impl State {
    /// The plan with its first jobs decided. Its timeout must be set.
    pub(crate) fn start(plan: Plan, setup: Setup) -> Self {
        let options = plan.options();
        let grace = options.and_then(|it| it.release_grace);
        let progress_every = options.and_then(|it| it.progress_every);
        let root = spec_of(&plan, setup.scope.on_give_up);
        let mut schedule = Schedule::new(&root, grace.unwrap_or(DEFAULT_RELEASE_GRACE));
        let events = EventQueues::new(setup.sinks.into_iter(), &mut schedule);
        if events.sinks().any(Sink::wants_progress) {
            let first = progress_every.unwrap_or(FIRST_PROGRESS);
            schedule.want_progress(first, progress_every.unwrap_or(PROGRESS_INTERVAL));
        }
        let (sinks, holds_foreign_values) =
            (events.sinks().len(), events.sinks().any(Sink::is_awaited));
        let mut state = Self {
            schedule,
            builder: ReportBuilder::default(),
            jobs: Default::default(),
            inspections: Inspections::default(),
            subtrees: NumberMap::default(),
            tasks: Default::default(),
            release_tracks: Slots::default(),
            live_tracks: 0,
            large_give_ups: Vec::new(),
            open_visits: 0,
            last_owner: owner_of_sink(sinks),
            run: setup.run,
            name: plan.name.clone(),
            timeout: setup.timeout,
            timeout_source: options.and_then(|it| it.timeout_source),
            when_finished: Vec::new(),
            has_dropped_runtime: false,
            started: setup.started,
            is_late_plan: setup.is_late_plan,
            has_async_steps: false,
            was_interrupted: false,
            holds_foreign_values,
            events,
            report: None,
            total_entries: None,
            has_sent_finished: false,
            is_finished: false,
            has_handle: true,
            wakers: Vec::new(),
            real_now: 0,
            followed_up_until: 0,
            tokio_clock: setup.tokio_clock,
            tracks_on_workers: Vec::new(),
            alarm: None,
            worker_at_hand: None,
            after_unlock: Vec::new(),
        };
        let mut layout = Layout::new(&mut state);
        layout.place(ROOT, plan, setup.scope);
        layout.finish(|state| state.schedule.start(setup.already_spent));
        state
    }

    /// Says that the teardown has started. It is apart from [`start`](Self::start) so that the
    /// time spent on the layout does not count against the sinks.
    pub(crate) fn announce(&mut self, real_now: Nanos) {
        self.move_clock(real_now);
        self.emit(&TeardownEvent::Opening, None);
        self.emit(&TeardownEvent::Started, None);
    }

    /// Brings the teardown up to the present. Call it before any other change.
    #[inline]
    pub(crate) fn advance(&mut self, real_now: Nanos) {
        self.move_clock(real_now);
        self.absorb();
    }

    /// A short cut through a collection, in place of [`advance`](Self::advance). If it returns true,
    /// the item may change its step or end, and the next may begin, with no
    /// [`follow_up`](Self::follow_up). If false, it has done nothing.
    #[inline]
    pub(crate) fn advance_within_collection(&mut self, real_now: Nanos, item: ItemId) -> bool {
        let real_now = self.real_now.max(real_now);
        let is_uneventful = real_now < self.followed_up_until && self.schedule.is_one_of_many(item);
        if is_uneventful {
            self.real_now = real_now;
            self.schedule.advance_before_next_change(real_now);
        }
        is_uneventful
    }

    #[inline]
    fn move_clock(&mut self, real_now: Nanos) {
        self.real_now = self.real_now.max(real_now);
        let now = match &mut self.tokio_clock {
            None => real_now,
            Some(clock) => clock.read(self.real_now, self.schedule.next_change()),
        };
        self.schedule.advance(now);
    }

    /// Call it after every change, with the number of workers that are waiting for the lock.
    #[inline]
    pub(crate) fn follow_up(&mut self, at_lock: usize) -> FollowUp {
        self.absorb();
        let finishes = !self.is_finished && self.schedule.may_close_return();
        if finishes {
            self.finish();
        }
        let mut holds_end_at = None;
        if self.events.has_holds() {
            holds_end_at = self.end_holds_of_stuck_log();
        }

        // A worker for steps also takes releases, and not the other way round.
        let (now, at_hand) = (self.real_now, self.worker_at_hand.take());
        let [releases, steps] = &mut self.jobs;
        let workers = [
            releases.workers_needed(now, at_lock, at_hand.is_some()),
            steps.workers_needed(now, at_lock, at_hand == Some(Lane::Steps)),
        ];
        let mut checks = earliest(releases.next_check(), steps.next_check());
        if workers[Lane::Steps as usize] != [0; 2] {
            checks = earliest(checks, steps.check_after_arrival(now));
        }
        let change = earliest(self.schedule.next_change(), holds_end_at);
        if self.tokio_clock.is_some() {
            self.drive_tokio_clock(change);
        }
        let wake_at = earliest(checks, self.real_time_of(change));
        let waits_for_more_than_time = self.tokio_clock.is_some()
            || holds_end_at.is_some()
            || self.schedule.may_have_effects();
        self.followed_up_until = wake_at.filter(|_| !waits_for_more_than_time).unwrap_or(0);
        FollowUp {
            workers,
            is_late: self.has_sent_finished,
            finishes,
            wake_at,
        }
    }

    fn finish(&mut self) {
        self.is_finished = true;
        for callback in mem::take(&mut self.when_finished) {
            let report = self.report.clone();
            self.after_unlock(move || {
                report.iter().for_each({
                    let mut callback = Some(callback);
                    move |it| callback.take().unwrap()(it)
                })
            });
        }
        if self.live_tracks > 0 || !self.large_give_ups.is_empty() || !self.events.is_idle() {
            self.schedule.want_retirement();
        }
    }

    /// Returns when the holds end if the log stays as it is.
    #[cold]
    fn end_holds_of_stuck_log(&mut self) -> Option<Nanos> {
        let until = self.schedule.warnings_awaited_until();
        if until.is_none() {
            let holds = self.events.take_holds(u64::MAX);
            self.after_unlock(|| pool().discard(holds));
        }
        until
    }

    /// When, in real time, the schedule next changes by itself.
    pub(super) fn next_deadline(&mut self) -> Option<Nanos> {
        let change = self.schedule.next_change();
        self.real_time_of(change)
    }

    #[inline]
    fn real_time_of(&self, time: Option<Nanos>) -> Option<Nanos> {
        match &self.tokio_clock {
            None => time,
            Some(clock) => time.map(|time| clock.real_time_of(time)),
        }
    }

    /// A paused clock may jump only while the teardown waits for nothing but time.
    #[cold]
    fn drive_tokio_clock(&mut self, next_change: Option<Nanos>) {
        let is_awaited = |&(item, track): &_| self.schedule.is_awaited(item, track);
        let has_jobs = |jobs: &JobQueue| jobs.has_waiting_jobs() || jobs.is_busy_for(HOUSEKEEPING);
        let is_at_work = !self.is_finished
            && (self.jobs.iter().any(has_jobs)
                || self.tracks_on_workers.iter().any(is_awaited)
                || self.schedule.is_any_sink_at_work());
        let Some(clock) = &mut self.tokio_clock else {
            return;
        };
        clock.ring_at(next_change.filter(|_| !self.is_finished), self.run.clone());
        if is_at_work {
            clock.stop();
        } else if let Some(stopper) = clock.let_run() {
            self.after_unlock(|| drop(stopper));
        }
    }

    #[inline]
    pub(super) fn jobs(&mut self, lane: Lane) -> &mut JobQueue {
        &mut self.jobs[lane as usize]
    }

    pub(super) fn has_quick_jobs(&self, lane: Lane) -> bool {
        self.jobs[lane as usize].is_quick(self.real_now)
    }

    pub(super) fn new_owner(&mut self) -> OwnerId {
        self.last_owner += 1;
        self.last_owner
    }

    /// Gives the event to the sinks. `about` is the batch of the client that a warning is about.
    pub(super) fn emit(&mut self, event: &TeardownEvent, about: Option<&PlacedBatch>) {
        let watch = about.and_then(|batch| batch.scope.watch.as_ref());
        let jobs = &mut self.jobs[Lane::Releases as usize];
        let add_job = |sink| jobs.push(owner_of_sink(sink), Job::Deliver(sink));
        self.events.push(event, watch, &mut self.schedule, add_job);
    }

    /// Runs code of the library's own once the lock is free, on whichever thread freed it.
    pub(super) fn after_unlock(&mut self, code: impl FnOnce() + Send + 'static) {
        self.after_unlock.push(Box::new(code));
    }

    #[inline]
    pub(super) fn take_after_unlock(&mut self) -> Option<Vec<Box<dyn FnOnce() + Send>>> {
        (!self.after_unlock.is_empty()).then(|| mem::take(&mut self.after_unlock))
    }
}
