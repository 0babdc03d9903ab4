//! What an installed `Lifecycle` tells the world: stderr, systemd and the termination log.
//!
//! None of these may hold up the shutdown. Whatever can block runs on a side thread, and is waited
//! for only briefly.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{mem, thread};

use super::handover::Handover;
use super::live_line;
use super::reason::Origin;
use super::shutdown::{Phase, Request, Shutdown};
use super::side_thread::SideThread;
use super::stderr;
use super::systemd::Systemd;
use super::termination_log::{self, TerminationLog};
use crate::foundation::sync::Mutex;
use crate::foundation::time::{Nanos, Rounded, SECOND, deadline_after};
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
    last_report: Option<Report>,
}

impl Installed {
    pub(super) fn new(shutdown: Arc<Shutdown>, log: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self {
            shutdown,
            systemd: Systemd::from_environment(),
            termination_log: TerminationLog::new(log)?,
            status_thread: SideThread::spawn("teardown-status")?,
            stderr_thread: SideThread::spawn("teardown-stderr")?,
            state: Mutex::default(),
        })
    }

    pub(super) fn on_run(self: &Arc<Self>) {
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

    pub(super) fn on_teardown_end(&self, request: &Request, report: &Report) {
        let _earlier = self.state.lock().last_report.replace(report.clone());
        if self.clear_live_line() {
            self.stderr_thread
                .wait_until_idle(deadline_after(WRITE_PATIENCE));
        }
        self.notify_stopping(request, || {
            let outcome = report.clone().into_result().err();
            let outcome = outcome.map_or("all completed".to_owned(), |error| error.to_string());
            format!("{}; {outcome}", request.reason.heading())
        });
        let has_failed = request.reason.is_failure() || !report.is_clean();
        if let Some(log) = self.termination_log.as_ref().filter(|_| has_failed) {
            let (heading, report) = (request.reason.heading(), report.clone());
            log.write(move || termination_log::message(&[&heading], Some(&report)));
            log.wait_until_written(deadline_after(WRITE_PATIENCE));
        }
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
            let deadline = self.shutdown.with_deadline(|deadline| deadline.at());
            systemd.stopping(&status(), deadline.saturating_sub(now));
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
            let unclaimed = this
                .handovers()
                .find_map(|handover| handover.unclaimed_report());
            let activity = match unclaimed {
                Some(_) => {
                    "the teardown has ended, but the executor of `run_async` is blocked".into()
                }
                None => this.activity(),
            };
            let report = unclaimed.or_else(|| this.state.lock().last_report.clone());
            termination_log::message(
                &[&heading, &format!("{ending}: {activity}")],
                report.as_ref(),
            )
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
            Phase::Running => {
                "the teardown has not begun; look at `drop_first` fields, settings and `into_plan`"
            }
            Phase::TearingDown => match self.progress() {
                Some(progress) => return progress.to_string(),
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
