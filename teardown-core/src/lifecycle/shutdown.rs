//! What all clones of a `Lifecycle` share: the request, and how far the shutdown has come.

use std::sync::{Arc, OnceLock, Weak};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::deadline::{Budget, Deadline};
use super::environment::Environment;
use super::failures::{Failure, Failures};
use super::reason::Reason;
use super::signals::{self, Caught, Response, Rules};
use crate::api::nest::nest;
use crate::api::{BoundedTeardown, Interrupter, Teardown};
use crate::engine::control::Control;
use crate::engine::plan::{Options, Plan};
use crate::engine::run::{Run, RunHandle};
use crate::foundation::notifier::Notifier;
use crate::foundation::number_map::NumberMap;
use crate::foundation::sync::{Mutex, MutexGuard, now};
use crate::foundation::time::{Nanos, deadline_after, instant_at, nanos_since};
use crate::foundation::unwind::catch;
use crate::report::{Progress, Report};
use crate::signal::Signal;
use crate::signal::heard::Heard;
use crate::worker::total;

/// How long after a child a signal to the whole process group may reach this process.
const GROUP_SIGNAL_LAG: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Settings {
    pub(super) options: Options,
    pub(super) environment: Environment,
    pub(super) immediate: Vec<Signal>,
    pub(super) is_job: bool,
}

pub(super) struct Shutdown {
    pub(super) settings: Settings,
    request: OnceLock<Request>,
    pub(super) requested: Notifier,
    /// Notified when a teardown ends or the deadline moves, and at the watchdog's ticks.
    pub(super) changed: Notifier,
    pub(super) caught: Caught,
    /// Set if it is installed. Unparked by the request, and when the deadline comes nearer.
    pub(super) watchdog: OnceLock<Thread>,
    state: Mutex<State>,
}

pub(super) struct Request {
    pub(super) reason: Reason,
    pub(super) at: Instant,
    /// What background work had failed by then.
    pub(super) earlier_failures: Option<String>,
}

impl Request {
    pub(super) fn elapsed(&self) -> Nanos {
        nanos_since(self.at)
    }
}

/// No client code runs under its lock, so the watchdog may take it.
pub(super) struct State {
    pub(super) deadline: Deadline,
    pub(super) failures: Failures,
    /// The clean reports on work that nothing owned, until `exit` prints them.
    pub(super) unowned_reports: Vec<Report>,
    rules: Rules,
    /// A failure that becomes the request unless a signal comes first.
    suspected: Option<Reason>,
    /// An interruption came before any `run`.
    must_end_now: bool,
    has_had_run: bool,
    /// The calls of `run` that have not returned, and those of them with no teardown yet.
    open_runs: usize,
    unstarted_runs: usize,
    /// The teardowns under way, by address: all in the process if it is installed, else its own.
    under_way: NumberMap<u64, Weak<dyn Control>>,
    is_exiting: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// `run` has not been called.
    StartingUp,
    /// `run` has been called, and has not started its teardown.
    Running,
    TearingDown,
    /// `run` has returned.
    Ended,
    /// `Ended::exit` has been called.
    Exiting,
}

