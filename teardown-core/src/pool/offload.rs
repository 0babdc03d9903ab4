//! Moves foreign code off threads that must not run it: the caller's, and the clock thread.

use std::sync::Arc;
use std::task::Waker;

use super::request::{Demand, Lane, Request, Service};
use super::state::Alarm;
use super::threads::{Pool, current_worker};
use crate::foundation::sync::{Mutex, now};
use crate::foundation::unwind::contain;
use crate::schedule::policy::THREAD_RETRY;

const URGENT: Request = Request {
    lane: Lane::Releases,
    demand: Demand::FirstWorker,
    is_late: false,
};

/// Code that runs once, on whichever thread takes it first.
struct Once {
    pool: &'static Pool,
    code: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Pool {
    /// Runs the code on a worker, at the priority of a release. Call it with no lock held.
    pub(crate) fn run(&'static self, code: impl FnOnce() + Send + 'static) {
        self.queue(Box::new(code));
        self.dispatch();
    }

    /// Runs the code at once if this thread is a worker, and else on one.
    pub(crate) fn run_off_caller(&'static self, code: impl FnOnce() + Send + 'static) {
        match current_worker() {
            Some(_) => contain(code),
            None => self.run(code),
        }
    }

    /// Drops a value on a worker, because its `Drop` may be a client's.
    pub(crate) fn discard(&'static self, value: impl Send + 'static) {
        self.run_off_caller(|| drop(value));
    }

    /// Wakes a task from a worker, because an executor's waker may block. If no worker can be had,
    /// the clock thread or else this one takes that risk, since the task would otherwise miss its deadline.
    pub(crate) fn wake(&'static self, waker: Waker) {
        if current_worker().is_some() {
            return contain(|| waker.wake());
        }
        let wake = self.queue(Box::new(|| waker.wake()));
        self.set_alarm(now() + THREAD_RETRY, Arc::clone(&wake) as _);
        self.dispatch();
        if !self.has_timekeeper() {
            contain(|| wake.run());
        }
    }

    fn queue(&'static self, code: Box<dyn FnOnce() + Send>) -> Arc<Once> {
        let code = Mutex::new(Some(code));
        let once = Arc::new(Once { pool: self, code });
        self.request(Arc::clone(&once) as _, URGENT, 1);
        once
    }
}

impl Once {
    fn run(&self) {
        let code = self.code.lock().take();
        if let Some(code) = code {
            code();
        }
    }
}

impl Service for Once {
    fn serve(self: Arc<Self>, _: Request) {
        self.run();
    }
}

impl Alarm for Once {
    fn ring(self: Arc<Self>) {
        if self.pool.is_exhausted() {
            self.run();
        } else if self.code.lock().is_some() {
            self.pool
                .set_alarm(now() + THREAD_RETRY, Arc::clone(&self) as _);
        }
    }
}
