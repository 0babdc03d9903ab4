//! Who runs the closure when several callers drain at once, and who gets its result.

use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::sync::{Arc, OnceLock};
use std::thread;

use super::error::GateError;
use super::passes::Passes;
use crate::foundation::sync::Mutex;

/// A drain's result. Each caller holds it, since the next drain may begin before that caller wakes.
type Answer<T> = Arc<OnceLock<Result<T, GateError>>>;

/// The drain under way, if any. The flags of `Passes` change only under this lock.
pub(super) struct Drains<T> {
    current: Mutex<Option<Drain<T>>>,
}

/// It has at least one caller. A closure runs only with no pass out, and only the leader's.
struct Drain<T> {
    /// In order of arrival. The first leads: it is the one to run its closure.
    callers: BTreeSet<u64>,
    arrivals: u64,
    closure_running: bool,
    answer: Answer<T>,
}

impl<T> Drains<T> {
    pub(super) fn new() -> Self {
        Self {
            current: Mutex::new(None),
        }
    }

    /// Joins the drain under way, or begins one.
    pub(super) fn join<'a>(&'a self, passes: &'a Passes) -> Result<Caller<'a, T>, GateError> {
        let mut current = self.current.lock();
        if passes.is_closed() {
            return Err(GateError::Closed);
        }
        let drain = current.get_or_insert_with(|| {
            passes.begin_drain();
            Drain {
                callers: BTreeSet::new(),
                arrivals: 0,
                closure_running: false,
                answer: Answer::default(),
            }
        });
        drain.arrivals += 1;
        drain.callers.insert(drain.arrivals);
        Ok(Caller {
            drains: self,
            passes,
            id: drain.arrivals,
            answer: Arc::clone(&drain.answer),
        })
    }

    pub(super) fn close(&self, passes: &Passes) {
        // Under the lock, so a closure has either begun already or never will.
        let current = self.current.lock();
        passes.close();
        drop(current);
        passes.changed.notify();
    }

    pub(super) fn is_closure_running(&self) -> bool {
        self.current
            .lock()
            .as_ref()
            .is_some_and(|drain| drain.closure_running)
    }
}

/// What ends a caller's wait.
pub(super) enum WaitEnd {
    /// The passes are back and this caller leads.
    RunClosure,
    /// Another caller's closure has ended.
    Answered,
    Closed,
}

/// One call's part in a drain. Dropping it leaves the drain.
pub(super) struct Caller<'a, T> {
    drains: &'a Drains<T>,
    passes: &'a Passes,
    id: u64,
    answer: Answer<T>,
}

impl<T> Caller<'_, T> {
    /// `None` while this caller must go on waiting.
    pub(super) fn wait_end(&self) -> Option<WaitEnd> {
        let mut current = self.drains.current.lock();
        let Some(drain) = self.joined_drain(&mut current) else {
            return Some(WaitEnd::Answered);
        };
        if drain.closure_running {
            None
        } else if self.passes.is_closed() {
            Some(WaitEnd::Closed)
        } else if drain.callers.first() == Some(&self.id) && self.passes.in_flight() == 0 {
            drain.closure_running = true;
            Some(WaitEnd::RunClosure)
        } else {
            None
        }
    }

    /// Ends the drain with what this caller's closure did. Its panic goes on from here.
    pub(super) fn finish(&self, ran: thread::Result<T>) {
        let (answer, panic) = match ran {
            Ok(value) => (Ok(value), None),
            Err(panic) => (Err(GateError::Panicked), Some(panic)),
        };
        // Only the leader gets here, and only once, so the cell is empty.
        self.answer.get_or_init(|| answer);
        let mut current = self.drains.current.lock();
        *current = None;
        self.passes.reopen();
        drop(current);
        self.passes.changed.notify();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }

    pub(super) fn result(&self) -> Result<T, GateError>
    where
        T: Clone,
    {
        self.answer
            .get()
            .cloned()
            .expect("a drain that ends with callers left has an answer")
    }

    /// The drain under way, if it is still the one that this caller joined.
    fn joined_drain<'d>(&self, current: &'d mut Option<Drain<T>>) -> Option<&'d mut Drain<T>> {
        current
            .as_mut()
            .filter(|drain| Arc::ptr_eq(&drain.answer, &self.answer))
    }
}

impl<T> Drop for Caller<'_, T> {
    fn drop(&mut self) {
        let mut current = self.drains.current.lock();
        let Some(drain) = self.joined_drain(&mut current) else {
            return;
        };
        let was_leader = drain.callers.first() == Some(&self.id);
        drain.callers.remove(&self.id);
        if !was_leader {
            return;
        }
        // An async leader can be cancelled in the middle of its closure.
        drain.closure_running = false;
        if drain.callers.is_empty() {
            *current = None;
            self.passes.reopen();
        }
        drop(current);
        self.passes.changed.notify();
    }
}
