//! A teardown's time on a runtime's clock, which a test may have paused.
//!
//! A paused clock jumps to the next timer whenever the runtime is idle, and the runtime knows nothing
//! of our workers. But it does not jump while one of its blocking tasks runs, so we keep one running
//! for as long as a worker has something to do.

use std::sync::{Weak, mpsc};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use super::runtime::Runtime;
use crate::foundation::time::{Nanos, nanos};
use crate::pool::Alarm;

pub(crate) struct TokioClock {
    runtime: Handle,
    alarm: Weak<dyn Alarm>,
    started: Instant,
    /// How far the teardown is ahead of the runtime, from waits that ran out in real time.
    skipped: Nanos,
    /// The last reading, and the real time at which the clock first showed it.
    reading: Nanos,
    read_since: Nanos,
    timer: Option<(Nanos, AbortHandle)>,
    /// Dropping it ends the blocking task that keeps the clock from jumping.
    stopper: Option<mpsc::Sender<()>>,
}

impl TokioClock {
    pub(crate) fn of(runtime: &Runtime, alarm: Weak<dyn Alarm>) -> Option<Self> {
        Some(Self {
            runtime: runtime.handle()?.clone(),
            alarm,
            started: runtime.enter(Instant::now),
            skipped: 0,
            reading: 0,
            read_since: 0,
            timer: None,
            stopper: None,
        })
    }

    /// The teardown's time. If the runtime's clock has stood still for as long as it takes to reach
    /// `next_change`, the teardown goes there without it.
    pub(crate) fn read(&mut self, real_now: Nanos, next_change: Option<Nanos>) -> Nanos {
        let _entered = self.runtime.enter();
        let mut now = nanos(self.started.elapsed()) + self.skipped;
        if now == self.reading {
            if let Some(next) =
                next_change.filter(|&next| next > now && real_now >= self.real_time_of(next))
            {
                self.skipped += next - now;
                now = next;
            }
        }
        if now != self.reading {
            (self.reading, self.read_since) = (now, real_now);
        }
        now
    }

    /// The real time at which the teardown reaches `time` if the runtime's clock stands still.
    pub(crate) fn real_time_of(&self, time: Nanos) -> Nanos {
        self.read_since + time.saturating_sub(self.reading)
    }

    /// Has the runtime ring the alarm when the teardown's time reaches `time`, and at no other.
    pub(crate) fn ring_at(&mut self, time: Option<Nanos>) {
        let time = time.map(|time| time.saturating_sub(self.skipped));
        if let Some((_, timer)) = self.timer.take_if(|timer| Some(timer.0) != time) {
            timer.abort();
        }
        let (None, Some(time)) = (&self.timer, time) else {
            return;
        };
        let Some(at) = self.started.checked_add(Duration::from_nanos(time)) else {
            return;
        };
        let alarm = self.alarm.clone();
        let timer = self.runtime.spawn(async move {
            sleep_until(at).await;
            if let Some(alarm) = alarm.upgrade() {
                alarm.ring();
            }
        });
        self.timer = Some((time, timer.abort_handle()));
    }

    /// Keeps a paused clock from jumping.
    pub(crate) fn stop(&mut self) {
        self.stopper.get_or_insert_with(|| {
            let (stopper, stopped) = mpsc::channel();
            self.runtime.spawn_blocking(move || stopped.recv());
            stopper
        });
    }

    /// Returns the code that lets the clock jump again.
    ///
    /// That is done from a task. The runtime's thread may have chosen where to jump before a step set its
    /// timer, and it chooses anew once it has run a task.
    pub(crate) fn let_run(&mut self) -> Option<Box<dyn FnOnce() + Send>> {
        let (stopper, runtime) = (self.stopper.take()?, self.runtime.clone());
        Some(Box::new(move || {
            drop(runtime.spawn(async { drop(stopper) }))
        }))
    }
}

/// Call it inside a runtime.
pub(crate) async fn timeout_on_its_clock<F: Future>(
    time: Duration,
    future: F,
) -> Option<F::Output> {
    tokio::time::timeout(time, future).await.ok()
}
