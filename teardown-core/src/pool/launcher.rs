//! The one thread that runs no client code, and so can be trusted to ring alarms and add workers.

use std::time::Instant;

use super::{LINGER, Pool, RETRY, State};
use crate::foundation::sync::{now, spawn};
use crate::foundation::unwind::contain;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Launcher {
    Absent,
    Starting,
    Awake,
    AsleepUntil(Instant),
}

impl Pool {
    /// The caller has set [`Launcher::Starting`].
    pub(super) fn start_launcher(&'static self) {
        let spawned = spawn("teardown-clock".to_owned(), move || self.launch());
        let mut state = self.state.lock();
        if spawned.is_err() {
            state.launcher = Launcher::Absent;
            state.retry_at = Some(now() + RETRY);
        } else if state.launcher == Launcher::Starting {
            state.launcher = Launcher::Awake;
        }
    }

    fn launch(&'static self) {
        let mut state = self.state.lock();
        let mut leave_at = None;
        loop {
            state.launcher = Launcher::Awake;
            let now = now();
            // Alarms come before each new worker, so a burst of spawning delays none of them.
            if let Some(due) = state.alarms.first_entry().filter(|due| due.key().0 <= now) {
                let alarm = due.remove();
                drop(state);
                contain(|| alarm.ring());
                state = self.state.lock();
                continue;
            }
            if state.shortage() > 0 && state.may_spawn() {
                state = self.add_worker(state);
                continue;
            }

            // It looks in every so often, so that cancelling an alarm need not wake it.
            let mut wake_at = now + LINGER;
            if let Some(next) = state.next_duty() {
                wake_at = wake_at.min(next);
                leave_at = None;
            } else if now >= *leave_at.get_or_insert(wake_at) {
                state.launcher = Launcher::Absent;
                return;
            }
            state.launcher = Launcher::AsleepUntil(wake_at);
            state = self.wake_launcher.wait_until(state, wake_at);
        }
    }
}

impl State {
    /// When the launcher next has something to do.
    fn next_duty(&self) -> Option<Instant> {
        let alarm = self.alarms.keys().next().map(|key| key.0);
        let spawn = (self.shortage() > 0).then(|| self.retry_at.unwrap_or_else(now));
        alarm.into_iter().chain(spawn).min()
    }

    /// Whether the launcher would oversleep, in which case the caller must notify it.
    pub(super) fn rouse_launcher(&mut self) -> bool {
        let Launcher::AsleepUntil(until) = self.launcher else {
            return false;
        };
        let oversleeps = self.next_duty().is_some_and(|next| next < until);
        if oversleeps {
            self.launcher = Launcher::Awake;
        }
        oversleeps
    }
}
