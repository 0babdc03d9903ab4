//! A started teardown: the schedule, driven by the clock and by workers.
//!
//! Whoever touches a teardown first brings its schedule up to the present, so it does not matter
//! whether the launcher, a worker or a caller of `close` is the one to notice a deadline.

pub(crate) mod context;
mod crew;
mod held;
mod layout;
mod lease;
mod ledger;
pub(crate) mod notices;
mod scoped;
mod serve;
mod sparse;
pub(crate) mod state;
mod task;
mod trace;

use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use crate::engine::tokio::StallProbe;
pub(crate) use context::bind_async;
pub use context::{StepContext, StepResult};
use ledger::Ledger;
use notices::Notice;
use state::State;
use trace::Trace;

use crate::api::Interrupter;
use crate::engine::plan::Plan;
use crate::engine::plan::options::DEFAULT_TIMEOUT;
use crate::foundation::sync::{Condvar, Mutex, MutexGuard, now};
use crate::foundation::time::{Nanos, instant_at, nanos};
use crate::foundation::unwind::contain;
use crate::pool::{Alarm, Lane, RETRY, Work, current_worker, pool, stand_in_for_launcher};
use crate::report::Report;

pub(crate) struct Run {
    started: Instant,
    trace: Trace,
    state: Mutex<State>,
    finished: Condvar,
}

impl Run {
    /// Starts the plan on a clock that has been running since `started`.
    pub(crate) fn start(mut plan: Plan, started: Instant) -> Arc<Self> {
        let options = &mut plan.0.options;
        let timeout = *options.timeout.get_or_insert(DEFAULT_TIMEOUT);
        let on_start = options.on_start.take();
        let trace = Trace::capture(plan.0.name.clone(), timeout);
        let state = State::start(plan, timeout, trace.audience);

        let run = Arc::new(Self {
            started,
            trace,
            state: Mutex::new(state),
            finished: Condvar::new(),
        });
        run.update(|_| ());
        if let Some(hook) = on_start {
            hook.0(Interrupter::new(&run));
        }
        run
    }

    pub(crate) fn interrupt(self: &Arc<Self>) {
        self.update(|state| state.schedule.interrupt());
    }

    pub(crate) fn is_finished(self: &Arc<Self>) -> bool {
        self.update(|_| ());
        self.state.lock().finished
    }

    pub(crate) fn wait(self: &Arc<Self>) -> Report {
        if self.state.lock().has_async_steps {
            if let Some(probe) = StallProbe::send() {
                self.state.lock().stall = probe;
            }
        }
        self.wait_while(|| {
            let is_alone = !pool().keeps_time();
            if is_alone {
                pool().kick();
            }
            is_alone
        })
    }

    /// Does the work on this thread, for when there is no other. A stuck step is then not bounded.
    pub(crate) fn wait_as_worker(self: &Arc<Self>) -> Report {
        self.wait_while(|| {
            self.work_through(Lane::Steps, |_| ());
            true
        })
    }

    /// `slot` is where this future's waker is kept.
    pub(crate) fn poll(
        self: &Arc<Self>,
        slot: &mut Option<usize>,
        cx: &Context<'_>,
    ) -> Poll<Report> {
        self.update(|_| ());
        let mut waker = cx.waker().clone();
        let mut state = self.state.lock();
        if let Some(report) = state.final_report() {
            return Poll::Ready(report);
        }
        if let Some(slot) = *slot {
            mem::swap(&mut state.wakers[slot], &mut waker);
        } else {
            *slot = Some(state.wakers.len());
            state.wakers.push(waker);
        }
        drop(state);
        stand_in_for_launcher(cx);
        Poll::Pending
    }

    pub(crate) fn waiting_would_stall(&self) -> bool {
        let has_async_steps = self.state.lock().has_async_steps;
        crate::engine::tokio::waiting_would_stall(has_async_steps)
    }

    pub(crate) fn warn_of_background(self: &Arc<Self>) {
        self.update(|state| state.post(Notice::Background));
    }

