//! Who runs the closure when several callers drain at once, and who gets its result.

use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::sync::{Arc, OnceLock};
use std::thread;

use super::GateError;
use super::door::Door;
use crate::foundation::sync::Mutex;

/// Where a drain's result is left. Its callers hold it, as the next drain may begin before they wake.
type Answer<T> = Arc<OnceLock<Result<T, GateError>>>;

/// The drain under way, if any. The door's flags change only under this lock.
pub(super) struct Drains<T> {
    current: Mutex<Option<Drain<T>>>,
}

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
    pub(super) fn join<'a>(&'a self, door: &'a Door) -> Result<Caller<'a, T>, GateError> {
        let mut current = self.current.lock();
        if door.is_closed() {
            return Err(GateError::Closed);
        }
        let drain = current.get_or_insert_with(|| {
            door.begin_drain();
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
            door,
            id: drain.arrivals,
            answer: Arc::clone(&drain.answer),
        })
    }

    pub(super) fn close(&self, door: &Door) {
        // Under the lock, so a closure has either begun already or never will.
        let current = self.current.lock();
        door.close();
        drop(current);
        door.changed.notify();
    }

    pub(super) fn is_closure_running(&self) -> bool {
        self.current
            .lock()
            .as_ref()
            .is_some_and(|drain| drain.closure_running)
    }
}

/// What ends a caller's wait.
pub(super) enum Turn {
    /// The passes are back and this caller leads.
    Run,
    /// Another caller's closure has ended.
    Answered,
    Closed,
}

/// One call's part in a drain. Dropping it leaves the drain.
pub(super) struct Caller<'a, T> {
    drains: &'a Drains<T>,
    door: &'a Door,
    id: u64,
    answer: Answer<T>,
}

impl<T> Caller<'_, T> {
    /// `None` while this caller must go on waiting.
    pub(super) fn turn(&self) -> Option<Turn> {
        let mut current = self.drains.current.lock();
        let Some(drain) = self.own(&mut current) else {
            return Some(Turn::Answered);
        };
        if drain.closure_running {
            None
        } else if self.door.is_closed() {
            Some(Turn::Closed)
        } else if drain.callers.first() == Some(&self.id) && self.door.in_flight() == 0 {
            drain.closure_running = true;
            Some(Turn::Run)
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
        self.door.reopen();
        drop(current);
        self.door.changed.notify();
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

    fn own<'d>(&self, current: &'d mut Option<Drain<T>>) -> Option<&'d mut Drain<T>> {
        current
            .as_mut()
            .filter(|drain| Arc::ptr_eq(&drain.answer, &self.answer))
    }
}

impl<T> Drop for Caller<'_, T> {
    fn drop(&mut self) {
        let mut current = self.drains.current.lock();
        let Some(drain) = self.own(&mut current) else {
            return;
        };
        let led = drain.callers.first() == Some(&self.id);
        drain.callers.remove(&self.id);
        if !led {
            return;
        }
        // An async leader can be cancelled in the middle of its closure.
        drain.closure_running = false;
        if drain.callers.is_empty() {
            *current = None;
            self.door.reopen();
        }
        drop(current);
        self.door.changed.notify();
    }
}
