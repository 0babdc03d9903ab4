//! All that a teardown keeps under its one lock. Nothing here runs client code.

use std::mem;
use std::sync::Arc;
use std::task::Waker;

use super::context::Cursor;
use super::crew::{Crew, Job};
use super::held::Held;
use super::layout::{Layout, Lot, Scope, spec_of};
use super::lease::Lease;
use super::ledger::Ledger;
use super::notices::{Audience, Notice, Notices};
use super::sparse::Sparse;
use super::task::Task;
use crate::engine::plan::Plan;
use crate::engine::plan::batch::Kind;
use crate::engine::plan::options::DEFAULT_RELEASE_GRACE;
use crate::engine::tokio::StallProbe;
use crate::foundation::time::Nanos;
use crate::pool::{AlarmKey, Lane, WorkerName, current_worker};
use crate::report::error::{Cause, Failure};
use crate::report::{Report, Status, TeardownError};
use crate::schedule::{Effect, ItemId, ROOT, Schedule, Track};
use crate::step::kind::StepKind;

pub(crate) struct State {
    pub(crate) schedule: Schedule,
    pub(crate) ledger: Ledger,
    /// By [`Lane`].
    pub(crate) crews: [Crew; 2],
    pub(crate) notices: Notices,
    pub(crate) held: Held,
    /// By [`Track`], those that have been pending. Kept here so that one whose waker is dropped stays
    /// alive like any stuck step, and its client is not dropped by whoever dropped the waker.
    pub(crate) tasks: [Sparse<Arc<Task>>; 2],
    /// For releases that run aside: their worker, and when their stage began.
    asides: Sparse<(Option<&'static WorkerName>, Nanos)>,
    pub(crate) has_async_steps: bool,
    pub(crate) stall: StallProbe,
    pub(crate) alarm: Option<(Nanos, AlarmKey)>,
    /// Set during an update by a worker that stays with this teardown.
    pub(crate) attended: bool,
    /// Whether `close` may return.
    pub(crate) finished: bool,
    pub(crate) wakers: Vec<Waker>,
}

/// A job that a worker has taken.
pub(crate) enum Claim {
    Track(Arc<Lot>, Cursor),
    Poll(Arc<Task>),
    Notice(Notice, Option<Lease>),
}

impl State {
    /// The plan at time zero, with its first jobs decided.
    pub(crate) fn start(plan: Plan, timeout: Nanos, audience: Audience) -> Self {
        let name = plan.0.name.clone();
        let grace = plan
            .0
            .options
            .release_grace
            .unwrap_or(DEFAULT_RELEASE_GRACE);
        let mut state = Self {
            schedule: Schedule::new(&spec_of(&plan), grace),
            ledger: Ledger::new(name.clone(), timeout),
            crews: Default::default(),
            notices: Notices::new(audience),
            held: Held::default(),
            tasks: [Sparse::new(), Sparse::new()],
            asides: Sparse::new(),
            has_async_steps: false,
            stall: StallProbe::default(),
            alarm: None,
            attended: false,
            finished: false,
            wakers: Vec::new(),
        };
        let mut layout = Layout::default();
        layout.place(&mut state, ROOT, plan, Scope::outermost(name));
        layout.place_children(&mut state);
        state.post(Notice::OpenSpan);
        state.schedule.start();
        state
    }

    #[inline]
    pub(crate) fn crew(&mut self, lane: Lane) -> &mut Crew {
        &mut self.crews[lane as usize]
    }

    pub(crate) fn final_report(&self) -> Option<Report> {
        self.ledger
            .report
            .as_ref()
            .filter(|_| self.finished)
            .cloned()
    }

    /// Acts on what the schedule has decided.
    #[inline]
    pub(crate) fn absorb(&mut self) {
        if !self.schedule.effects.is_empty() {
            self.apply_effects();
        }
        if self.held.is_due(&self.schedule, &self.notices) {
            for node in self.held.take() {
                let items = self.schedule.items(node);
                self.crew(Lane::Steps).push(Job::Mains(items));
            }
        }
        if self.ledger.report.is_none() && self.schedule.is_settled(ROOT) {
            self.ledger.close(&self.schedule);
            self.post(Notice::CloseSpan);
        }
    }

