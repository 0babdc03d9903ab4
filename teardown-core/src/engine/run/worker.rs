//! What a worker does for a teardown.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use super::Run;
use super::context::StepContext;
use super::placed_batch::PlacedBatch;
use super::state::State;
use super::task::{Suspended, Task};
use super::tracks::{Claim, Cursor, Receipt};
use crate::engine::events::{Delivery, SafeSpan, Subscriber};
use crate::engine::plan::body::Started;
use crate::engine::plan::client_list::Client;
use crate::foundation::sync::{now, sleep, yield_now};
use crate::foundation::time::Nanos;
use crate::pool::{Lane, Request, Service};
use crate::schedule::{Importance, LOG, SinkId, Track};

/// What is left to record when a job returns.
enum Done {
    Track(Cursor, Ending),
    Pending(Arc<Task>, Suspended),
    Delivered(SinkId, Importance),
    Nothing,
}

/// What is left to record of a track whose code has returned.
#[derive(Clone, Copy)]
enum Ending {
    Track,
    SpanClosed,
}

impl Ending {
    #[inline]
    fn record(self, state: &mut State, cursor: &mut Cursor) {
        match self {
            Self::Track => state.end(cursor),
            Self::SpanClosed => state.schedule.sink_took(LOG, Importance::Routine),
        }
    }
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
            let done = self.do_job(receipt, claim, &mut throttle);
            // One visit to the lock ends this job and takes the next. What it leaves is dropped after.
            let state = self.lock_queue.lock_between_jobs(request.lane, &self.state);
            let ended;
            (ended, next) = self.update_locked(state, |state| {
                let stays = !self.is_one_worker_too_many(state, request.lane);
                state.job_done(receipt);
                let ended = record(state, done);
                (ended, stays.then(|| state.claim(request)).flatten())
            });
            drop(ended);
        }
    }

    /// Whether the jobs are quick, and another worker is already waiting to take the next. Two would
    /// only fight over the lock.
    #[inline]
    fn is_one_worker_too_many(&self, state: &State, lane: Lane) -> bool {
        self.lock_queue.has_worker_for(lane) && state.has_quick_jobs(lane)
    }

    // The rarer paths are not inlined here, since this frame lies under every blocked step.
    #[inline]
    fn do_job(self: &Arc<Self>, receipt: Receipt, claim: Claim, throttle: &mut Throttle) -> Done {
        match claim {
            Claim::Track(cursor) => {
                let placed = Arc::clone(&cursor.placed);
                let run = || self.start_tracks(receipt, &placed, cursor);
                return placed.scope.runtime.enter(run);
            }
            Claim::Poll(task, is_late) => {
                let done = self.resume(task);
                if is_late && matches!(&done, Done::Pending(task, _) if task.is_woken()) {
                    throttle.rest();
                }
                return done;
            }
            Claim::Deliver(delivery) => return self.deliver(*delivery),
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

    /// Starts the track, and then the batch's next ones for as long as they are the next jobs.
    fn start_tracks(
        self: &Arc<Self>,
        receipt: Receipt,
        placed: &Arc<PlacedBatch>,
        cursor: Cursor,
    ) -> Done {
        let track = cursor.track;
        let mut context = Box::new(StepContext::new(Arc::clone(self), cursor));
        let mut ended_task: Option<Arc<Task>> = None;
        let mut now = None;
        loop {
            let item = context.cursor.item;
            let path = || (placed.batch.kind.always_has_entries()).then(|| placed.path(item));
            let open = |it: &Arc<Subscriber>| it.open(now.unwrap_or_else(|| self.elapsed()), path);
            let mut span = self.subscriber.as_ref().and_then(open);
            let started = match track {
                Track::Main => placed.batch.start(item - placed.first_item, context),
                Track::Release => match context.take_release() {
                    Some(release) => release.start(context),
                    None => Started::Returned(context),
                },
            };
            context = match started {
                Started::Returned(context) => context,
                Started::Async(future) => {
                    let new = || Task::new(Arc::clone(self), Arc::clone(placed), item, track);
                    let task = ended_task
                        .and_then(|it| it.reused(item))
                        .unwrap_or_else(new);
                    let mut suspended = Suspended::new(future, span);
                    let Poll::Ready(context) = task.poll(&mut suspended) else {
                        return self.leave_pending(task, suspended);
                    };
                    (ended_task, span) = (Some(task), suspended.span);
                    context
                }
            };
            let ending = self.end_track(&mut context, &mut span);
            now = self.go_to_next_item(receipt, &mut context.cursor, ending);
            if now.is_none() {
                return Done::Track(context.cursor, ending);
            }
        }
    }

    /// Records the ending and moves the cursor to the batch's next item, if that is all there is to
    /// do, and returns the time. Otherwise it does neither.
    #[inline]
    fn go_to_next_item(
        &self,
        receipt: Receipt,
        cursor: &mut Cursor,
        ending: Ending,
    ) -> Option<Nanos> {
        if !receipt.may_have_next_item {
            return None;
        }
        let lane = receipt.request.lane;
        let mut state = self.lock_queue.lock_between_jobs(lane, &self.state);
        let now = self.elapsed();
        if !state.advance_within_collection(now, cursor.item)
            || self.is_one_worker_too_many(&state, lane)
        {
            return None;
        }
        let next = state.claim_next_item(receipt, cursor)?;
        ending.record(&mut state, cursor);
        cursor.item = next;
        state.begin_track(cursor);
        Some(now)
    }

    #[inline(never)]
    fn resume(self: &Arc<Self>, task: Arc<Task>) -> Done {
        let mut suspended = task.resume();
        if let (Some(subscriber), Some(span)) = (&self.subscriber, &mut suspended.span) {
            subscriber.enter(span);
        }
        let placed = Arc::clone(&task.placed);
        placed.scope.runtime.enter(|| {
            let Poll::Ready(mut context) = task.poll(&mut suspended) else {
                return self.leave_pending(task, suspended);
            };
            let ending = self.end_track(&mut context, &mut suspended.span);
            Done::Track(context.cursor, ending)
        })
    }

    #[inline(never)]
    fn leave_pending(&self, task: Arc<Task>, mut suspended: Suspended) -> Done {
        if let (Some(subscriber), Some(span)) = (&self.subscriber, &mut suspended.span) {
            subscriber.exit(span);
            subscriber.detach(&mut suspended.span, || task.placed.path(task.item));
        }
        Done::Pending(task, suspended)
    }

    /// Everything that the track owned has been dropped.
    #[inline]
    fn end_track(&self, context: &mut StepContext, span: &mut Option<SafeSpan>) -> Ending {
        context.reset();
        if let Some(watch) = &context.cursor.placed.scope.watch {
            watch.leave();
        }
        let (Some(subscriber), Some(_)) = (&self.subscriber, &span) else {
            return Ending::Track;
        };
        // The end comes first, so that a slow subscriber is not mistaken for the client's `Drop`.
        let now = context.update_position(|state, cursor| {
            state.schedule.sink_given(LOG, Importance::Routine);
            state.end(cursor);
        });
        subscriber.close(now, span);
        Ending::SpanClosed
    }

    #[inline(never)]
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
        Done::Track(mut cursor, ending) => {
            ending.record(state, &mut cursor);
            return Some(cursor);
        }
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
