//! How a teardown starts, what comes before and after each change to it, and how it ends.

use std::mem;
use std::sync::Arc;

use super::parts::clock::Clock;
use super::parts::job_queue::Chore;
use super::parts::jobs::Jobs;
use super::parts::scopes::Settings;
use super::parts::task::Task;
use super::{Identity, Phase, State};
use crate::engine::events::{Sink, Sinks, TeardownEvent};
use crate::engine::placed::{PlacedClients, Site};
use crate::engine::plan::{Options, Plan};
use crate::engine::tokio::{Runtime, RuntimeProbe, TokioClock};
use crate::foundation::time::{Nanos, earliest};
use crate::pool::Request;
use crate::report::{Name, Report, Summary};
use crate::schedule::policy::{
    DEFAULT_RELEASE_GRACE, FIRST_PROGRESS, PROGRESS_INTERVAL, WORK_AT_ONCE,
};
use crate::schedule::{NodeId, ROOT, Schedule};

/// What a teardown is started with, beside its plan.
pub(crate) struct Setup {
    pub(crate) identity: Identity,
    pub(crate) site: Site,
    pub(crate) runtime: Runtime,
    /// How much of the timeout had passed before there was a plan.
    pub(crate) already_spent: Nanos,
    /// The log, and then the listeners.
    pub(crate) sinks: Vec<Arc<dyn Sink>>,
    pub(crate) tokio_clock: Option<TokioClock>,
}

/// What the state asks for after a change.
pub(crate) struct FollowUp {
    /// Requests for workers, with how many of each to make.
    pub(crate) requests: Vec<(Request, usize)>,
    /// When, in real time, the state must next be brought up to date.
    pub(crate) wake_at: Option<Nanos>,
    /// Set once, when `close` may return.
    pub(crate) report: Option<Report>,
    pub(crate) after_unlock: Vec<Box<dyn FnOnce() + Send>>,
}

impl State {
    /// Lays the plan out, whose shared values must have been planned, and decides its first jobs.
    pub(crate) fn start(plan: Plan, setup: Setup) -> Self {
        let unset = Options::new();
        let options = plan.options().unwrap_or(&unset);
        let (grace, starts_interrupted) = (options.release_grace, options.starts_interrupted);
        let grace = grace.unwrap_or(DEFAULT_RELEASE_GRACE);
        let mut schedule = Schedule::new(setup.identity.timeout, grace, options.skips_delays);
        let sinks = Sinks::new(setup.sinks.into_iter(), &mut schedule);
        if sinks.iter().any(Sink::wants_progress) {
            let every = options.progress_every;
            schedule.want_progress(
                every.unwrap_or(FIRST_PROGRESS),
                every.unwrap_or(PROGRESS_INTERVAL),
            );
        }
        let jobs = Jobs::new(sinks.iter().len());
        let mut state = Self {
            identity: setup.identity,
            phase: Phase::Running,
            clock: Clock::new(setup.tokio_clock),
            layouts: Default::default(),
            schedule,
            scopes: Default::default(),
            shared_values: Default::default(),
            clients: Default::default(),
            jobs,
            entries: Default::default(),
            inspections: Default::default(),
            sinks,
            after_unlock: Vec::new(),
        };
        let runtime = Some(setup.runtime);
        state.scopes.add(
            None,
            Settings {
                runtime,
                ..Settings::default()
            },
        );
        state.layouts.push(plan, setup.site, None);
        state.lay_out(&mut { usize::MAX });
        state
            .schedule
            .start(setup.already_spent, starts_interrupted);
        state
    }

    /// Says that the teardown has started, and starts all that waits for nothing. It is apart from
    /// [`start`](Self::start) so that the time spent on the layout does not count against the sinks.
    pub(crate) fn announce(&mut self, real_now: Nanos) {
        self.clock.advance(real_now, &mut self.schedule);
        self.emit(&TeardownEvent::Opening, None);
        self.emit(&TeardownEvent::Started, None);
        while self.schedule.is_behind() {
            self.schedule.advance(0);
            self.work_off_backlog();
        }
    }

    /// Brings the teardown up to the present. Call it before any other change.
    pub(crate) fn advance(&mut self, real_now: Nanos) {
        self.clock.advance(real_now, &mut self.schedule);
        self.act_on_decisions();
    }

    /// Call it after every change.
    pub(crate) fn follow_up(&mut self) -> FollowUp {
        self.act_on_decisions();
        let report = self.finish_if_due();
        if self.is_behind() {
            self.jobs.add_chore(Chore::CatchUp);
        }
        let holds_end_at = self.end_holds_of_stuck_log();
        let change = earliest(self.schedule.next_change(), holds_end_at);

        let is_settled = !matches!(self.phase, Phase::Running);
        let (requests, check) = self.jobs.workers_needed(self.clock.real_now(), is_settled);
        let awaited = change.filter(|_| !self.is_finished());
        let has_jobs = || self.jobs.are_at_work();
        (self.after_unlock).extend(self.clock.drive_tokio(awaited, &self.schedule, has_jobs));
        FollowUp {
            requests,
            wake_at: earliest(check, change.map(|time| self.clock.real_time_of(time))),
            report,
            after_unlock: mem::take(&mut self.after_unlock),
        }
    }

    /// Whether there is more to do than one update has room for.
    pub(crate) fn is_behind(&self) -> bool {
        self.schedule.is_behind() || !self.layouts.is_empty() || self.shared_values.has_unrecorded()
    }