    pub(crate) fn post(&mut self, notice: Notice) {
        self.post_about(None, notice);
    }

    fn post_about(&mut self, item: Option<ItemId>, notice: Notice) {
        let watch = item.and_then(|item| self.lot(item).scope.watch.clone());
        if self
            .notices
            .push(notice, watch.as_ref(), self.schedule.now())
        {
            self.crew(Lane::Urgent).push(Job::Notice);
        }
    }

    /// The next job for a worker of the lane. A worker that is exempt from the cap takes no steps.
    #[inline]
    pub(crate) fn claim(&mut self, worker_lane: Lane) -> Option<(Lane, Claim)> {
        self.absorb();
        let (lane, job) = match self.crew(Lane::Urgent).take() {
            Some(job) => (Lane::Urgent, job),
            None if worker_lane == Lane::Steps => (Lane::Steps, self.crew(Lane::Steps).take()?),
            None => return None,
        };
        self.attended = true;
        let claim = match job {
            Job::Mains(items) => self.begin(items.start, Track::Main),
            Job::Release(item) => self.begin(item, Track::Aside),
            Job::Notice => {
                let (notice, lease) = self.notices.take()?;
                Claim::Notice(notice, lease)
            }
            Job::Poll(task) => {
                self.note_worker(task.item, task.track);
                Claim::Poll(task)
            }
        };
        Some((lane, claim))
    }

    /// Ends the cursor's stage and begins the next.
    pub(crate) fn move_to(&mut self, cursor: &mut Cursor, stage: StepKind) {
        self.leave_stage(cursor);
        self.enter_stage(cursor, stage);
    }

    #[inline]
    pub(crate) fn end(&mut self, cursor: &mut Cursor) {
        if cursor.stage != StepKind::Drop {
            self.move_to(cursor, StepKind::Drop);
        }
        self.leave_stage(cursor);
        self.schedule.end(cursor.item, cursor.track);
    }

    pub(crate) fn fail(&mut self, cursor: &mut Cursor, error: TeardownError, may_be_alive: bool) {
        let late = !self.schedule.is_on_time(cursor.item, cursor.track);
        if late {
            cursor.told_late = true;
        } else {
            self.ledger.fail(cursor.item, error.clone(), may_be_alive);
        }
        self.post_about(Some(cursor.item), Notice::Failure { error, late });
    }

    #[inline]
    fn lot(&self, item: ItemId) -> &Arc<Lot> {
        let lot = &self.ledger.lots[self.schedule.node_of(item)];
        lot.as_ref().expect("a node with items has a lot")
    }

    #[inline]
    fn begin(&mut self, item: ItemId, track: Track) -> Claim {
        let lot = Arc::clone(self.lot(item));
        let stage = match track {
            Track::Main => lot.first_stage(),
            Track::Aside => StepKind::Release,
        };
        let mut cursor = Cursor::new(item, track);
        // Its give-up was no news, so its end is none either.
        cursor.told_late =
            matches!(lot.batch.kind, Kind::Plain) && !self.schedule.is_on_time(item, track);
        self.enter_stage(&mut cursor, stage);
        self.note_worker(item, track);
        Claim::Track(lot, cursor)
    }

    #[inline]
    fn note_worker(&mut self, item: ItemId, track: Track) {
        if track == Track::Aside {
            self.asides.slot(item).get_or_insert_default().0 = current_worker();
        } else if self.schedule.is_on_time(item, track) {
            if let Some(entry) = self.ledger.entry(item) {
                entry.set_worker(current_worker());
            }
        }
    }

    #[inline]
    fn enter_stage(&mut self, cursor: &mut Cursor, stage: StepKind) {
        let now = self.schedule.now();
        cursor.time_left = self.schedule.enter(cursor.item, cursor.track, stage);
        (cursor.stage, cursor.since) = (stage, now);
        if cursor.track == Track::Aside {
            self.asides.slot(cursor.item).get_or_insert_default().1 = now;
        }
        if cursor.is_timed() && self.schedule.is_on_time(cursor.item, cursor.track) {
            if let Some(entry) = self.ledger.entry(cursor.item) {
                entry.begin(stage.step(), now);
            }
        }
    }

