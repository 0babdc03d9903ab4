//! Keeps the time: the alarms, the thread that rings them, and the caller that stands in for it.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::state::{Alarm, AlarmKey, ClockThread};
use super::threads::{LINGER, Locked, Pool};
use crate::foundation::sync::{now, spawn};
use crate::foundation::unwind::contain;

/// Time for the first worker to start and run a few quick steps. If it blocks, the next worker
/// waits for this and for the clock thread to start.
const CALLER_KEEPS_TIME: Duration = Duration::from_micros(250);

impl Pool {
    pub(crate) fn set_alarm(&self, at: Instant, alarm: Arc<dyn Alarm>) -> AlarmKey {
        let mut state = self.state.lock();
        let key = AlarmKey(at, state.next_number());
        state.alarms.insert(key, alarm);
        key
    }

    pub(crate) fn cancel_alarm(&self, key: AlarmKey) {
        let alarm = self.state.lock().alarms.remove(&key);
        drop(alarm);
    }

    /// Calls `wait` if the clock thread has yet to be asked for. It must return by the instant that
    /// it is given. Quick steps end meanwhile, and then that thread is never started.
    pub(crate) fn keep_time_on_caller(&'static self, wait: impl FnOnce(Instant)) {
        let mut state = self.state.lock();
        if state.clock == ClockThread::LeftToWorker {
            state.clock = ClockThread::LeftToCaller;
            drop(state);
            wait(now() + CALLER_KEEPS_TIME);
            self.ask_for_clock();
        }
    }

    /// Starts the clock thread now if there is anything for it to do, and says whether alarms will
    /// ring. If not, whoever waits must keep the time itself.
    pub(crate) fn ask_for_clock(&'static self) -> bool {
        let mut state = self.state.lock();
        state.stop_putting_off_clock();
        if state.lacks_clock() && state.next_duty().is_some() && state.may_spawn() {
            state = self.add_clock(state).0;
        }
        // Another thread may be asking, and no answer yet is not a refusal.
        let state = self.await_answer_about_clock(state);
        state.has_clock() || state.next_duty().is_none()
    }

    /// Lets go of the lock meanwhile.
    pub(super) fn add_clock<'a>(
        &'static self,
        mut state: Locked<'a>,
    ) -> (Locked<'a>, io::Result<()>) {
        state.clock = ClockThread::Requested;
        drop(state);
        let life = move || self.keep_time(self.state.lock());
        let spawned = spawn("teardown-clock".to_owned(), life);

        let mut state = self.state.lock();
        state.record_clock(spawned.is_ok());
        self.clock_answered.notify_all();
        (state, spawned)
    }

    /// Waits while another thread is asking the OS for the clock thread.
    pub(super) fn await_answer_about_clock<'a>(&self, mut state: Locked<'a>) -> Locked<'a> {
        while state.clock == ClockThread::Requested {
            state = self.clock_answered.wait(state);
        }
        state
    }

    /// The life of the clock thread. It runs no client code, so it cannot get stuck.
    pub(super) fn keep_time(&'static self, mut state: Locked<'static>) {
        let mut exit_at = None;
        loop {
            state.clock = ClockThread::Awake;
            // The alarms that are due and one new worker take turns, so neither starves the other.
            let began = now();
            while let Some(due) = state
                .alarms
                .first_entry()
                .filter(|due| due.key().0 <= began)
            {
                let alarm = due.remove();
                drop(state);
                contain(|| alarm.ring());
                state = self.state.lock();
            }
            if state.lacks_workers() && state.may_spawn() {
                state = self.add_worker(state).0;
                continue;
            }

            // It wakes every so often, so that cancelling an alarm need not wake it.
            let soon = now() + LINGER;
            let wake_at = match state.next_duty() {
                Some(duty) => {
                    exit_at = None;
                    Some(duty.min(soon))
                }
                None if state.standby > 0 => None,
                None if now() < *exit_at.get_or_insert(soon) => exit_at,
                None => return state.clock = ClockThread::Absent,
            };
            state.clock = ClockThread::Asleep(wake_at);
            state = self.wake_clock.wait_until_or_notified(state, wake_at);
        }
    }
}
