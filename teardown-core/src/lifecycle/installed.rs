//! What an installed `Lifecycle` tells the world: stderr, systemd and the termination log.
//!
//! None of these may hold up the shutdown. Whatever can block runs on a side thread, and is waited
//! for only briefly.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{mem, process, thread};

use super::failures::Failure;
use super::handover::Handover;
use super::live_line;
use super::others::Others;
use super::reason::Origin;
use super::shutdown::{Phase, Request, Shutdown};
use super::side_thread::SideThread;
use super::stderr;
use super::systemd::Systemd;
use super::termination_log::{self, TerminationLog};
use super::tokio_context::TokioContext;
use crate::engine::control::Control;
use crate::foundation::sync::Mutex;
use crate::foundation::time::{Nanos, Rounded, SECOND, deadline_after, instant_at};
use crate::report::{Progress, Report};

/// How long `run` waits for its last writes.
const WRITE_PATIENCE: Duration = Duration::from_millis(250);
/// How long the watchdog waits for its message, out of the guarantee's one second.
const LAST_WRITE_PATIENCE: Duration = Duration::from_millis(150);
/// How soon `READY=1` is sent again while systemd's queue is full.
const READY_RETRY: Duration = Duration::from_millis(20);
const STATUS_EVERY: Nanos = SECOND;
/// A quicker shutdown shows no live line.
const SLOW: Nanos = SECOND;

pub(super) struct Installed {
    pub(super) shutdown: Arc<Shutdown>,
    /// The child of a fork has none of the threads.
    process: u32,
    /// The thread that installed it, whose `run` ends start-up. `None` under `Lifecycle::main`,
    /// which knows its own.
    pub(super) main_thread: Option<thread::ThreadId>,
    others: Others,
    /// Does what takes long in place of a caller that must not block, or not for as long.
    waiting_thread: SideThread,
    systemd: Option<Systemd>,
    termination_log: Option<TerminationLog>,
    /// Does the periodic work that the watchdog cannot risk.
    status_thread: SideThread,
    stderr_thread: SideThread,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    handovers: Vec<Weak<Handover>>,
    next_status: Nanos,
    /// Set, and the draw queued, under this lock, so that no draw is queued behind the clearing.
    has_live_line: bool,
}

impl Installed {
    pub(super) fn new(
        shutdown: Arc<Shutdown>,
        log: Option<PathBuf>,
        main_thread: Option<thread::ThreadId>,
    ) -> io::Result<Self> {
        let termination_log = TerminationLog::new(log)?;
        if let Some(log) = &termination_log {
            // So that it has its descriptor before the program can use them all up.
            log.wait_until_written(deadline_after(WRITE_PATIENCE));
        }
        Ok(Self {
            shutdown,
            process: process::id(),
            main_thread,
            others: Others::default(),
            waiting_thread: SideThread::spawn("teardown-waits")?,
            systemd: Systemd::from_environment(),
            termination_log,
            status_thread: SideThread::spawn("teardown-status")?,
            stderr_thread: SideThread::spawn("teardown-stderr")?,
            state: Mutex::default(),
        })
    }

    pub(super) fn is_in_this_process(&self) -> bool {
        self.process == process::id()
    }

    pub(super) fn wait_for_others(&self, tokio: &TokioContext) {
        if let Some(request) = self.shutdown.request() {
            self.others.wait(&self.shutdown, request, tokio);
        }
    }

    pub(super) async fn wait_for_others_async(self: &Arc<Self>) {
        let (this, tokio) = (Arc::clone(self), TokioContext::current());
        let wait = move || this.wait_for_others(&tokio);
        self.waiting_thread.run_async(wait).await;
    }

    pub(super) fn on_ready(self: &Arc<Self>) {
        // A start-up that a signal or a failure cut short is not ready, and the units that depend
        // on it must not start. One that asked to stop has merely done its job early.
        let origin = self
            .shutdown
            .request()
            .map(|request| request.reason.origin());
        if matches!(origin, None | Some(Origin::Request)) && self.ready_must_wait() {
            let this = Arc::clone(self);
            self.status_thread.run(move || {
                while this.shutdown.request().is_none() && this.ready_must_wait() {
                    thread::sleep(READY_RETRY);
                }
            });
        }
    }