    #[inline]
    fn leave_stage(&mut self, cursor: &mut Cursor) {
        let now = self.schedule.now();
        if !self.schedule.is_on_time(cursor.item, cursor.track) {
            self.tell_late_end(cursor);
        } else if let Some(entry) = self.ledger.entry(cursor.item).filter(|_| cursor.is_timed()) {
            entry.end(cursor.stage.step(), now);
        }
    }

    #[cold]
    fn tell_late_end(&mut self, cursor: &mut Cursor) {
        let lot = self.lot(cursor.item);
        let took = self.schedule.now() - cursor.since;
        if cursor.stage != StepKind::Handle && !mem::replace(&mut cursor.told_late, true) {
            self.post_about(
                Some(cursor.item),
                Notice::LateEnd {
                    path: lot.path(cursor.item),
                    step: cursor.stage.step(),
                    took,
                    thread: current_worker().map(WorkerName::as_str),
                },
            );
        }
    }

    fn apply_effects(&mut self) {
        let mut effects = mem::take(&mut self.schedule.effects);
        for effect in effects.drain(..) {
            match effect {
                Effect::Start(node) => {
                    let items = self.schedule.items(node);
                    let has_steps = self.lot(items.start).batch.stages.has_steps();
                    if !has_steps {
                        self.crew(Lane::Urgent).push(Job::Mains(items));
                    } else if let Some(until) = self.notices.warnings_awaited_until() {
                        self.held.add(node, until, &self.schedule);
                    } else {
                        self.crew(Lane::Steps).push(Job::Mains(items));
                    }
                }
                Effect::Release(item) => {
                    if let Some(watch) = &self.lot(item).scope.watch {
                        watch.add(1);
                    }
                    self.crew(Lane::Urgent).push(Job::Release(item));
                }
                Effect::GiveUp {
                    item,
                    track,
                    stage,
                    interrupted,
                } => {
                    if let Some(failure) = self.describe_give_up(item, track, stage) {
                        let error = TeardownError::new(self.lot(item).path(item), failure);
                        self.ledger.interrupted |= interrupted;
                        self.ledger.fail(item, error.clone(), true);
                        self.post_about(Some(item), Notice::Failure { error, late: false });
                    }
                }
            }
        }
        self.schedule.effects = effects;
    }

    /// `None` where the give-up is no news.
    fn describe_give_up(
        &mut self,
        item: ItemId,
        track: Track,
        stage: Option<StepKind>,
    ) -> Option<Failure> {
        let node_start = self.schedule.started_at(self.schedule.node_of(item));
        let (thread, since) = match (track, self.ledger.entry(item)?) {
            (Track::Main, entry) => {
                let since = stage.and_then(|stage| entry.began_at(stage.step()));
                (entry.worker_name(), since)
            }
            (Track::Aside, _) => match self.asides.get(item) {
                Some(&(worker, since)) => (worker.map(WorkerName::as_str), Some(since)),
                None => (None, None),
            },
        };

        let lot = self.lot(item);
        let awaited = match &lot.batch.kind {
            _ if !lot.scope.reported => return None,
            Kind::Plain if stage.is_none() => return None,
            Kind::Deferred { awaited } => awaited.as_ref().and_then(|describe| describe()),
            Kind::Clients | Kind::Plain => None,
        };
        let (cause, stage) = match (awaited, stage) {
            (Some(what), _) => (Cause::new(Status::Incomplete, what), StepKind::Shutdown),
            (None, Some(stage)) => {
                let detail = if stage == StepKind::Handle {
                    "`handle` had not returned"
                } else if self.tasks[track as usize].get(item).is_some() {
                    self.stall.explanation()
                } else {
                    ""
                };
                (Cause::new(Status::Abandoned, detail), stage)
            }
            (None, None) => {
                let stage = match track {
                    Track::Main => lot.batch.stages.first_step(),
                    Track::Aside => StepKind::Release,
                };
                (Cause::new(Status::NotStarted, ""), stage)
            }
        };
        Some(Failure {
            cause,
            step: stage.step(),
            waited: self.schedule.now() - since.unwrap_or(node_start),
            thread,
        })
    }
}
