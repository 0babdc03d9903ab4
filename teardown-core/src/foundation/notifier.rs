//! Waiting for a condition, from a thread or a task, without polling.

use std::future::poll_fn;
use std::mem;
use std::task::{Poll, Waker};
use std::time::Instant;

use crate::foundation::number_map::NumberMap;
use crate::foundation::sync::{Condvar, Mutex, now};
use crate::foundation::unwind::contain;

/// Wakes whoever waits for a condition that is kept elsewhere.
///
/// Change the condition first, then call `notify` with no lock held, since wakers are user code.
pub(crate) struct Notifier {
    state: Mutex<State>,
    notified: Condvar,
}

#[derive(Default)]
struct State {
    /// Counts notifications, so a thread sees one that came between its check and its sleep.
    epoch: u64,
    wakers: NumberMap<u64, Waker>,
    next_key: u64,
}

impl Notifier {
    pub(crate) fn new() -> Self {
        Self {
            state: Mutex::new(State::default()),
            notified: Condvar::new(),
        }
    }

    pub(crate) fn notify(&self) {
        let wakers = {
            let mut state = self.state.lock();
            state.epoch += 1;
            mem::take(&mut state.wakers)
        };
        self.notified.notify_all();
        wakers
            .into_values()
            .for_each(|waker| contain(|| waker.wake()));
    }

    /// Blocks until `check` gives a value.
    pub(crate) fn wait<T>(&self, mut check: impl FnMut() -> Option<T>) -> T {
        loop {
            let seen = self.state.lock().epoch;
            if let Some(value) = check() {
                return value;
            }
            let mut state = self.state.lock();
            while state.epoch == seen {
                state = self.notified.wait(state);
            }
        }
    }

    /// Blocks until `check` gives a value or the deadline passes. It checks at least once.
    pub(crate) fn wait_until<T>(
        &self,
        deadline: Instant,
        mut check: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        loop {
            let seen = self.state.lock().epoch;
            let value = check();
            if value.is_some() || now() >= deadline {
                return value;
            }
            let state = self.state.lock();
            if state.epoch == seen {
                drop(self.notified.wait_until(state, deadline));
            }
        }
    }

    /// Resolves in the poll in which `check` gives a value, so cancelling never loses one.
    pub(crate) async fn wait_async<T>(&self, mut check: impl FnMut() -> Option<T>) -> T {
        let mut listener = Listener {
            notifier: self,
            key: None,
        };
        poll_fn(|cx| {
            let value = check().or_else(|| {
                listener.listen(cx.waker().clone());
                // A notification may have come before the waker was in place.
                check()
            });
            value.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// One task's place among the wakers, given up when its future is dropped.
struct Listener<'a> {
    notifier: &'a Notifier,
    key: Option<u64>,
}

impl Listener<'_> {
    fn listen(&mut self, waker: Waker) {
        let mut state = self.notifier.state.lock();
        let key = *self.key.get_or_insert_with(|| {
            state.next_key += 1;
            state.next_key
        });
        let replaced = state.wakers.insert(key, waker);
        drop(state);
        drop(replaced);
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            // Bound to a name, so the waker outlives the lock.
            let _waker = self.notifier.state.lock().wakers.remove(&key);
        }
    }
}