impl Shutdown {
    pub(super) fn new(settings: Settings) -> Self {
        let default = settings.environment.settle(&mut settings.options.clone());
        Self {
            state: Mutex::new(State {
                deadline: Deadline::new(default),
                failures: Failures::default(),
                unowned_reports: Vec::new(),
                rules: Rules::new(settings.immediate.clone()),
                suspected: None,
                must_end_now: false,
                has_had_run: false,
                open_runs: 0,
                unstarted_runs: 0,
                under_way: NumberMap::default(),
                is_exiting: false,
            }),
            settings,
            request: OnceLock::new(),
            requested: Notifier::new(),
            changed: Notifier::new(),
            caught: Caught::default(),
            watchdog: OnceLock::new(),
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(super) fn request(&self) -> Option<&Request> {
        self.request.get()
    }

    /// The first request wins.
    pub(super) fn make_request(&self, reason: Reason) -> &Request {
        // Ctrl-C reaches child processes too. Code that notices a child's end can get here before
        // the thread that reads signals does, and has not failed.
        let reason = match reason.signal() {
            Some(_) => reason,
            None => (self.caught.reason())
                .or_else(|| self.state().suspected.clone())
                .unwrap_or(reason),
        };

        let mut is_first = false;
        let request = self.request.get_or_init(|| {
            is_first = true;
            if self.is_installed() {
                signals::survive_hangup();
            }
            Request {
                reason,
                earlier_failures: total::describe(),
                at: now(),
            }
        });
        if is_first {
            // The watchdog comes first, because a waker is client code and may block.
            self.wake_watchdog();
            self.requested.notify();
        }
        request
    }

    /// For a failure that a signal may have caused, by ending a child before it got here.
    pub(super) fn fail_unless_signalled(&self, reason: Reason) {
        if self.is_installed() {
            self.state().suspected.get_or_insert(reason.clone());
            (self.requested).wait_until(deadline_after(GROUP_SIGNAL_LAG), || self.request());
        }
        self.make_request(reason);
    }

    pub(super) fn receive_signal(&self, heard: Heard, reason: Reason) {
        // The rules hear of it before the request does, since `run` asks them at once.
        let now = self.request().map_or(0, Request::elapsed);
        let mut state = self.state();
        let response = state.rules.hear(heard, now);
        let mut interrupted = Vec::new();
        if response != Response::Nothing {
            state.must_end_now |= response == Response::Interrupt && !state.has_had_run;
            state.deadline.interrupt(now);
            interrupted = state.teardowns();
        }
        drop(state);
        self.make_request(reason);
        interrupted.iter().for_each(Interrupter::interrupt);
        self.deadline_has_moved();
    }

    pub(super) fn enter_run(&self) {
        let mut state = self.state();
        state.has_had_run = true;
        state.open_runs += 1;
        state.unstarted_runs += 1;
    }

    /// Runs client code: the value's `into_plan`. `is_main` says that this `run` ends start-up.
    pub(super) fn start_run(
        self: &Arc<Self>,
        request: &Request,
        value: impl BoundedTeardown,
        is_main: bool,
    ) -> Teardown {
        // A `drop_first` field may hang, so the watchdog has the value's budget before that.
        let overrides = &self.settings.options;
        if let Some(own) = catch(|| value.__budget())
            .ok()
            .filter(|it| it.timeout.is_some())
        {
            let budget = self
                .settings
                .environment
                .settle(&mut overrides.clone().or(own));
            self.take_budget(budget, is_main);
        }
        let mut plan = nest(value).overridden(overrides.clone()).into_outermost();
        let budget = self.settings.environment.settle(plan.options_mut());
        self.take_budget(budget, is_main);

        let teardown = self.start_plan(request, plan, budget);
        self.state().unstarted_runs -= 1;
        self.changed.notify();
        teardown
    }

    fn take_budget(&self, budget: Budget, is_main: bool) {
        let now = self.request().map_or(0, Request::elapsed);
        let mut state = self.state();
        state.deadline.start_run(now, budget);
        if is_main {
            state.deadline.end_start_up();
        }
    }

    /// Starts a teardown whose timeout counts from the request.
    pub(super) fn start_plan(
        self: &Arc<Self>,
        request: &Request,
        mut plan: Plan,
        budget: Budget,
    ) -> Teardown {
        let options = plan.options_mut();
        options.timeout = Some(budget.timeout);
        options.release_grace = Some(budget.grace);
        options.stopped_by_signal = request.reason.signal().is_some();
        let state = self.state();
        options.skips_delays |= state.rules.skips_delays();
        options.starts_interrupted |= state.deadline.is_interrupted();
        drop(state);
        let started = instant_at(request.at, budget.counts_from(request.elapsed()));
        let run = Run::start_backdated(plan, started);
        // An installed one hears of every teardown from the engine.
        if !self.is_installed() {
            self.track(&run);
        }
        Teardown::new(run)
    }

    /// Keeps the teardown among those under way until it ends.
    pub(super) fn track(self: &Arc<Self>, run: &RunHandle) {
        let tracked = run.downgrade();
        let mut state = self.state();
        state.under_way.insert(address(&tracked), tracked.clone());
        let is_interrupted = state.deadline.is_interrupted();
        drop(state);

        let this = Arc::clone(self);
        run.when_finished(move |report| this.end_teardown(&tracked, report));
        if is_interrupted {
            run.interrupt();
        }
    }

    /// It counts only the first time, so whoever has the report need not wait for the engine's call.
    pub(super) fn end_teardown(&self, run: &Weak<dyn Control>, report: &Report) {
        let counts = self.is_installed() && self.request().is_some();
        let failure = (counts && report.has_required_failure())
            .then(|| Failure::Teardown(run.clone(), report.clone()));
        let mut state = self.state();
        if let (Some(_), Some(failure)) = (state.under_way.remove(&address(run)), &failure) {
            state.failures.add(failure);
        }
        drop(state);
        self.changed.notify();
    }

    /// Counts a `run` as returned, unless it is the last one. Says whether it is.
    pub(super) fn leave_run_unless_last(&self) -> bool {
        let mut state = self.state();
        let is_last = state.open_runs == 1;
        state.open_runs -= usize::from(!is_last);
        is_last
    }

    pub(super) fn leave_run(&self) {
        self.state().open_runs -= 1;
    }

    pub(super) fn end_start_up(&self) {
        self.state().deadline.end_start_up();
        self.deadline_has_moved();
    }

    pub(super) fn enter_exit(&self) {
        self.state().is_exiting = true;
        self.end_start_up();
    }

    pub(super) fn phase(&self) -> Phase {
        let state = self.state();
        if state.is_exiting {
            Phase::Exiting
        } else if state.open_runs > state.unstarted_runs {
            Phase::TearingDown
        } else if state.open_runs > 0 {
            Phase::Running
        } else if state.has_had_run {
            Phase::Ended
        } else {
            Phase::StartingUp
        }
    }

    /// That of all the teardowns under way together, once the shutdown is requested.
    pub(super) fn progress(&self) -> Option<Progress> {
        self.request()?;
        let teardowns = self.state().teardowns();
        Progress::combined(teardowns.iter().filter_map(Interrupter::progress))
    }

    pub(super) fn must_end_now(&self) -> bool {
        self.state().must_end_now
    }

    /// The signal that the process must die of: the one that cut a job short.
    pub(super) fn fatal_signal(&self) -> Option<Signal> {
        (self.request()?.reason.signal()).filter(|_| self.settings.is_job)
    }

    fn is_installed(&self) -> bool {
        self.watchdog.get().is_some()
    }

    fn deadline_has_moved(&self) {
        self.wake_watchdog();
        self.changed.notify();
    }

    fn wake_watchdog(&self) {
        if let Some(watchdog) = self.watchdog.get() {
            watchdog.unpark();
        }
    }
}

impl State {
    pub(super) fn teardowns(&self) -> Vec<Interrupter> {
        self.under_way
            .values()
            .cloned()
            .map(Interrupter::new)
            .collect()
    }

    /// Whether no teardown is under way or about to start.
    pub(super) fn is_idle(&self) -> bool {
        self.under_way.is_empty() && self.unstarted_runs == 0
    }
}

fn address(run: &Weak<dyn Control>) -> u64 {
    run.as_ptr().addr() as u64
}