    /// Sends `READY=1`, and says whether it has to be sent again.
    fn ready_must_wait(&self) -> bool {
        let error = self
            .systemd
            .as_ref()
            .and_then(|systemd| systemd.ready().err());
        error.is_some_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// Has the teardown started within a tick of the request, should `run_async` not be polled.
    pub(super) fn back_up(&self, handover: &Arc<Handover>) {
        let handovers = &mut self.state.lock().handovers;
        handovers.retain(|handover| handover.strong_count() > 0);
        handovers.push(Arc::downgrade(handover));
    }

    pub(super) fn on_teardown_start(&self, request: &Request) {
        self.notify_stopping(request, || request.reason.heading());
    }

    pub(super) fn on_run_end(&self, request: &Request, report: &Report) {
        self.give_back_terminal();
        self.notify_stopping(request, || {
            let failures = self.shutdown.state().failures.all();
            let worst = |report: &Report| Some(report.clone().into_result().err()?.to_string());
            let other = |it: &Failure| it.text().map(str::to_owned).or_else(|| worst(it.report()?));
            let outcome = worst(report).or_else(|| other(failures.first()?));
            let outcome = outcome.as_deref().unwrap_or("all completed");
            format!("{}; {outcome}", request.reason.heading())
        });
        self.write_termination_log(request);
    }

    /// Clears the live line, and waits briefly for that, since the process may end at any moment.
    pub(super) fn give_back_terminal(&self) {
        if self.clear_live_line() {
            self.stderr_thread
                .wait_until_idle(deadline_after(WRITE_PATIENCE));
        }
    }

    /// Does nothing unless the shutdown has failed.
    pub(super) fn write_termination_log(&self, request: &Request) {
        let failures = self.shutdown.state().failures.all();
        let has_failed = request.reason.is_failure() || !failures.is_empty();
        if let Some(log) = self.termination_log.as_ref().filter(|_| has_failed) {
            let heading = request.reason.heading();
            log.write(move || termination_log::message(&[&heading], &failures));
            log.wait_until_written(deadline_after(WRITE_PATIENCE));
        }
    }

    /// The text for the failures that have yet to be printed, but for the teardown `own`.
    pub(super) fn take_unprinted(&self, own: &Weak<dyn Control>) -> String {
        let failures = self.shutdown.state().failures.take_unprinted(own);
        let text = |failure: &Failure| match failure {
            Failure::Teardown(_, report) => format!("{}\n", report.display_without_await_chains()),
            Failure::Other(text) => format!("{text}\n"),
        };
        failures.iter().map(text).collect()
    }

    /// Prints the text, unless that takes long. It then goes out when it can.
    pub(super) fn print(&self, text: String) {
        if !text.is_empty() {
            self.run_briefly(move || stderr::write(&text));
        }
    }

    /// Runs output that may block, and waits for it only briefly.
    pub(super) fn run_briefly(&self, output: impl FnOnce() + Send + 'static) {
        self.stderr_thread.run(output);
        (self.stderr_thread).wait_until_idle(deadline_after(WRITE_PATIENCE));
    }

    /// Runs output that may be slow, and waits for it as long as the exit can.
    pub(super) fn run_while_there_is_time(&self, output: impl FnOnce() + Send + 'static) {
        let Some(request) = self.shutdown.request() else {
            return;
        };
        // The watchdog's message must not queue behind it.
        self.waiting_thread.run(output);
        let end = self.shutdown.state().deadline.end_of_output();
        (self.waiting_thread).wait_until_idle(instant_at(request.at, end));
    }

    /// Clears the live line, and blocks until all that was given to `print` has gone out.
    pub(super) fn on_exit(&self) {
        self.clear_live_line();
        (self.stderr_thread).wait_until_idle(deadline_after(Duration::MAX));
    }

    /// Called by the watchdog at short intervals after the request. It does not block.
    pub(super) fn on_tick(self: &Arc<Self>) {
        if self.status_thread.is_idle() {
            let this = Arc::clone(self);
            self.status_thread.run(move || this.show_status());
        }
    }

    fn show_status(self: &Arc<Self>) {
        let Some(request) = self.shutdown.request() else {
            return;
        };
        self.shutdown.changed.notify();
        self.handovers().for_each(|handover| handover.start());

        let now = request.elapsed();
        if self.is_under_way() && now >= self.state.lock().next_status {
            self.notify_stopping(request, || self.activity());
        }
        if now >= SLOW && self.stderr_thread.is_idle() && live_line::is_wanted() {
            let progress = self.progress();
            let text = progress.map_or_else(|| self.activity(), |it| live_line::describe(&it));
            let mut state = self.state.lock();
            if self.is_under_way() {
                state.has_live_line = true;
                self.stderr_thread.run(move || live_line::draw(&text));
            }
        }
    }

    /// False once the terminal and the status are the program's again.
    fn is_under_way(&self) -> bool {
        !matches!(self.shutdown.phase(), Phase::Ended | Phase::Exiting)
    }

    /// Whether there was one. It does not wait.
    fn clear_live_line(&self) -> bool {
        let had_live_line = mem::take(&mut self.state.lock().has_live_line);
        if had_live_line {
            self.stderr_thread.run(live_line::clear);
        }
        had_live_line
    }

    fn notify_stopping(&self, request: &Request, status: impl FnOnce() -> String) {
        if let Some(systemd) = &self.systemd {
            let now = request.elapsed();
            self.state.lock().next_status = now + STATUS_EVERY;
            let deadline = self.shutdown.state().deadline.at();
            let will_be_ready = request.reason.origin() == Origin::Request;
            systemd.stopping(&status(), deadline.saturating_sub(now), will_be_ready);
        }
    }

    /// Called by the watchdog before it ends the process. It waits only briefly.
    pub(super) fn write_last_message(self: &Arc<Self>, request: &Request) {
        let deadline = deadline_after(LAST_WRITE_PATIENCE);
        let heading = request.reason.heading();
        let ending = if self.shutdown.must_end_now() {
            "ending the process on a second signal".to_owned()
        } else {
            format!("ending the process after {}", Rounded(request.elapsed()))
        };
        let this = Arc::clone(self);
        let message = move || {
            let ending = format!("{ending}: {}", this.activity());
            let failures = this.shutdown.state().failures.all();
            termination_log::message(&[&heading, &ending], &failures)
        };

        if let Some(log) = &self.termination_log {
            log.write(message.clone());
        }
        self.clear_live_line();
        self.stderr_thread.run(move || stderr::write(&message()));
        self.stderr_thread.wait_until_idle(deadline);
        if let Some(log) = &self.termination_log {
            log.wait_until_written(deadline);
        }
    }

    /// What the shutdown is waiting for, on one line.
    fn activity(&self) -> String {
        String::from(match self.shutdown.phase() {
            Phase::StartingUp => "start-up has not reached `run`",
            Phase::Running if self.main_thread.is_none() && self.handovers().next().is_none() => {
                "`start` has not returned, and cannot be dropped while it blocks its thread"
            }
            Phase::Running => {
                "the teardown has not begun; look at `drop_first` fields, settings and `into_plan`"
            }
            Phase::TearingDown => match self.progress() {
                Some(progress) => return progress.to_string(),
                None if self.handovers().next().is_some() => {
                    "the teardown has ended, but the executor of `run_async` is blocked"
                }
                None => "the teardown has ended, but `run` has not returned",
            },
            Phase::Ended => {
                "`run` has returned, but the program has not ended; a tokio runtime's drop waits \
                 for blocked tasks, files and stdin, and `Ended::exit` does not"
            }
            Phase::Exiting => "`exit` is held up by its output or by an exit handler",
        })
    }

    /// `None` unless some entry has yet to end.
    fn progress(&self) -> Option<Progress> {
        (self.shutdown.progress()).filter(|progress| progress.ended() < progress.total())
    }

    fn handovers(&self) -> impl Iterator<Item = Arc<Handover>> + use<> {
        let handovers = self.state.lock().handovers.clone();
        handovers
            .into_iter()
            .filter_map(|handover| handover.upgrade())
    }
}
