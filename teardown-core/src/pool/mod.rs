//! Where work runs: plain detached threads, and one launcher that adds them and keeps the time.
//!
//! tokio can do neither job. One blocked step can stall its timer, its blocking pool stops at 512
//! threads, and a runtime's drop waits for that pool.
//!
//! The methods that queue something only take the pool's lock, so they may be called under
//! another. Follow them with [`Pool::kick`], under none.

mod launcher;
mod sleep;
mod worker;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use launcher::Launcher;
pub(crate) use sleep::{Sleep, stand_in_for_launcher};
pub(crate) use worker::{WorkerName, current_worker};

use crate::foundation::sync::{Condvar, Mutex, now};

/// The most workers that run steps at once. Releases get workers beyond it.
const MAX_STEP_WORKERS: usize = 10_000;
/// How long a thread with nothing to do stays.
const LINGER: Duration = Duration::from_millis(300);
/// How soon the OS is asked again after it refused a thread.
pub(crate) const RETRY: Duration = Duration::from_millis(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Releases, drops and warnings: served first, and exempt from the cap.
    Urgent,
    Steps,
}

pub(crate) trait Work: Send + Sync {
    /// Runs on a worker, once for each call, and may never return.
    fn serve(self: Arc<Self>, lane: Lane);
}

pub(crate) trait Alarm: Send + Sync {
    /// Runs on the launcher, so neither this nor the alarm's drop may run client code.
    fn ring(self: Arc<Self>);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AlarmKey(Instant, u64);

pub(crate) struct Pool {
    state: Mutex<State>,
    wake_worker: Condvar,
    wake_launcher: Condvar,
}

struct State {
    /// Each call asks for one worker, and stays here until it gets one.
    calls: [VecDeque<Arc<dyn Work>>; 2],
    /// Calls for which no idle worker has been woken yet.
    unannounced: usize,
    idle: usize,
    starting: usize,
    /// Requests for a thread that the OS has not answered yet.
    asking: usize,
    on_steps: usize,
    names: worker::Names,
    launcher: Launcher,
    alarms: BTreeMap<AlarmKey, Arc<dyn Alarm>>,
    alarms_set: u64,
    /// When to ask for a thread again, if the last request was refused.
    retry_at: Option<Instant>,
}

#[cfg(not(all(test, teardown_model)))]
static POOL: Pool = Pool::new();
#[cfg(all(test, teardown_model))]
shuttle::lazy_static! {
    static ref POOL: Pool = Pool::new();
}

pub(crate) fn pool() -> &'static Pool {
    &POOL
}

impl Pool {
    const fn new() -> Self {
        Self {
            state: Mutex::new(State {
                calls: [VecDeque::new(), VecDeque::new()],
                unannounced: 0,
                idle: 0,
                starting: 0,
                asking: 0,
                on_steps: 0,
                names: worker::Names::new(),
                launcher: Launcher::Absent,
                alarms: BTreeMap::new(),
                alarms_set: 0,
                retry_at: None,
            }),
            wake_worker: Condvar::new(),
            wake_launcher: Condvar::new(),
        }
    }

    /// Asks for `count` workers.
    pub(crate) fn call(&self, work: &Arc<dyn Work>, lane: Lane, count: usize) {
        let mut state = self.state.lock();
        state.calls[lane as usize].extend(std::iter::repeat_n(work, count).cloned());
        state.unannounced += count;
    }

    /// Drops a value on a worker, because its `Drop` may be a client's. It also kicks.
    pub(crate) fn discard(&'static self, value: impl Send + 'static) {
        struct Discard<T>(Mutex<Option<T>>);

        impl<T: Send> Work for Discard<T> {
            fn serve(self: Arc<Self>, _: Lane) {
                let value = self.0.lock().take();
                drop(value);
            }
        }

        let work: Arc<dyn Work> = Arc::new(Discard(Mutex::new(Some(value))));
        self.call(&work, Lane::Urgent, 1);
        self.kick();
    }

    pub(crate) fn set_alarm(&self, at: Instant, alarm: Arc<dyn Alarm>) -> AlarmKey {
        let mut state = self.state.lock();
        state.alarms_set += 1;
        let key = AlarmKey(at, state.alarms_set);
        state.alarms.insert(key, alarm);
        key
    }

    pub(crate) fn cancel_alarm(&self, key: AlarmKey) {
        let alarm = self.state.lock().alarms.remove(&key);
        drop(alarm);
    }

    /// Wakes or starts the threads that the queued calls and alarms need.
    pub(crate) fn kick(&'static self) {
        let mut state = self.state.lock();
        let to_wake = std::mem::take(&mut state.unannounced).min(state.idle);
        let wake_launcher = state.rouse_launcher();
        if state.launcher == Launcher::Absent && state.needs_launcher() && state.may_spawn() {
            state.launcher = Launcher::Starting;
            // The first worker comes from here, so that it is already at work while the launcher
            // starts. Any more from here could keep the caller past its deadline.
            if state.shortage() > 0 {
                state = self.add_worker(state);
            }
            drop(state);
            self.start_launcher();
        } else {
            drop(state);
        }
        for _ in 0..to_wake {
            self.wake_worker.notify_one();
        }
        if wake_launcher {
            self.wake_launcher.notify_one();
        }
    }

    /// False while alarms would not ring. Whoever waits must then keep the time itself.
    pub(crate) fn keeps_time(&self) -> bool {
        let launcher = self.state.lock().launcher;
        !matches!(launcher, Launcher::Absent | Launcher::Starting)
    }

    /// Whether calls wait because no worker is free and the OS, asked now, gives no thread.
    pub(crate) fn is_starved(&'static self) -> bool {
        let state = self.state.lock();
        // A thread that was given just now shows that the OS gives them, so a burst of callers
        // leaves the asking to the launcher.
        let given = state.starting.saturating_sub(state.asking);
        let is_given_more = given > 0 && state.retry_at.is_none();
        !is_given_more && state.servable() > state.idle + given && {
            let state = self.add_worker(state);
            state.retry_at.is_some()
        }
    }
}

impl State {
    /// The calls that no idle or starting worker will take.
    fn shortage(&self) -> usize {
        self.servable().saturating_sub(self.idle + self.starting)
    }

    fn servable(&self) -> usize {
        let room = MAX_STEP_WORKERS - self.on_steps;
        let steps = self.calls[Lane::Steps as usize].len().min(room);
        self.calls[Lane::Urgent as usize].len() + steps
    }

    fn needs_launcher(&self) -> bool {
        self.shortage() > 0 || !self.alarms.is_empty()
    }

    fn may_spawn(&self) -> bool {
        self.retry_at.is_none_or(|at| now() >= at)
    }
}
