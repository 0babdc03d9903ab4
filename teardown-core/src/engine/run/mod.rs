//! A started teardown: the schedule, driven by the clock and by workers.
//!
//! Whoever touches a teardown first brings its schedule up to the present, so it does not matter
//! whether the clock thread, a worker or a caller of `close` is the one to notice a deadline.

mod context;
mod effects;
mod give_up;
mod handle;
mod in_place;
mod inspection;
mod job_queue;
mod layout;
mod lock_queue;
pub(crate) mod placed_batch;
mod progress;
mod report_builder;
mod retirement;
mod start;
pub(crate) mod state;
mod subtree;
mod task;
pub(crate) mod tracks;
mod worker;

use std::mem;
use std::sync::Arc;
use std::time::Instant;

pub use context::{StepContext, StepResult};
pub(crate) use handle::RunHandle;
pub(crate) use in_place::Place;
use lock_queue::LockQueue;
#[allow(unused_imports)]
pub(crate) use start::{given_up_steps_are_running, observe_teardowns};
use state::State;
pub(crate) use subtree::Subtree;

use super::events::Subscriber;
use crate::foundation::sync::{Condvar, Mutex, MutexGuard};
use crate::foundation::time::{Nanos, instant_at, nanos_since};
use crate::foundation::unwind::contain;
use crate::pool::{Alarm, Pool};
use crate::schedule::{NodeId, ROOT};

pub(crate) struct Run {
    started: Instant,
    pool: &'static Pool,
    subscriber: Option<Arc<Subscriber>>,
    stopped_by_signal: bool,
    follows_tokio_clock: bool,
    state: Mutex<State>,
    finished: Condvar,
    lock_queue: LockQueue,
}

impl Run {
    pub(crate) fn interrupt(self: &Arc<Self>) {
        self.interrupt_node(ROOT);
    }

    fn interrupt_node(self: &Arc<Self>, node: NodeId) {
        self.update(|state| state.schedule.interrupt(node));
    }

    #[inline]
    fn elapsed(&self) -> Nanos {
        nanos_since(self.started)
    }

    /// The one way to change a teardown.
    #[inline]
    fn update<R>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> R) -> R {
        self.update_locked(self.state.lock(), change)
    }

    #[inline]
    fn update_locked<R>(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        change: impl FnOnce(&mut State) -> R,
    ) -> R {
        state.advance(self.elapsed());
        let result = change(&mut state);
        self.follow_up(state);
        result
    }

    /// Requests workers, sets the alarm and wakes waiters, as the state now asks.
    fn follow_up(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        let follow_up = state.follow_up(self.lock_queue.len());
        let mut needs_dispatch = self.set_alarm(&mut state, follow_up.wake_at);
        if follow_up.needs_workers() {
            for (request, count) in follow_up.requests() {
                self.pool.request(Arc::clone(self) as _, request, count);
            }
            needs_dispatch = true;
        }
        let wakers = follow_up.finishes.then(|| mem::take(&mut state.wakers));
        let after_unlock = state.take_after_unlock();
        drop(state);

        if let Some(wakers) = wakers {
            self.finished.notify_all();
            for waker in wakers {
                match self.follows_tokio_clock {
                    // A paused clock could jump before a worker got to it.
                    true => contain(|| waker.wake()),
                    false => self.pool.wake(waker),
                }
            }
        }
        if needs_dispatch {
            self.pool.dispatch();
        }
        after_unlock.into_iter().flatten().for_each(|code| code());
    }

    /// Whether it set a new one. An alarm that is merely early is left to ring.
    #[inline]
    fn set_alarm(self: &Arc<Self>, state: &mut State, wanted: Option<Nanos>) -> bool {
        let is_replaced = |&mut (at, _): &mut _| wanted.is_none_or(|wanted| wanted < at);
        if let Some((_, key)) = state.alarm.take_if(is_replaced) {
            self.pool.cancel_alarm(key);
        }
        let (None, Some(at)) = (state.alarm, wanted) else {
            return false;
        };
        let key = self
            .pool
            .set_alarm(instant_at(self.started, at), Arc::clone(self) as _);
        state.alarm = Some((at, key));
        true
    }
}

impl Alarm for Run {
    fn ring(self: Arc<Self>) {
        let now = self.elapsed();
        self.update(|state| {
            // The one that rang may have been replaced meanwhile by one that is not yet due.
            if let Some((_, key)) = state.alarm.take_if(|(at, _)| *at <= now) {
                self.pool.cancel_alarm(key);
            }
        });
    }
}
