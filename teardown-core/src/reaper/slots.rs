//! The count of slots, the queue for them, and the closes that hold them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::error::AcquireError;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;
use crate::foundation::time::deadline_after;

pub(super) struct Slots {
    max: usize,
    state: Mutex<State>,
    close_ended: Notifier,
}

/// - Each slot is free, granted, or held by a `Slot`. Those in `closing` are held.
/// - `free` is zero while anyone is queued, since a returned slot goes straight to the first.
/// - The queue is empty once `refusing` is set, and that is never cleared.
#[derive(Default)]
struct State {
    free: usize,
    queue: BTreeMap<u64, Arc<Notifier>>,
    /// Waiters that were given a slot and have not yet woken to take it.
    granted: BTreeSet<u64>,
    closing: BTreeSet<u64>,
    /// Numbers both waiters and closes, in order of arrival.
    next_id: u64,
    refusing: bool,
}

impl State {
    fn take_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    /// Takes a slot back. Returns whom to wake once the lock is let go.
    fn grant_or_free(&mut self) -> Option<Arc<Notifier>> {
        let Some((id, waiter)) = self.queue.pop_first() else {
            self.free += 1;
            return None;
        };
        self.granted.insert(id);
        Some(waiter)
    }
}

impl Slots {
    pub(super) fn new(max: usize) -> Self {
        let state = Mutex::new(State {
            free: max,
            ..State::default()
        });
        Self {
            max,
            state,
            close_ended: Notifier::new(),
        }
    }

    pub(super) fn max(&self) -> usize {
        self.max
    }

    pub(super) fn available(&self) -> usize {
        self.state.lock().free
    }

    pub(super) fn waiting(&self) -> usize {
        self.state.lock().queue.len()
    }

    pub(super) fn try_take(&self) -> Result<(), AcquireError> {
        self.take_from(&mut self.state.lock())
    }

    /// Takes a free slot (`None`), or else a place in the queue.
    pub(super) fn take_or_queue(&self) -> Result<Option<Waiter<'_>>, AcquireError> {
        let mut state = self.state.lock();
        match self.take_from(&mut state) {
            Err(AcquireError::Full) => {
                let (id, notifier) = (state.take_id(), Arc::new(Notifier::new()));
                state.queue.insert(id, Arc::clone(&notifier));
                Ok(Some(Waiter {
                    slots: self,
                    id,
                    notifier,
                }))
            }
            taken => taken.map(|()| None),
        }
    }

    fn take_from(&self, state: &mut State) -> Result<(), AcquireError> {
        if self.max == 0 {
            return Err(AcquireError::ZeroCapacity);
        }
        if state.refusing {
            return Err(AcquireError::Closed);
        }
        state.free = state.free.checked_sub(1).ok_or(AcquireError::Full)?;
        Ok(())
    }

    /// Records that a taken slot's client is being closed.
    pub(super) fn begin_close(&self) -> u64 {
        let mut state = self.state.lock();
        let id = state.take_id();
        state.closing.insert(id);
        id
    }

    /// Returns a slot and ends its close, if it had one, in one step: whoever finds the reaper idle
    /// also finds those slots free.
    pub(super) fn give_back(&self, close: Option<u64>) {
        let mut state = self.state.lock();
        let ended = close.is_some_and(|id| state.closing.remove(&id));
        let next = state.grant_or_free();
        drop(state);
        if let Some(next) = next {
            next.notify();
        }
        if ended {
            self.close_ended.notify();
        }
    }

    /// Fails those in the queue and all who come later. Returns the newest close that is under way.
    pub(super) fn refuse_acquires(&self) -> Option<u64> {
        let mut state = self.state.lock();
        state.refusing = true;
        let queue = std::mem::take(&mut state.queue);
        let newest = state.closing.last().copied();
        drop(state);
        queue.values().for_each(|waiter| waiter.notify());
        newest
    }

    /// How many of the closes up to and including `newest` are under way.
    pub(super) fn count_closes(&self, newest: u64) -> usize {
        self.state.lock().closing.range(..=newest).count()
    }

    /// Waits for the closes up to and including `newest`.
    pub(super) fn await_closes(&self, newest: u64, timeout: Duration) -> bool {
        let ended = || {
            self.state
                .lock()
                .closing
                .first()
                .is_none_or(|&oldest| oldest > newest)
        };
        self.close_ended
            .wait_until(deadline_after(timeout), || ended().then_some(()))
            .is_some()
    }
}

/// A caller in the queue. Dropping it leaves the queue, and passes on a slot that it was handed.
pub(super) struct Waiter<'a> {
    slots: &'a Slots,
    id: u64,
    pub(super) notifier: Arc<Notifier>,
}

impl Waiter<'_> {
    /// `None` while still in the queue. After `Ok` the caller owns a slot.
    pub(super) fn claim(&self) -> Option<Result<(), AcquireError>> {
        let mut state = self.slots.state.lock();
        if state.granted.remove(&self.id) {
            Some(Ok(()))
        } else {
            state.refusing.then_some(Err(AcquireError::Closed))
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut state = self.slots.state.lock();
        state.queue.remove(&self.id);
        let unclaimed = state.granted.remove(&self.id);
        drop(state);
        if unclaimed {
            self.slots.give_back(None);
        }
    }
}
