//! What the code of a track sees of its teardown. It announces each step here, and hands over each
//! result.

use std::fmt;
use std::future::{Future, poll_fn};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use super::Run;
use super::inspection::{Hint, Inspector};
use super::state::State;
use super::task::unless_cancelled;
use super::tracks::Cursor;
use crate::engine::plan::body::{Body, BoxFuture};
use crate::foundation::thread_state::OsThread;
use crate::foundation::time::Nanos;
use crate::foundation::unwind::{Panic, catch, catching, contain};
use crate::pool::Lane;
use crate::report::cause::Cause;
use crate::report::{Status, StuckAt};
use crate::schedule::policy::remaining;
use crate::step::kind::StepKind;
use crate::step::outcome::{BoxError, Outcome};

/// A step's value, or the error that `?` ended it with.
pub type StepResult = Result<Outcome, BoxError>;

/// One track of one client, as it runs.
pub struct StepContext {
    pub(super) run: Arc<Run>,
    pub(super) cursor: Cursor,
    /// Set once the shutdown has failed or been cancelled.
    skips_wait: bool,
    inspector: Option<Arc<Inspector>>,
}

impl StepContext {
    /// Begins a step. False if it is to be skipped.
    #[inline]
    pub fn begin(&mut self, step: StepKind) -> bool {
        if step == StepKind::AwaitTermination && self.skips_wait {
            return false;
        }
        if self.cursor.step != step {
            self.move_to(step);
        }
        true
    }

    /// The time that the step had when it began, less a margin in which to answer.
    pub fn remaining(&self) -> Duration {
        Duration::from_nanos(remaining(self.cursor.time_left))
    }

    /// Runs the step that was begun.
    #[inline]
    pub fn run(&mut self, step: impl FnOnce() -> StepResult) {
        self.read(catch(step));
    }

    /// Runs the step that was begun.
    pub async fn run_async(&mut self, mut step: impl Future<Output = StepResult> + Unpin) {
        // A result that fits in a register is much quicker on its way out through the wrappers.
        let trouble = poll_fn(move |cx| {
            Pin::new(&mut step).poll(cx).map(|result| match result {
                Ok(outcome) if outcome.is_done() => None,
                other => Some(Box::new(other)),
            })
        });
        match self.poll_step(trouble).await {
            Some(Ok(None)) | None => {}
            Some(Ok(Some(result))) => self.read_other(Ok(*result)),
            Some(Err(panic)) => self.read_other(Err(panic)),
        }
    }

    /// Evaluates `handle`.
    pub fn handle<H>(&mut self, take: impl FnOnce() -> Result<H, BoxError>) -> Option<H> {
        self.read_handle(catch(take))
    }

    /// Evaluates `handle`.
    pub async fn handle_async<H>(
        &mut self,
        take: impl Future<Output = Result<H, BoxError>>,
    ) -> Option<H> {
        let result = self.poll_step(take).await?;
        self.read_handle(result)
    }

    /// Makes the release ready to run on the handle, if there is one.
    pub fn arm<H, W>(&mut self, handle: Option<H>, with: &W, release: fn(H, &W, &mut Self))
    where
        H: Send + 'static,
        W: Clone + Send + 'static,
    {
        let body = handle.map(|handle| (handle, with.clone()));
        self.arm_with(body.map(|(handle, with)| {
            Body::sync(move |context| context.guard(|context| release(handle, &with, context)))
        }));
    }

    /// Makes the release ready to run on the handle, if there is one.
    pub fn arm_async<H, W>(
        &mut self,
        handle: Option<H>,
        with: &W,
        release: for<'a> fn(H, &'a W, &'a mut Self) -> BoxFuture<'a>,
    ) where
        H: Send + 'static,
        W: Clone + Send + Sync + 'static,
    {
        let body = handle.map(|handle| (handle, with.clone()));
        self.arm_with(body.map(|(handle, with)| {
            Body::of_async(move |context| {
                Box::pin(async move {
                    let result = catching(release(handle, &with, context)).await;
                    context.read_panic(result);
                })
            })
        }));
    }

    /// Runs the release unless a give-up has taken it, and begins the drop.
    #[inline]
    pub fn finish(&mut self) {
        if let Some(release) = self.end_steps() {
            let left_over = release.run_if_sync(self);
            debug_assert!(left_over.is_none(), "an async release needs an async body");
            self.begin(StepKind::Drop);
        }
    }

    /// Runs the release unless a give-up has taken it, and begins the drop.
    pub async fn finish_async(&mut self) {
        if let Some(release) = self.end_steps() {
            if let Some(release) = release.run_if_sync(self) {
                self.guard_async(release).await;
            }
            self.begin(StepKind::Drop);
        }
    }
}

impl StepContext {
    #[inline]
    pub(super) fn new(run: Arc<Run>, cursor: Cursor) -> Self {
        Self {
            run,
            cursor,
            skips_wait: false,
            inspector: None,
        }
    }

