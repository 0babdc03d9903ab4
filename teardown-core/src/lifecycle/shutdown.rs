//! What all clones of a `Lifecycle` share: the request, and how far the shutdown has come.

use std::sync::OnceLock;
use std::thread::Thread;
use std::time::Instant;

use super::deadline::Deadline;
use super::reason::{Origin, Reason};
use super::signals::Caught;
use crate::api::nest::nest;
use crate::api::{BoundedTeardown, Interrupter, Teardown};
use crate::engine::plan::{OnGiveUp, Options};
use crate::engine::run::Run;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::{Mutex, now};
use crate::foundation::time::{MILLISECOND, Nanos, instant_at, nanos_since};
use crate::report::Progress;
use crate::schedule::policy::{DEFAULT_RELEASE_GRACE, DEFAULT_TIMEOUT};

/// A signal this soon after the first is the same one, forwarded by a wrapper such as `sudo`.
const SAME_SIGNAL: Nanos = 250 * MILLISECOND;

pub(super) struct Shutdown {
    options: Options,
    request: OnceLock<Request>,
    pub(super) requested: Notifier,
    pub(super) caught: Caught,
    /// Unparked by the request, and by a signal that ends the process.
    pub(super) watchdog: OnceLock<Thread>,
    state: Mutex<State>,
}

pub(super) struct Request {
    pub(super) reason: Reason,
    at: Instant,
}

impl Request {
    pub(super) fn elapsed(&self) -> Nanos {
        nanos_since(self.at)
    }
}

/// No client code runs under its lock, so the watchdog may take it.
struct State {
    deadline: Deadline,
    first_signal: Option<Nanos>,
    has_second_signal: bool,
    /// A second signal came before `run`.
    must_end_now: bool,
    /// `runs >= teardowns.len() >= ended`
    runs: usize,
    teardowns: Vec<Interrupter>,
    ended: usize,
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
    pub(super) fn new(options: Options) -> Self {
        let (timeout, grace) = budget(&options);
        Self {
            options,
            request: OnceLock::new(),
            requested: Notifier::new(),
            caught: Caught::default(),
            watchdog: OnceLock::new(),
            state: Mutex::new(State {
                deadline: Deadline::new(timeout, grace),
                first_signal: None,
                has_second_signal: false,
                must_end_now: false,
                runs: 0,
                teardowns: Vec::new(),
                ended: 0,
                is_exiting: false,
            }),
        }
    }

    pub(super) fn request(&self) -> Option<&Request> {
        self.request.get()
    }

    /// The first request wins.
    pub(super) fn make_request(&self, reason: Reason) -> &Request {
        // Ctrl-C reaches child processes too. A critical task that ends with its child can get
        // here before the thread that reads signals does, and has not failed.
        let signal = self.caught.name();
        let reason = signal.map_or(reason, |name| Reason::new(Origin::Signal, name));

        let mut is_first = false;
        let request = self.request.get_or_init(|| {
            is_first = true;
            Request { reason, at: now() }
        });
        if is_first {
            // The watchdog comes first, because a waker is client code and may block.
            self.wake_watchdog();
            self.requested.notify();
        }
        request
    }

    pub(super) fn receive_signal(&self, name: &'static str) {
        let now = self
            .make_request(Reason::new(Origin::Signal, name))
            .elapsed();
        let mut state = self.state.lock();
        if now.saturating_sub(*state.first_signal.get_or_insert(now)) < SAME_SIGNAL {
            return;
        }
        state.has_second_signal = true;
        state.must_end_now |= state.runs == 0;
        state.deadline.interrupt(now);
        let teardowns = state.teardowns.clone();
        drop(state);
        self.wake_watchdog();
        teardowns.iter().for_each(Interrupter::interrupt);
    }

    pub(super) fn enter_run(&self) {
        self.state.lock().runs += 1;
    }

    /// Runs client code: the value's `into_plan`.
    pub(super) fn start_teardown(
        &self,
        request: &Request,
        value: impl BoundedTeardown,
    ) -> Teardown {
        let mut plan = nest(value).overridden(self.options.clone());
        let options = plan.options_mut();
        // The process is about to end, so a step that runs on would only keep its locks.
        options.on_give_up.get_or_insert(OnGiveUp::Cancel);
        options.stopped_by_signal = request.reason.origin() == Origin::Signal;
        let (timeout, grace) = budget(options);

        let mut state = self.state.lock();
        let counts_from = (state.deadline).start_teardown(request.elapsed(), timeout, grace);
        drop(state);
        let teardown = Teardown::new(Run::start_backdated(
            plan,
            instant_at(request.at, counts_from),
        ));

        let mut state = self.state.lock();
        state.teardowns.push(teardown.interrupter());
        if state.has_second_signal {
            state.deadline.interrupt(request.elapsed());
            drop(state);
            teardown.interrupter().interrupt();
        }
        teardown
    }

    pub(super) fn leave_run(&self) {
        self.state.lock().ended += 1;
    }

    pub(super) fn enter_exit(&self) {
        self.state.lock().is_exiting = true;
    }

    pub(super) fn phase(&self) -> Phase {
        let state = self.state.lock();
        if state.is_exiting {
            Phase::Exiting
        } else if state.teardowns.len() > state.ended {
            Phase::TearingDown
        } else if state.runs > state.ended {
            Phase::Running
        } else if state.runs > 0 {
            Phase::Ended
        } else {
            Phase::StartingUp
        }
    }

    /// That of the latest teardown, while one is under way.
    pub(super) fn progress(&self) -> Option<Progress> {
        let state = self.state.lock();
        let latest = state.teardowns[state.ended..].last().cloned();
        drop(state);
        latest?.progress()
    }

    pub(super) fn with_deadline<R>(&self, body: impl FnOnce(&mut Deadline) -> R) -> R {
        body(&mut self.state.lock().deadline)
    }

    pub(super) fn must_end_now(&self) -> bool {
        self.state.lock().must_end_now
    }

    fn wake_watchdog(&self) {
        if let Some(watchdog) = self.watchdog.get() {
            watchdog.unpark();
        }
    }
}

/// The timeout and the release grace.
fn budget(options: &Options) -> (Nanos, Nanos) {
    (
        options.timeout.unwrap_or(DEFAULT_TIMEOUT),
        options.release_grace.unwrap_or(DEFAULT_RELEASE_GRACE),
    )
}