    /// Waits for the report. `attend` says whether it must be called again shortly.
    fn wait_while(self: &Arc<Self>, attend: impl Fn() -> bool) -> Report {
        loop {
            let retry = attend().then(|| now() + RETRY);
            let mut state = self.state.lock();
            if !state.finished {
                // Waking for the deadline itself is quicker than being woken by the launcher.
                let deadline = next_deadline(&mut state).map(|at| instant_at(self.started, at));
                state = match deadline.into_iter().chain(retry).min() {
                    Some(until) => self.finished.wait_until(state, until),
                    None => self.finished.wait(state),
                };
            }
            if let Some(report) = state.final_report() {
                return report;
            }
            self.update_locked(state, |_| ());
        }
    }

    #[inline]
    fn elapsed(&self) -> Nanos {
        nanos(now().saturating_duration_since(self.started))
    }

    fn started_after(&self, other: &Self) -> i64 {
        let gap = |later: &Self, earlier: &Self| {
            nanos(later.started.saturating_duration_since(earlier.started)) as i64
        };
        gap(self, other) - gap(other, self)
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
        state.schedule.advance(self.elapsed());
        state.absorb();
        let result = change(&mut state);
        self.follow_up(state);
        result
    }

    /// Calls workers, sets the alarm and wakes waiters, as the state now asks.
    fn follow_up(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        state.absorb();
        let (now, attended) = (state.schedule.now(), mem::take(&mut state.attended));
        let mut needs_kick = mem::take(&mut state.notices.has_new_lease);
        for lane in [Lane::Urgent, Lane::Steps] {
            let calls = state.crew(lane).staff(now, attended);
            if calls > 0 {
                pool().call(&(Arc::clone(self) as Arc<dyn Work>), lane, calls);
                needs_kick = true;
            }
        }

        let finishes = !state.finished
            && state.ledger.report.is_some()
            && notices_awaited_until(&state).is_none_or(|until| now >= until);
        state.finished |= finishes;
        needs_kick |= self.set_alarm(&mut state);

        if finishes {
            let wakers = mem::take(&mut state.wakers);
            drop(state);
            self.finished.notify_all();
            (wakers.into_iter()).for_each(|waker| contain(|| waker.wake()));
        } else {
            drop(state);
        }
        if needs_kick {
            pool().kick();
        }
    }

    /// Whether it set a new one. An alarm that is merely early is left to ring.
    #[inline]
    fn set_alarm(self: &Arc<Self>, state: &mut State) -> bool {
        let looks = state.crews.iter().filter_map(crew::Crew::next_look).min();
        let wanted = next_deadline(state).into_iter().chain(looks).min();
        let is_replaced = |&mut (at, _): &mut _| wanted.is_none_or(|wanted| wanted < at);
        if let Some((_, key)) = state.alarm.take_if(is_replaced) {
            pool().cancel_alarm(key);
        }
        let (None, Some(at)) = (state.alarm, wanted) else {
            return false;
        };
        let key = pool().set_alarm(instant_at(self.started, at), Arc::clone(self) as _);
        state.alarm = Some((at, key));
        true
    }
}

#[inline]
fn next_deadline(state: &mut State) -> Option<Nanos> {
    match (&state.ledger.report, state.finished) {
        (None, _) => (state.schedule.next_timer().into_iter())
            .chain(state.held.until())
            .min(),
        (Some(_), false) => notices_awaited_until(state),
        (Some(_), true) => None,
    }
}

fn notices_awaited_until(state: &State) -> Option<Nanos> {
    Some(state.notices.awaited_until()?.min(state.schedule.bound()))
}

impl Alarm for Run {
    fn ring(self: Arc<Self>) {
        self.update(|state| {
            // The one that rang may have been replaced meanwhile by one that is not yet due.
            let now = state.schedule.now();
            if let Some((_, key)) = state.alarm.take_if(|(at, _)| *at <= now) {
                pool().cancel_alarm(key);
            }
        });
    }
}

impl Drop for Run {
    // The last reference may be the caller's or the launcher's, and neither may run client code.
    fn drop(&mut self) {
        let subscriber = self.trace.take_subscriber();
        let mut state = self.state.lock();
        if current_worker().is_none() && (subscriber.is_some() || state.ledger.holds_foreign_values)
        {
            let ledger = mem::replace(&mut state.ledger, Ledger::new("".into(), 0));
            pool().discard((ledger, subscriber));
        }
    }
}