    /// Returns whether some is left.
    pub(crate) fn work_off_backlog(&mut self) -> bool {
        self.schedule.work_off_backlog();
        self.act_on_decisions();
        self.is_behind()
    }

    pub(crate) fn interrupt(&mut self, node: NodeId) {
        self.schedule.interrupt(node);
    }

    /// Gives the event to the sinks. `about` has the client that a warning is about.
    pub(crate) fn emit(&mut self, event: &TeardownEvent, about: Option<&PlacedClients>) {
        let watch = about.and_then(|placed| placed.site.watch.as_ref());
        let add_job = |sink| self.jobs.deliver_to(sink);
        self.sinks.push(event, watch, &mut self.schedule, add_job);
    }

    pub(crate) fn name(&self) -> Name {
        self.identity.name.clone()
    }

    pub(crate) fn now(&self) -> Nanos {
        self.schedule.now()
    }

    /// When, in real time, the schedule next changes by itself.
    pub(crate) fn next_deadline(&mut self) -> Option<Nanos> {
        Some(self.clock.real_time_of(self.schedule.next_change()?))
    }

    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Finished(_) | Phase::Retired)
    }

    /// Whether a step has outlasted `close`.
    pub(crate) fn has_late_steps(&self) -> bool {
        self.is_finished() && self.clients.has_live_tracks()
    }

    pub(crate) fn has_async_steps(&self) -> bool {
        self.clients.has_async_steps()
    }

    pub(crate) fn set_probe_of_caller(&mut self, probe: RuntimeProbe) {
        self.inspections.set_probe_of_caller(probe);
    }

    /// Cuts the teardown down to what its stuck steps need. It must not be behind. Returns what is to be
    /// dropped with no lock held, and the tasks that are left.
    pub(crate) fn retire(&mut self) -> (impl Send + use<>, Vec<Arc<Task>>) {
        let (lists, tasks) = self.clients.retire(&self.schedule);
        self.schedule.retire();
        self.jobs.retire();
        self.sinks.shrink();
        let phase = mem::replace(&mut self.phase, Phase::Retired);
        let parts = (
            mem::take(&mut self.scopes),
            mem::take(&mut self.shared_values),
        );
        (
            (lists, phase, parts, mem::take(&mut self.inspections)),
            tasks,
        )
    }

    /// For a teardown that is being dropped: the parts whose drop could run a client's code, if any.
    pub(crate) fn take_client_values(&mut self) -> Option<impl Send + use<>> {
        let has_any = self.entries.has_client_errors()
            || self.clients.has_watch()
            || self.sinks.iter().any(Sink::is_awaited);
        has_any.then(|| {
            let phase = mem::replace(&mut self.phase, Phase::Retired);
            (
                phase,
                mem::take(&mut self.clients),
                mem::take(&mut self.sinks),
            )
        })
    }

    /// Carries out what the schedule has decided, and a portion of the layouts and recordings that
    /// follow from it.
    pub(super) fn act_on_decisions(&mut self) {
        let mut work_left = WORK_AT_ONCE;
        self.apply_effects();
        while self.lay_out(&mut work_left) || self.record_value(&mut work_left) {
            self.apply_effects();
        }
        if let Phase::Running = self.phase {
            self.schedule.cut_off_backlog();
            if let Some(elapsed) = self.schedule.settled_at() {
                self.settle(elapsed);
            }
        }
        if let (Phase::Settled(report) | Phase::Finished(report), false) =
            (&self.phase, self.schedule.has_emitted_all())
        {
            if self.schedule.is_settled(ROOT) && !self.is_behind() {
                report.set_entries(self.entries.take());
                self.schedule.note_all_emitted();
                self.emit(&TeardownEvent::Finished(report.clone()), None);
            }
        }
    }

    /// Makes the report from counts alone, so that its size does not make `close` late.
    fn settle(&mut self, elapsed: Nanos) {
        let is_clean = self.entries.are_all_completed() && self.layouts.is_empty();
        if !is_clean && !self.identity.is_late_plan {
            self.scopes.count_unsettled();
        }
        let summary = Summary {
            name: self.identity.name.clone(),
            elapsed,
            timeout: self.identity.timeout,
            timeout_source: self.identity.timeout_source,
            is_clean,
            was_interrupted: self.schedule.has_interrupted_work() && !is_clean,
            has_client_errors: self.entries.has_client_errors(),
        };
        let control = self.identity.control.clone();
        let catch_up = move || control.upgrade().iter().for_each(|it| it.catch_up());
        self.phase = Phase::Settled(Report::new(summary, catch_up));
    }

    fn finish_if_due(&mut self) -> Option<Report> {
        let report = match &self.phase {
            Phase::Settled(report) if self.schedule.may_close_return() => report.clone(),
            _ => return None,
        };
        self.phase = Phase::Finished(report.clone());
        if self.clients.has_live_tracks() || self.is_behind() || !self.sinks.is_idle() {
            self.schedule.want_retirement();
        }
        Some(report)
    }

    /// A watch waits for the warnings about its clients, but not for a log that is stuck. Returns when
    /// the log will count as stuck, if it stays as it is.
    fn end_holds_of_stuck_log(&mut self) -> Option<Nanos> {
        if !self.sinks.has_holds() {
            return None;
        }
        let until = self.schedule.warnings_awaited_until();
        if until.is_none() {
            self.jobs.discard(self.sinks.take_holds(u64::MAX));
        }
        until
    }
}
