//! What a worker does for a teardown.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use super::Run;
use super::context::StepContext;
use super::state::State;
use super::task::{Suspended, Task};
use super::tracks::{Claim, Cursor};
use crate::engine::events::{Delivery, SafeSpan};
use crate::engine::plan::batch::{Client, Started};
use crate::foundation::sync::{now, sleep, yield_now};
use crate::pool::{Lane, Request, Service};
use crate::schedule::{Importance, LOG, SinkId, Track};

/// What is left to record when a job returns.
enum Done {
    Track(Cursor),
    SpanClosed,
    Pending(Arc<Task>, Suspended),
    Delivered(SinkId, Importance),
    Nothing,
}

impl Service for Run {
    fn serve(self: Arc<Self>, request: Request) {
        self.work_through(request, |state| state.worker_arrived(request));
    }
}

impl Run {
    /// Runs jobs until there is none for this worker.
    pub(super) fn work_through(
        self: &Arc<Self>,
        request: Request,
        arrive: impl FnOnce(&mut State),
    ) {
        let _installed = self
            .subscriber
            .as_ref()
            .map(|subscriber| subscriber.install());
        let mut throttle = Throttle(None);
        let mut next = self.update(|state| {
            arrive(state);
            state.claim(request)
        });
        while let Some((receipt, claim)) = next {
            let done = self.do_job(claim, &mut throttle);
            // One visit to the lock ends this job and takes the next. What it leaves is dropped after.
            let ended;
            (ended, next) = self.update(|state| {
                state.job_done(receipt);
                (record(state, done), state.claim(request))
            });
            drop(ended);
        }
    }

    #[inline]
    fn do_job(self: &Arc<Self>, claim: Claim, throttle: &mut Throttle) -> Done {
        match claim {
            Claim::Track(cursor) => return self.start_track(cursor),
            Claim::Poll(task, is_late) => {
                let done = self.resume(task);
                if is_late && matches!(&done, Done::Pending(task, _) if task.is_woken()) {
                    throttle.rest();
                }
                return done;
            }
            Claim::Deliver(delivery) => return self.deliver(delivery),
            Claim::Visit(items) => {
                self.update(|state| state.continue_visit(items));
                // The lock is not fair, and `close` may be waiting for it.
                yield_now();
            }
            Claim::Inspect { shows_progress } => self.inspect(shows_progress),
            Claim::Retire => self.retire(),
        }
        Done::Nothing
    }

    #[inline]
    fn start_track(self: &Arc<Self>, cursor: Cursor) -> Done {
        let (placed, item, track) = (Arc::clone(&cursor.placed), cursor.item, cursor.track);
        let path = || {
            placed
                .batch
                .kind
                .always_has_entries()
                .then(|| placed.path(item))
        };
        let span = self
            .subscriber
            .as_ref()
            .and_then(|subscriber| subscriber.open(path));
        let context = StepContext::new(Arc::clone(self), cursor);
        placed.scope.runtime.enter(|| {
            let started = match track {
                Track::Main => placed
                    .batch
                    .clients
                    .start(item - placed.first_item, context),
                Track::Release => match context.take_release() {
                    Some(release) => release.start(context),
                    None => Started::Returned(context),
                },
            };
            match started {
                Started::Returned(context) => self.end_track(context, span),
                Started::Async(future) => {
                    let task = Task::new(Arc::clone(self), Arc::clone(&placed), item, track);
                    self.poll_task(task, Suspended::new(future, span))
                }
            }
        })
    }

    fn resume(self: &Arc<Self>, task: Arc<Task>) -> Done {
        let mut suspended = task.resume();
        if let (Some(subscriber), Some(span)) = (&self.subscriber, &mut suspended.span) {
            subscriber.enter(span);
        }
        let placed = Arc::clone(&task.placed);
        placed
            .scope
            .runtime
            .enter(|| self.poll_task(task, suspended))
    }

    #[inline]
    fn poll_task(self: &Arc<Self>, task: Arc<Task>, mut suspended: Suspended) -> Done {
        if let Poll::Ready(context) = task.poll(&mut suspended) {
            return self.end_track(context, suspended.span);
        }
        if let (Some(subscriber), Some(span)) = (&self.subscriber, &mut suspended.span) {
            subscriber.exit(span);
            subscriber.detach(&mut suspended.span, || task.placed.path(task.item));
        }
        Done::Pending(task, suspended)
    }

    /// Everything that the track owned has been dropped.
    #[inline]
    fn end_track(self: &Arc<Self>, context: StepContext, span: Option<SafeSpan>) -> Done {
        let mut cursor = context.into_cursor();
        if let Some(watch) = &cursor.placed.scope.watch {
            watch.leave();
        }
        let (Some(subscriber), Some(span)) = (&self.subscriber, span) else {
            return Done::Track(cursor);
        };
        // The end comes first, so that a slow subscriber is not mistaken for the client's `Drop`.
        self.update(|state| {
            state.schedule.sink_given(LOG, Importance::Routine);
            state.end(&mut cursor);
            state.worker_at_hand = Some(Lane::Steps);
        });
        subscriber.close(span);
        Done::SpanClosed
    }

    fn deliver(self: &Arc<Self>, delivery: Delivery) -> Done {
        let (sink, importance, ends_hold) = (delivery.id, delivery.importance, delivery.ends_hold);
        delivery.deliver();
        if let Some(number) = ends_hold {
            let holds = self.state.lock().events.take_holds(number);
            drop(holds);
        }
        Done::Delivered(sink, importance)
    }
}

#[inline]
fn record(state: &mut State, done: Done) -> Option<Cursor> {
    match done {
        Done::Track(mut cursor) => {
            state.end(&mut cursor);
            return Some(cursor);
        }
        Done::SpanClosed => state.schedule.sink_took(LOG, Importance::Routine),
        Done::Pending(task, suspended) => task.suspend(suspended, state),
        Done::Delivered(sink, importance) => state.delivered(sink, importance),
        Done::Nothing => {}
    }
    None
}

/// Keeps given-up steps that wake themselves in a loop to about a tenth of a core in all, so that
/// they cannot crowd out the teardowns that come later.
struct Throttle(Option<Instant>);

impl Throttle {
    const SLICE: Duration = Duration::from_micros(100);
    const REST: Duration = Duration::from_millis(1);
    const MOST_RESTS: u32 = 200;

    fn rest(&mut self) {
        static RESTING: AtomicU32 = AtomicU32::new(0);

        if now() >= *self.0.get_or_insert_with(now) + Self::SLICE {
            // Relaxed: the count guards no other data.
            let resting = RESTING.fetch_add(1, Ordering::Relaxed) + 1;
            sleep(Self::REST * resting.min(Self::MOST_RESTS));
            RESTING.fetch_sub(1, Ordering::Relaxed);
            self.0 = None;
        }
    }
}
