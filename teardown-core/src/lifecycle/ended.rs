use std::sync::Arc;
use std::{fmt, process};

use super::reason::Reason;
use super::shutdown::Shutdown;
use super::stderr;
use crate::report::Report;

/// A shutdown whose teardown has ended: why it began, and how it went.
#[must_use = "it says whether the shutdown failed; call `exit`, or return its `exit_code`"]
pub struct Ended {
    pub(super) reason: Reason,
    pub(super) report: Report,
    pub(super) shutdown: Arc<Shutdown>,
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

    /// 0 for a clean report and a reason that is no failure, and otherwise 1.
    pub fn exit_code(&self) -> u8 {
        u8::from(self.reason.is_failure() || !self.report.is_clean())
    }

    /// Prints the reason and the report to stderr, and ends the process with
    /// [`exit_code`](Self::exit_code).
    ///
    /// It ignores write errors and waits for no runtime. As with [`std::process::exit`], exit
    /// handlers run and destructors do not, so whatever must be flushed belongs in the teardown.
    pub fn exit(self) -> ! {
        self.shutdown.enter_exit();
        let table = self.report.display_without_await_chains();
        stderr::write(&format!("{}\n{table}\n", self.reason.heading()));
        // These come last, because looking up their symbols may take until the watchdog acts.
        for entry in self.report.entries() {
            if let Some(chain) = entry.stuck_at().filter(|at| at.is_await_chain()) {
                stderr::write(&format!("{}: {chain}\n", entry.path()));
            }
        }
        process::exit(self.exit_code().into())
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
