//! What a worker does for a teardown.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Poll;
use std::time::Instant;

use super::teardown::Run;
use crate::engine::context::StepContext;
use crate::engine::control::Control;
use crate::engine::cursor::Cursor;
use crate::engine::events::{Delivery, SafeSpan};
use crate::engine::plan::body::{Body, Started};
use crate::engine::state::State;
use crate::engine::state::parts::job_queue::Chore;
use crate::engine::state::parts::task::{Suspended, Task};
use crate::engine::state::tracks::{Done, Job};
use crate::foundation::sync::{now, sleep};
use crate::foundation::unwind::contain;
use crate::pool::{Request, Service};
use crate::schedule::policy::{
    LATE_STEP_REST, LATE_STEP_SLICE, LONGEST_LATE_STEP_REST, PAUSE_AFTER_WORK,
};

impl Service for Run {
    fn serve(self: Arc<Self>, request: Request) {
        self.share_tokio_clock();
        self.run_jobs(request, |state| state.worker_arrived(request));
    }
}

impl Run {
    /// Runs jobs on a thread that the pool did not send.
    pub(super) fn work_through(self: &Arc<Self>, request: Request) {
        self.run_jobs(request, |_| ());
    }

    /// Runs jobs until there is none for this worker. One update ends a job and takes the next.
    fn run_jobs(self: &Arc<Self>, request: Request, arrive: impl FnOnce(&mut State)) {
        let _installed = self.subscriber.as_ref().map(|it| it.install());
        let mut throttle = Throttle(None);
        let mut next = self.update(|state| {
            arrive(state);
            state.next_job(request)
        });
        while let Some((receipt, job)) = next {
            let done = self.run_job(job, &mut throttle);
            let leftover;
            (leftover, next) =
                self.update(|state| (state.record(receipt, done), state.next_job(request)));
            contain(|| drop(leftover));
        }
    }

    fn run_job(self: &Arc<Self>, job: Job, throttle: &mut Throttle) -> Done {
        match job {
            Job::Track(cursor, code) => {
                let runtime = cursor.placed.conditions().runtime.clone();
                return runtime.enter(|| self.start_track(cursor, code));
            }
            Job::Poll { task, is_late } => {
                let mut suspended = task.resume();
                if let (Some(subscriber), Some(span)) = (&self.subscriber, &mut suspended.span) {
                    subscriber.enter(span);
                }
                let done =
                    (task.placed.conditions().runtime).enter(|| self.poll_track(&task, suspended));
                if is_late && matches!(done, Done::Pending(..)) && task.is_woken() {
                    throttle.rest();
                }
                return done;
            }
            Job::Deliver(delivery) => return self.deliver(*delivery),
            Job::Discard(value) => contain(|| drop(value)),
            Job::Chore(Chore::CatchUp) => {
                if self.update(State::work_off_backlog) {
                    sleep(PAUSE_AFTER_WORK);
                }
            }
            Job::Chore(Chore::Inspect { shows_progress }) => self.inspect(shows_progress),
            Job::Chore(Chore::Retire) => self.retire(),
        }
        Done::Nothing
    }

    fn start_track(self: &Arc<Self>, cursor: Cursor, code: Body) -> Done {
        let (placed, item, track) = (Arc::clone(&cursor.placed), cursor.item, cursor.track);
        let path = || (placed.description.always_has_entries()).then(|| placed.path(item));
        let span = (self.subscriber.as_ref()).and_then(|it| it.open(self.elapsed(), path));
        match code.start(StepContext::new(Arc::clone(self) as _, cursor)) {
            Started::Returned(context) => self.end_track(context, span),
            Started::Async(future) => {
                let task = Task::new(Arc::clone(self) as _, placed, item, track);
                self.poll_track(&task, Suspended::new(future, span))
            }
        }
    }

    fn poll_track(&self, task: &Arc<Task>, mut suspended: Suspended) -> Done {
        if let Poll::Ready(context) = task.poll(&mut suspended) {
            return self.end_track(context, suspended.span);
        }
        if let (Some(subscriber), Some(span)) = (&self.subscriber, &mut suspended.span) {
            subscriber.exit(span);
            subscriber.detach(&mut suspended.span, || task.placed.path(task.item));
        }
        Done::Pending(Arc::clone(task), suspended)
    }

    /// Everything that the track owned has been dropped.
    fn end_track(&self, context: StepContext, mut span: Option<SafeSpan>) -> Done {
        let cursor = context.into_cursor();
        if let Some(watch) = &cursor.placed.site.watch {
            watch.leave();
        }
        let (Some(subscriber), Some(_)) = (&self.subscriber, &span) else {
            return Done::Track(cursor);
        };
        let done = Done::SpanClosed(cursor.item, cursor.track);
        let leftover = self.update(|state| state.end_before_span(cursor));
        contain(|| drop(leftover));
        subscriber.close(self.elapsed(), &mut span);
        done
    }

    fn deliver(&self, delivery: Delivery) -> Done {
        let (sink, importance, ends_hold) = (delivery.id, delivery.importance, delivery.ends_hold);
        delivery.deliver();
        if let Some(number) = ends_hold {
            drop(self.update(|state| state.take_holds(number)));
        }
        Done::Delivered(sink, importance)
    }

    /// Frees all that stuck steps do not need, and lets the caller's span close.
    fn retire(&self) {
        self.catch_up();
        let (unneeded, tasks) = self.update(State::retire);
        contain(|| drop(unneeded));
        let Some(subscriber) = &self.subscriber else {
            return;
        };
        for task in tasks {
            if let Some(mut suspended) = task.take_if_asleep() {
                subscriber.detach(&mut suspended.span, || task.placed.path(task.item));
                self.update(|state| state.suspend(task, suspended));
            }
        }
    }
}

/// Keeps given-up steps that wake themselves in a loop from crowding out the teardowns that come later.
struct Throttle(Option<Instant>);

impl Throttle {
    fn rest(&mut self) {
        static RESTING: AtomicU32 = AtomicU32::new(0);

        if now() >= *self.0.get_or_insert_with(now) + LATE_STEP_SLICE {
            // Relaxed: the count guards no other data.
            let resting = RESTING.fetch_add(1, Ordering::Relaxed) + 1;
            sleep((LATE_STEP_REST * resting).min(LONGEST_LATE_STEP_REST));
            RESTING.fetch_sub(1, Ordering::Relaxed);
            self.0 = None;
        }
    }
}
