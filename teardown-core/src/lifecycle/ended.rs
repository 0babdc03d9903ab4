use std::io::{self, Write};
use std::sync::Weak;
use std::{fmt, mem, process};

#[cfg(feature = "tokio")]
use super::blocking_pool::BlockingPool;
use super::exit;
use super::failures::Failure;
use super::handle::Lifecycle;
use super::installed::Installed;
use super::reason::Reason;
use super::stderr;
use super::tokio_context::TokioContext;
use crate::engine::control::Control;
use crate::engine::run::given_up_steps_are_running;
use crate::report::Report;

/// A shutdown whose teardown has ended: why it began, and how it went.
#[must_use = "it says whether the shutdown failed; call `exit`, or return its `exit_code`"]
pub struct Ended {
    pub(super) reason: Reason,
    pub(super) report: Report,
    /// The teardown that the report is of.
    pub(super) run: Weak<dyn Control>,
    pub(super) lifecycle: Lifecycle,
    pub(super) tokio: TokioContext,
}

impl Ended {
    /// What happened to each client.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The first request.
    pub fn reason(&self) -> &Reason {
        &self.reason
    }

    /// 0, or 1 if the reason is a failure or an entry did not complete that is not `best_effort`.
    ///
    /// Under an installed `Lifecycle`, every teardown that has ended since the request counts. For a
    /// [job](super::Builder::job) that a signal cut short, it is 128 plus the signal's number.
    pub fn exit_code(&self) -> u8 {
        let shutdown = &self.lifecycle.shutdown;
        let has_failed = self.reason.is_failure()
            || self.report.has_required_failure()
            || !shutdown.state().failures.is_empty();
        (shutdown.fatal_signal()).map_or(has_failed.into(), exit::code_of)
    }

    /// Prints the reason and the report to stderr, and ends the process with
    /// [`exit_code`](Self::exit_code).
    ///
    /// Under an installed `Lifecycle`, it first waits for the teardowns that are under way and for
    /// the file writes that tokio has acknowledged. If time runs out for those, the code is 1.
    ///
    /// No destructors run, so whatever must be flushed belongs in the teardown. Exit handlers run,
    /// unless a step was given up, which may still be using what they free.
    pub fn exit(self) -> ! {
        self.exit_after(|ended, installed| {
            installed.wait_for_others(&ended.tokio);
            #[cfg(feature = "tokio")]
            BlockingPool::wait_for_queue(&installed.shutdown, &ended.tokio).wait_for_writes();
        })
    }

    /// A step that was cancelled counts too, since the task or the blocking job that it was waiting
    /// for may run on.
    pub(super) fn may_have_steps_running(&self) -> bool {
        let failures = self.lifecycle.shutdown.state().failures.all();
        let mut reports = (failures.iter().filter_map(Failure::report)).chain([&self.report]);
        given_up_steps_are_running() || reports.any(Report::was_incomplete)
    }

    /// `wait` runs between the report and the exit, if the `Lifecycle` is installed.
    pub(super) fn exit_after(self, wait: impl FnOnce(&Self, &Installed)) -> ! {
        let (shutdown, installed) = (&self.lifecycle.shutdown, self.lifecycle.installed());
        shutdown.enter_exit();
        installed.inspect(|installed| installed.on_exit());
        let table = self.report.display_without_await_chains();
        stderr::write(&format!("{}\n{table}\n", self.reason.heading()));

        if let (Some(installed), Some(request)) = (installed, shutdown.request()) {
            if let Some(failures) = &request.earlier_failures {
                stderr::write(&format!("before the shutdown, {failures}\n"));
            }
            wait(&self, installed);
            let failures = installed.take_unprinted(&self.run);
            if !failures.is_empty() {
                installed.write_termination_log(request);
            }
            let unowned = mem::take(&mut shutdown.state().unowned_reports);
            for report in unowned {
                stderr::write(&format!("{}\n", report.display_without_await_chains()));
            }
            stderr::write(&failures);
        }
        // These come last, because looking up their symbols may take all the time that is left.
        let report = self.report.clone();
        match installed {
            _ if report.is_clean() => {}
            Some(installed) => installed.run_while_there_is_time(move || print_chains(&report)),
            None => print_chains(&report),
        }

        let signal = shutdown.fatal_signal();
        if let Some(installed) = installed {
            if signal.is_some() || self.may_have_steps_running() {
                // The step may hold the lock of stdout.
                installed.run_briefly(|| _ = io::stdout().flush());
                exit::at_once(self.exit_code(), signal);
            }
        }
        process::exit(self.exit_code().into())
    }
}

fn print_chains(report: &Report) {
    for entry in report.entries() {
        if let Some(chain) = entry.stuck_at().filter(|at| at.is_await_chain()) {
            stderr::write(&format!("{}: {chain}\n", entry.path()));
        }
    }
}

impl fmt::Debug for Ended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ended")
            .field("reason", &self.reason)
            .field("report", &self.report)
            .finish()
    }
}
