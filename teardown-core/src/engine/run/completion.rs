//! The finished report, and those who wait for it. They need not take the teardown's own lock.

use std::mem;
use std::task::Waker;
use std::time::Instant;

use crate::foundation::sync::{Condvar, Mutex};
use crate::foundation::unwind::contain;
use crate::pool::Pool;
use crate::report::Report;

type Callback = Box<dyn FnOnce(&Report) + Send>;

#[derive(Default)]
pub(super) struct Completion {
    phase: Mutex<Phase>,
    finished: Condvar,
}

enum Phase {
    Awaited(Waiters),
    Finished(Report),
    /// No handle is left, so nobody can ask for the report. Only callbacks may still be waiting.
    Unwanted(Waiters),
}

impl Default for Phase {
    fn default() -> Self {
        Self::Awaited(Waiters::default())
    }
}

#[derive(Default)]
pub(super) struct Waiters {
    wakers: Vec<Waker>,
    callbacks: Vec<Callback>,
}

impl Completion {
    /// Follow it with [`wake`](Self::wake), under no lock.
    pub(super) fn finish(&self, report: Report) -> (Waiters, Report) {
        let mut phase = self.phase.lock();
        let waiters = match &mut *phase {
            Phase::Awaited(waiters) => {
                let waiters = mem::take(waiters);
                *phase = Phase::Finished(report.clone());
                waiters
            }
            Phase::Unwanted(waiters) => mem::take(waiters),
            Phase::Finished(_) => unreachable!("a teardown finishes once"),
        };
        (waiters, report)
    }

    /// With a pool, the wakers are called on a worker.
    pub(super) fn wake(&self, (waiters, report): (Waiters, Report), pool: Option<&'static Pool>) {
        self.finished.notify_all();
        waiters.callbacks.into_iter().for_each(|call| call(&report));
        for waker in waiters.wakers {
            match pool {
                Some(pool) => pool.wake(waker),
                None => contain(|| waker.wake()),
            }
        }
    }

    pub(super) fn report(&self) -> Option<Report> {
        self.phase.lock().report()
    }

    /// May return early. `until` is `None` for no limit.
    pub(super) fn sleep(&self, until: Option<Instant>) {
        let phase = self.phase.lock();
        if let Phase::Awaited(_) = *phase {
            drop(self.finished.wait_until_or_notified(phase, until));
        }
    }

    /// The report, or else the waker is kept in `slot`.
    pub(super) fn report_or_wake(
        &self,
        slot: &mut Option<usize>,
        mut waker: Waker,
    ) -> Option<Report> {
        let mut phase = self.phase.lock();
        match (&mut *phase, *slot) {
            (Phase::Awaited(waiters), Some(slot)) => {
                mem::swap(&mut waiters.wakers[slot], &mut waker)
            }
            (Phase::Awaited(waiters), None) => {
                *slot = Some(waiters.wakers.len());
                waiters.wakers.push(waker);
            }
            _ => {}
        }
        phase.report()
    }

    #[cfg(feature = "lifecycle")]
    pub(super) fn when_finished(&self, callback: Callback) {
        let report = match &mut *self.phase.lock() {
            Phase::Awaited(waiters) | Phase::Unwanted(waiters) => {
                return waiters.callbacks.push(callback);
            }
            Phase::Finished(report) => report.clone(),
        };
        callback(&report);
    }

    /// The last handle is gone. Returns the report if there is one.
    pub(super) fn forget(&self) -> Option<Report> {
        let mut phase = self.phase.lock();
        let (waiters, report) = match mem::take(&mut *phase) {
            Phase::Awaited(waiters) | Phase::Unwanted(waiters) => (waiters, None),
            Phase::Finished(report) => (Waiters::default(), Some(report)),
        };
        *phase = Phase::Unwanted(waiters);
        report
    }
}

impl Phase {
    fn report(&self) -> Option<Report> {
        match self {
            Self::Finished(report) => Some(report.clone()),
            Self::Awaited(_) | Self::Unwanted(_) => None,
        }
    }
}
