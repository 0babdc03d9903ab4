//! The right to a teardown's report, and the ways to wait for it.

use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use super::teardown::Run;
use crate::engine::control::Control;
use crate::engine::events::TeardownEvent;
use crate::engine::state::State;
use crate::engine::tokio::{RuntimeProbe, waiting_would_stall};
use crate::foundation::sync::now;
use crate::pool::{Demand, Lane, Request, poll_again_without_clock};
use crate::report::{Progress, Report};
use crate::schedule::policy::THREAD_RETRY;

/// A teardown keeps its report for as long as a clone of its handle lives. Stuck steps keep the
/// [`Run`], and not this.
#[derive(Clone)]
pub(crate) struct RunHandle(Arc<Owner>);

struct Owner(Arc<Run>);

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(report) = self.0.completion.forget().filter(Report::has_client_errors) {
            self.0.pool.discard(report);
        }
    }
}

impl RunHandle {
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self(Arc::new(Owner(run)))
    }

    fn run(&self) -> &Arc<Run> {
        &self.0.0
    }

    pub(crate) fn downgrade(&self) -> Weak<dyn Control> {
        self.run().this.clone()
    }

    /// The callback runs on whichever thread finishes the teardown, so it must run no client code.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn when_finished(&self, callback: impl FnOnce(&Report) + Send + 'static) {
        self.run().completion.when_finished(Box::new(callback));
    }

    #[cfg(feature = "lifecycle")]
    pub(crate) fn interrupt(&self) {
        self.run().interrupt(crate::schedule::ROOT);
    }

    pub(crate) fn progress(&self) -> Progress {
        self.run().progress()
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.run().update(|_| ());
        self.run().completion.report().is_some()
    }

    pub(crate) fn has_no_worker(&self) -> bool {
        self.run().pool.is_starved() && !self.is_finished()
    }

    pub(crate) fn wait(&self) -> Report {
        let run = self.run();
        if run.update(|state| state.has_async_steps()) {
            if let Some(probe) = RuntimeProbe::send_to_own() {
                run.update(|state| state.set_probe_of_caller(probe));
            }
        }
        self.wait_while(|| !run.pool.has_timekeeper())
    }

    /// Waits and leaves the report with this handle, whose drop keeps the report's errors off this thread.
    pub(crate) fn wait_without_report(&self) {
        _ = self.wait();
    }

    /// Does the work on this thread, for when there is no other. A stuck step is then not bounded.
    pub(crate) fn wait_as_worker(&self) {
        let request = Request {
            lane: Lane::Steps,
            demand: Demand::ExtraWorker,
            is_late: false,
        };
        _ = self.wait_while(|| {
            self.run().work_through(request);
            true
        });
    }

    /// `slot` is where this future's waker is kept.
    pub(crate) fn poll(&self, slot: &mut Option<usize>, cx: &Context<'_>) -> Poll<Report> {
        let completion = &self.run().completion;
        if completion.report().is_none() {
            self.run().update(|_| ());
        }
        let report = completion.report_or_wake(slot, cx.waker().clone());
        if report.is_none() {
            poll_again_without_clock(cx);
        }
        report.map_or(Poll::Pending, Poll::Ready)
    }

    pub(crate) fn waiting_would_stall(&self) -> bool {
        waiting_would_stall(self.run().update(|state| state.has_async_steps()))
    }

    pub(crate) fn warn_that_guard_did_not_wait(&self) {
        (self.run()).update(|state| state.emit(&TeardownEvent::GuardDidNotWait, None));
    }

    /// `attend` says whether it must be called again shortly.
    fn wait_while(&self, attend: impl Fn() -> bool) -> Report {
        let run = self.run();
        loop {
            let retry = attend().then(|| now() + THREAD_RETRY);
            // Waking for the deadline itself is quicker than being woken by the clock thread.
            let deadline = run
                .update(State::next_deadline)
                .map(|at| run.instant_at(at));
            run.completion
                .sleep(deadline.into_iter().chain(retry).min());
            if let Some(report) = run.completion.report() {
                return report;
            }
        }
    }
}