    /// The track's code has returned. The context may then serve another track.
    #[inline]
    pub(super) fn reset(&mut self) {
        self.drop_inspector();
        self.skips_wait = false;
    }

    pub(crate) fn has_release(&self) -> bool {
        self.cursor.placed.batch.steps.release
    }

    /// Reports a panic outside the steps, which is to say in a drop.
    #[inline]
    pub(crate) fn guard(&mut self, body: impl FnOnce(&mut Self)) {
        let result = catch(|| body(self));
        self.read_panic(result);
    }

    /// Like [`guard`](Self::guard), for a body that goes on after a step of its own is cancelled.
    pub(crate) async fn guard_async(
        &mut self,
        body: impl for<'a> FnOnce(&'a mut Self) -> BoxFuture<'a>,
    ) {
        let result = catching(body(self)).await;
        self.read_panic(result);
    }

    /// Runs a body that is one step, and so is dropped as a whole if that is cancelled.
    pub(crate) async fn run_body(
        &mut self,
        body: impl for<'a> FnOnce(&'a mut Self) -> BoxFuture<'a>,
    ) {
        let mut body = body(self);
        let result = unless_cancelled(catching(&mut body)).await;
        let dropped = catch(|| drop(body));
        match result {
            Some(result) => self.read_panic(result),
            None => self.note_cancelled(),
        }
        self.read_panic(dropped);
    }

    /// Polls a step and then drops it. `None` if it was cancelled, or if its runtime shut down first,
    /// which is reported.
    pub(crate) async fn poll_step<F: Future>(
        &mut self,
        step: F,
    ) -> Option<Result<F::Output, Panic>> {
        let runtime = &self.cursor.placed.scope.runtime;
        let mut step = pin!(Some(step));
        let polled = {
            let polling = pin!(runtime.while_alive(catching(step.as_mut().as_pin_mut()?)));
            unless_cancelled(polling).await
        };
        let result = match polled {
            // The poll may have been under way during the runtime's shutdown.
            Some(Some(result)) if result.is_ok() || !runtime.is_gone() => Some(result),
            Some(_) => {
                self.fail(Cause::new(
                    Status::Abandoned,
                    "its tokio runtime had shut down",
                ));
                None
            }
            None => {
                self.note_cancelled();
                None
            }
        };
        match (result, catch(|| step.set(None))) {
            (Some(Err(first)), Err(second)) => {
                self.fail(first.into());
                Some(Err(second))
            }
            (result, dropped) => {
                self.read_panic(dropped);
                result
            }
        }
    }

    #[inline]
    pub(crate) fn read(&mut self, result: Result<StepResult, Panic>) {
        if !matches!(&result, Ok(Ok(outcome)) if outcome.is_done()) {
            self.read_other(result);
        }
    }

    #[cold]
    fn read_other(&mut self, result: Result<StepResult, Panic>) {
        let cause = match result {
            Ok(result) => (result.unwrap_or_else(Outcome::error)).into_cause(self.cursor.step),
            Err(panic) => Some(panic.into()),
        };
        if let Some(cause) = cause {
            self.fail(cause);
        }
    }

    #[inline]
    pub(crate) fn read_panic(&mut self, result: Result<(), Panic>) {
        if let Err(panic) = result {
            self.fail(panic.into());
        }
    }

    /// Reads what a thread, a task or a process left when it ended. That is no wait's answer, so
    /// a timeout in it is an error like any other, and nothing is still alive.
    pub(crate) fn read_ended(&mut self, outcome: Outcome) {
        if let Some(cause) = outcome.into_cause(StepKind::Shutdown) {
            self.record_failure(cause, false);
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, cause: Cause) {
        let (step, status) = (self.cursor.step, cause.status);
        self.skips_wait |= step == StepKind::Shutdown;
        let batch = &self.cursor.placed.batch;
        let has_wait = batch.steps.wait || batch.kind.makes_a_plan();
        let wait_is_lost =
            has_wait && matches!(step, StepKind::Shutdown | StepKind::AwaitTermination);
        self.record_failure(cause, wait_is_lost || status.is_out_of_time());
    }

    /// Says what this track is waiting for, until its steps have ended. `inspector` is called on
    /// another worker, and must not block. With `None` the step itself is inspected.
    pub(crate) fn inspect_with(
        &mut self,
        inspector: impl Fn() -> Option<StuckAt> + Send + Sync + 'static,
    ) {
        let inspector: Arc<Inspector> = Arc::new(inspector);
        self.set_hint(Hint::Ask(Arc::downgrade(&inspector)));
        self.inspector = Some(inspector);
    }

    /// Says that this track waits for that thread, which is the one to inspect.
    pub(crate) fn inspect_thread(&mut self, thread: OsThread) {
        self.set_hint(Hint::Thread(thread));
    }

    /// The wait is ending because the task that it waited for was aborted.
    pub(crate) fn note_aborted(&mut self) {
        self.cursor.was_aborted = true;
    }

    /// Whether a signal asked for this shutdown. Child processes may have been sent it too.
    pub(crate) fn was_stopped_by_signal(&self) -> bool {
        self.run.stopped_by_signal
    }

    #[allow(dead_code)]
    pub(crate) fn teardown_started(&self) -> std::time::Instant {
        self.run.started
    }

    #[allow(dead_code)]
    pub(crate) fn countdown(&self) -> impl Fn() -> Duration + Send + Sync + 'static + use<> {
        let end = crate::foundation::time::deadline_after(self.remaining());
        move || end.saturating_duration_since(crate::foundation::sync::now())
    }

    #[allow(dead_code)]
    pub(crate) fn note_runtime_dropped(&mut self) {
        self.run.state.lock().has_dropped_runtime = true;
    }

    #[allow(dead_code)]
    pub(crate) fn has_dropped_runtime(&self) -> bool {
        self.run.state.lock().has_dropped_runtime
    }

    fn set_hint(&mut self, hint: Hint) {
        let mut state = self.run.state.lock();
        if !state.schedule.is_retired() {
            (state.inspections).set_hint(self.cursor.item, self.cursor.track, hint);
        }
    }

    fn note_cancelled(&mut self) {
        (self.skips_wait, self.cursor.skips_late_warning) = (true, true);
    }

    #[inline]
    fn drop_inspector(&mut self) {
        if let Some(inspector) = self.inspector.take() {
            self.guard(|_| drop(inspector));
        }
    }

    fn record_failure(&mut self, cause: Cause, may_be_alive: bool) {
        let is_out_of_time = cause.status.is_out_of_time();
        let inspector = self.inspector.as_ref().filter(|_| is_out_of_time);
        let stuck_at = inspector.and_then(|inspect| catch(|| inspect()).ok()?);
        let error = self.update(|state, cursor| state.fail(cursor, cause, may_be_alive, stuck_at));
        if let (Some(watch), false) = (&self.cursor.placed.scope.watch, is_out_of_time) {
            watch.failed(&error);
        }
        contain(|| drop(error));
    }

    fn read_handle<H>(&mut self, result: Result<Result<H, BoxError>, Panic>) -> Option<H> {
        let mut cause = match result {
            Ok(Ok(handle)) => return Some(handle),
            Ok(Err(error)) => Outcome::error(error).into_cause(StepKind::Handle)?,
            Err(panic) => panic.into(),
        };
        cause.detail = format!("not run, because `handle` gave no value: {}", cause.detail);
        self.fail(cause);
        None
    }

    fn arm_with(&mut self, release: Option<Body>) {
        let has_handle = release.is_some();
        if let Some(release) = release {
            self.cursor
                .placed
                .batch
                .releases
                .lock()
                .insert(self.index(), release);
        }
        self.update(|state, cursor| state.set_handle(cursor, has_handle));
    }

    fn move_to(&mut self, step: StepKind) {
        self.update_position(|state, cursor| state.move_to(cursor, step));
    }

    /// Moves on to the release if it is this track's to run, and else to the drop.
    #[inline]
    fn end_steps(&mut self) -> Option<Body> {
        let batch = &self.cursor.placed.batch;
        if self.cursor.step == StepKind::Drop || !(batch.needs_drop || batch.steps.release) {
            return None;
        }
        self.begin_release_or_drop()
    }

    fn begin_release_or_drop(&mut self) -> Option<Body> {
        self.update_position(State::end_steps);
        self.drop_inspector();
        (self.cursor.step == StepKind::Release).then(|| self.take_release())?
    }

    pub(super) fn take_release(&self) -> Option<Body> {
        self.cursor.placed.batch.take_release(self.index())
    }

    #[inline]
    fn index(&self) -> usize {
        self.cursor.item - self.cursor.placed.first_item
    }

    pub(super) fn update<R>(&mut self, change: impl FnOnce(&mut State, &mut Cursor) -> R) -> R {
        let state = self.run.lock_queue.lock_between_steps(&self.run.state);
        self.run.update_locked(state, |state| {
            state.worker_at_hand = Some(Lane::Steps);
            change(state, &mut self.cursor)
        })
    }

    /// An update that only changes the track's step, or ends it. Returns the real time.
    #[inline]
    pub(super) fn update_position(
        &mut self,
        change: impl FnOnce(&mut State, &mut Cursor),
    ) -> Nanos {
        let mut state = self.run.lock_queue.lock_between_steps(&self.run.state);
        let now = self.run.elapsed();
        let needs_follow_up = !state.advance_within_collection(now, self.cursor.item);
        if needs_follow_up {
            state.advance(now);
            state.worker_at_hand = Some(Lane::Steps);
        }
        change(&mut state, &mut self.cursor);
        if needs_follow_up {
            self.run.follow_up(state);
        }
        now
    }
}

impl fmt::Debug for StepContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepContext")
            .field("path", &self.cursor.placed.path(self.cursor.item))
            .field("step", &self.cursor.step)
            .finish_non_exhaustive()
    }
}
