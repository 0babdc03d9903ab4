//! The threads that run client code.

use std::cell::Cell;
use std::sync::Arc;

use super::{LINGER, Lane, MAX_STEP_WORKERS, Pool, RETRY, State, Work};
use crate::foundation::sync::{MutexGuard, now, spawn, thread_local};
use crate::foundation::unwind::contain;

thread_local! {
    static CURRENT: Cell<Option<&'static WorkerName>> = const { Cell::new(None) };
}

/// The worker that this thread is, if it is one.
#[inline]
pub(crate) fn current_worker() -> Option<&'static WorkerName> {
    CURRENT.with(Cell::get)
}

#[derive(Debug)]
pub(crate) struct WorkerName(String);

impl WorkerName {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// Names are never freed, so that an entry holds one for the price of a pointer. They are reused,
/// which bounds them by the most workers that ever ran at once.
pub(super) struct Names {
    made: usize,
    free: Vec<&'static WorkerName>,
}

impl Names {
    pub(super) const fn new() -> Self {
        Self {
            made: 0,
            free: Vec::new(),
        }
    }

    fn take(&mut self) -> &'static WorkerName {
        self.free.pop().unwrap_or_else(|| {
            self.made += 1;
            Box::leak(Box::new(WorkerName(format!("teardown-{}", self.made))))
        })
    }
}

impl Pool {
    /// Starts a worker, with the lock let go meanwhile. The thread's closure holds no call, so a
    /// refusal drops no client.
    pub(super) fn add_worker<'a>(
        &'static self,
        mut state: MutexGuard<'a, State>,
    ) -> MutexGuard<'a, State> {
        state.starting += 1;
        state.asking += 1;
        let name = state.names.take();
        drop(state);
        let spawned = spawn(name.0.clone(), move || self.work(name));

        let mut state = self.state.lock();
        state.asking -= 1;
        state.retry_at = spawned.is_err().then(|| now() + RETRY);
        if spawned.is_err() {
            state.starting -= 1;
            state.names.free.push(name);
            // The launcher may have gone to sleep counting on this worker.
            if state.rouse_launcher() {
                self.wake_launcher.notify_one();
            }
        }
        state
    }

    fn work(&self, name: &'static WorkerName) {
        CURRENT.with(|current| current.set(Some(name)));
        let mut state = self.state.lock();
        state.starting -= 1;
        let mut leave_at = None;
        loop {
            // The last look for a call and the leaving happen under one lock, so no call is left
            // counting on a worker that has gone.
            if let Some((work, lane)) = state.take_call() {
                let on_steps = usize::from(lane == Lane::Steps);
                state.on_steps += on_steps;
                drop(state);
                contain(|| work.serve(lane));
                state = self.state.lock();
                state.on_steps -= on_steps;
                leave_at = None;
                continue;
            }
            let leave_at = *leave_at.get_or_insert_with(|| now() + LINGER);
            if now() >= leave_at {
                return state.names.free.push(name);
            }
            state.idle += 1;
            state = self.wake_worker.wait_until(state, leave_at);
            state.idle -= 1;
        }
    }
}

impl State {
    fn take_call(&mut self) -> Option<(Arc<dyn Work>, Lane)> {
        let lane = if !self.calls[Lane::Urgent as usize].is_empty() {
            Lane::Urgent
        } else if self.on_steps < MAX_STEP_WORKERS {
            Lane::Steps
        } else {
            return None;
        };
        Some((self.calls[lane as usize].pop_front()?, lane))
    }
}
