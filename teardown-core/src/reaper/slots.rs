//! The count of slots, the line for them, and the closes that hold them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::AcquireError;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;
use crate::foundation::time::deadline_after;

pub(super) struct Slots {
    max: usize,
    state: Mutex<State>,
    close_ended: Notifier,
}

#[derive(Default)]
struct State {
    /// Zero whenever anyone is in line, since a returned slot goes straight to the first of them.
    free: usize,
    line: BTreeMap<u64, Arc<Notifier>>,
    /// Those who were handed a slot and have not yet woken to take it.
    served: BTreeSet<u64>,
    closing: BTreeSet<u64>,
    /// Numbers both places in line and closes, in order of arrival.
    next_id: u64,
    refusing: bool,
}

impl State {
    fn take_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    /// Takes a slot back. Returns whom to wake once the lock is let go.
    fn hand_on(&mut self) -> Option<Arc<Notifier>> {
        let Some((id, waiter)) = self.line.pop_first() else {
            self.free += 1;
            return None;
        };
        self.served.insert(id);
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
        self.state.lock().line.len()
    }

    pub(super) fn try_take(&self) -> Result<(), AcquireError> {
        self.take_from(&mut self.state.lock())
    }

    /// Takes a free slot (`None`), or else a place in line.
    pub(super) fn take_or_queue(&self) -> Result<Option<Place<'_>>, AcquireError> {
        let mut state = self.state.lock();
        match self.take_from(&mut state) {
            Err(AcquireError::Full) => {
                let (id, called) = (state.take_id(), Arc::new(Notifier::new()));
                state.line.insert(id, Arc::clone(&called));
                Ok(Some(Place {
                    slots: self,
                    id,
                    called,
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
        let next = state.hand_on();
        drop(state);
        if let Some(next) = next {
            next.notify();
        }
        if ended {
            self.close_ended.notify();
        }
    }

    /// Fails those in line and all who come later. Returns the newest close that is under way.
    pub(super) fn refuse(&self) -> Option<u64> {
        let mut state = self.state.lock();
        state.refusing = true;
        let line = std::mem::take(&mut state.line);
        let newest = state.closing.last().copied();
        drop(state);
        line.values().for_each(|waiter| waiter.notify());
        newest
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

/// A place in line. Dropping it leaves the line, and passes on a slot that it was handed.
pub(super) struct Place<'a> {
    slots: &'a Slots,
    id: u64,
    pub(super) called: Arc<Notifier>,
}

impl Place<'_> {
    /// `None` while still in line. After `Ok` the caller owns a slot.
    pub(super) fn claim(&self) -> Option<Result<(), AcquireError>> {
        let mut state = self.slots.state.lock();
        if state.served.remove(&self.id) {
            Some(Ok(()))
        } else {
            state.refusing.then_some(Err(AcquireError::Closed))
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut state = self.slots.state.lock();
        state.line.remove(&self.id);
        let unclaimed = state.served.remove(&self.id);
        drop(state);
        if unclaimed {
            self.slots.give_back(None);
        }
    }
}
