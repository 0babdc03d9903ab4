//! The lock around a teardown's state, and the one function that takes it.

use std::sync::{Arc, Weak};
use std::time::Instant;

use super::completion::Completion;
use super::late_steps::LateSteps;
use crate::engine::context::Start;
use crate::engine::events::Subscriber;
use crate::engine::state::State;
use crate::foundation::sync::{Mutex, MutexGuard};
use crate::foundation::time::{Nanos, instant_at, nanos_since};
use crate::pool::{Alarm, AlarmKey, Pool, current_worker};

pub(crate) struct Run {
    pub(super) this: Weak<Self>,
    pub(super) start: Start,
    pub(super) pool: &'static Pool,
    pub(super) subscriber: Option<Arc<Subscriber>>,
    pub(super) completion: Completion,
    #[cfg(feature = "tokio")]
    pub(super) has_dropped_runtime: std::sync::atomic::AtomicBool,
    locked: Mutex<Locked>,
    /// Held by a thread other than a worker while it waits for `locked`.
    next_in_line: Mutex<()>,
}

struct Locked {
    state: State,
    alarm: Option<(Nanos, AlarmKey)>,
    late_steps: LateSteps,
    /// The first update announces the start, where later ones advance the time.
    is_announced: bool,
}

impl Run {
    pub(super) fn new(
        this: Weak<Self>,
        start: Start,
        pool: &'static Pool,
        subscriber: Option<Arc<Subscriber>>,
        state: State,
    ) -> Self {
        Self {
            this,
            start,
            pool,
            subscriber,
            completion: Completion::default(),
            #[cfg(feature = "tokio")]
            has_dropped_runtime: false.into(),
            locked: Mutex::new(Locked {
                state,
                alarm: None,
                late_steps: LateSteps::default(),
                is_announced: false,
            }),
            next_in_line: Mutex::new(()),
        }
    }

    /// The only way to the state. It first brings the state up to the present, so it does not matter
    /// whether the clock thread, a worker or a caller of `close` is the one to notice a deadline.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut locked = self.lock();
        let now = self.elapsed();
        match std::mem::replace(&mut locked.is_announced, true) {
            true => locked.state.advance(now),
            false => locked.state.announce(now),
        }
        let result = change(&mut locked.state);
        self.follow_up(locked, now);
        result
    }

    /// The lock is not fair, and with a backlog every update holds it for a whole portion. Workers
    /// then give way, or they could keep `close` and the clock thread waiting until it is cleared.
    fn lock(&self) -> MutexGuard<'_, Locked> {
        if current_worker().is_none() {
            let _next = self.next_in_line.lock();
            return self.locked.lock();
        }
        loop {
            let locked = self.locked.lock();
            if !locked.state.is_behind() || !self.next_in_line.is_held() {
                return locked;
            }
            drop(locked);
            drop(self.next_in_line.lock());
        }
    }

    pub(super) fn elapsed(&self) -> Nanos {
        nanos_since(self.start.at)
    }

    pub(super) fn instant_at(&self, time: Nanos) -> Instant {
        instant_at(self.start.at, time)
    }

    pub(super) fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("it is borrowed from its `Arc`")
    }

    /// Requests workers, sets the alarm and wakes waiters, as the state now asks. It is apart from
    /// `update` so that it is compiled once.
    fn follow_up(&self, mut locked: MutexGuard<'_, Locked>, now: Nanos) {
        let follow_up = locked.state.follow_up();
        let Locked {
            state,
            alarm,
            late_steps,
            ..
        } = &mut *locked;
        late_steps.set(state.has_late_steps());
        let needs_dispatch =
            self.set_alarm(alarm, follow_up.wake_at, now) || !follow_up.requests.is_empty();
        for (request, count) in follow_up.requests {
            self.pool.request(self.shared(), request, count);
        }
        let waiters = follow_up
            .report
            .map(|report| self.completion.finish(report));
        drop(locked);

        if needs_dispatch {
            self.pool.dispatch();
        }
        if let Some(waiters) = waiters {
            // A paused clock could jump before a worker got to the wakers.
            let pool = (!self.start.follows_tokio_clock).then_some(self.pool);
            self.completion.wake(waiters, pool);
        }
        follow_up.after_unlock.into_iter().for_each(|code| code());
    }

    /// Whether it set a new one. An alarm that is merely early is left to ring.
    fn set_alarm(
        &self,
        alarm: &mut Option<(Nanos, AlarmKey)>,
        wanted: Option<Nanos>,
        now: Nanos,
    ) -> bool {
        let is_stale = |&mut (at, _): &mut _| at <= now || wanted.is_none_or(|wanted| wanted < at);
        if let Some((_, key)) = alarm.take_if(is_stale) {
            self.pool.cancel_alarm(key);
        }
        let (None, Some(at)) = (&alarm, wanted) else {
            return false;
        };
        *alarm = Some((at, self.pool.set_alarm(self.instant_at(at), self.shared())));
        true
    }
}

impl Alarm for Run {
    fn ring(self: Arc<Self>) {
        self.update(|_| ());
    }
}

impl Drop for Run {
    // The last reference may be the caller's or the clock thread's, and neither may run client code.
    fn drop(&mut self) {
        if current_worker().is_none() {
            if let Some(values) = self.locked.get_mut().state.take_client_values() {
                self.pool.discard((values, self.subscriber.take()));
            }
        }
    }
}
