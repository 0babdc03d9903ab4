//! The right to a teardown's report, and the ways to wait for it.

use std::mem;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::time::Instant;

use super::Run;
use super::state::State;
use crate::engine::events::TeardownEvent;
use crate::engine::tokio::{RuntimeProbe, waiting_would_stall};
use crate::foundation::sync::{MutexGuard, now};
use crate::foundation::time::instant_at;
use crate::pool::{Demand, Lane, Request, poll_again_without_clock};
use crate::report::{Progress, Report};

/// A teardown keeps its report for as long as a clone of its handle lives. Stuck steps keep the
/// [`Run`], and not this.
#[derive(Clone)]
pub(crate) struct RunHandle(Arc<Owner>);

struct Owner(Arc<Run>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.forget_report();
    }
}

impl RunHandle {
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self(Arc::new(Owner(run)))
    }

    fn run(&self) -> &Arc<Run> {
        &self.0.0
    }

    pub(crate) fn downgrade(&self) -> Weak<Run> {
        Arc::downgrade(self.run())
    }

    #[allow(dead_code)]
    pub(crate) fn when_finished(&self, callback: impl FnOnce(&Report) + Send + 'static) {
        let mut state = self.run().state.lock();
        match final_report(&state) {
            Some(report) => (drop(state), callback(&report)).1,
            None => state.when_finished.push(Box::new(callback)),
        }
    }

    #[allow(dead_code)]
    pub(crate) fn bound(&self) -> Instant {
        instant_at(self.run().started, self.run().state.lock().schedule.bound())
    }

    pub(crate) fn started(&self) -> Instant {
        self.run().started
    }

    pub(crate) fn interrupt(&self) {
        self.run().interrupt();
    }

    pub(crate) fn progress(&self) -> Progress {
        self.run().progress()
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.run().update(|_| ());
        self.run().state.lock().is_finished
    }

    pub(crate) fn has_no_worker(&self) -> bool {
        self.run().pool.is_starved() && !self.is_finished()
    }

    pub(crate) fn wait(&self) -> Report {
        self.wait_for(final_report)
    }

    /// Waits without taking the report, whose errors this thread might otherwise be the one to drop.
    pub(crate) fn wait_without_report(&self) {
        self.wait_for(|state| state.is_finished.then_some(()));
    }

    /// Does the work on this thread, for when there is no other. A stuck step is then not bounded.
    pub(crate) fn wait_as_worker(&self) {
        let request = Request {
            lane: Lane::Steps,
            demand: Demand::ExtraWorker,
            is_late: false,
        };
        let work = || {
            self.run().work_through(request, |_| ());
            true
        };
        self.wait_while(work, |state| state.is_finished.then_some(()));
    }

    /// `slot` is where this future's waker is kept.
    pub(crate) fn poll(&self, slot: &mut Option<usize>, cx: &Context<'_>) -> Poll<Report> {
        self.run().update(|_| ());
        let mut waker = cx.waker().clone();
        let mut state = self.run().state.lock();
        if let Some(report) = final_report(&state) {
            return Poll::Ready(report);
        }
        if let Some(slot) = *slot {
            mem::swap(&mut state.wakers[slot], &mut waker);
        } else {
            *slot = Some(state.wakers.len());
            state.wakers.push(waker);
        }
        drop(state);
        poll_again_without_clock(cx);
        Poll::Pending
    }

    pub(crate) fn waiting_would_stall(&self) -> bool {
        let has_async_steps = self.run().state.lock().has_async_steps;
        waiting_would_stall(has_async_steps)
    }

    pub(crate) fn warn_that_guard_did_not_wait(&self) {
        self.run()
            .update(|state| state.emit(&TeardownEvent::GuardDidNotWait, None));
    }

    fn wait_for<T>(&self, result: impl Fn(&State) -> Option<T>) -> T {
        let run = self.run();
        if run.state.lock().has_async_steps {
            if let Some(probe) = RuntimeProbe::send_to_own() {
                run.state.lock().inspections.probe_of_caller = Some(probe);
            }
        }
        self.wait_while(|| !run.pool.has_timekeeper(), result)
    }

    /// `attend` says whether it must be called again shortly.
    fn wait_while<T>(&self, attend: impl Fn() -> bool, result: impl Fn(&State) -> Option<T>) -> T {
        let run = self.run();
        loop {
            let retry = attend().then(|| now() + crate::schedule::policy::THREAD_RETRY);
            let state = self.sleep(run.state.lock(), retry);
            if let Some(result) = result(&state) {
                return result;
            }
            run.update_locked(state, |_| ());
        }
    }

    /// Returns when the teardown finishes or is due to change, and at `until` if not sooner.
    fn sleep<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        until: Option<Instant>,
    ) -> MutexGuard<'a, State> {
        if state.is_finished {
            return state;
        }
        // Waking for the deadline itself is quicker than being woken by the clock thread.
        let run = self.run();
        let deadline = state.next_deadline().map(|at| instant_at(run.started, at));
        (run.finished).wait_until_or_notified(state, deadline.into_iter().chain(until).min())
    }
}

fn final_report(state: &State) -> Option<Report> {
    state.report.as_ref().filter(|_| state.is_finished).cloned()
}
