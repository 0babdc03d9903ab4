//! What the code of a track sees of its teardown. It announces each step here, and hands over each
//! result.

use std::fmt;
use std::future::Future;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cancellation::unless_cancelled;
use super::cursor::Cursor;
use super::inspector::{Hint, Inspector};
use super::placed::PlacedClients;
use super::plan::Plan;
use super::plan::body::{Body, BoxFuture};
use super::tokio::timeout_on_its_clock;
use crate::foundation::thread_state::OsThread;
use crate::foundation::time::{Nanos, deadline_after};
use crate::foundation::unwind::{Panic, catch, catching, contain};
use crate::pool::timeout_at;
use crate::report::cause::Cause;
use crate::report::{EntryPath, Status, StuckAt, TeardownError};
use crate::schedule::policy::remaining;
use crate::schedule::{ItemId, Track};
use crate::step::kind::StepKind;
use crate::step::outcome::{BoxError, Outcome};

/// A step's value, or the error that `?` ended it with.
pub type StepResult = Result<Outcome, BoxError>;

/// The teardown that a track belongs to.
pub(crate) trait Host: Send + Sync {
    fn start(&self) -> &Start;

    /// Ends the cursor's step and begins the next.
    fn move_to(&self, cursor: &mut Cursor, step: StepKind);

    /// Moves on to the release if that is this track's to run, and else to the drop.
    fn end_steps(&self, cursor: &mut Cursor) -> Option<Body>;

    /// Takes the release that `handle` has made possible, or hears that there will be none.
    fn arm(&self, cursor: &Cursor, release: Option<Body>);

    fn fail(
        &self,
        cursor: &mut Cursor,
        cause: Cause,
        may_be_alive: bool,
        stuck_at: Option<StuckAt>,
    ) -> TeardownError;

    fn set_hint(&self, item: ItemId, track: Track, hint: Hint);

    /// Runs the plan in the place of the item, whose track must not have ended.
    fn run_in_place(&self, placed: &PlacedClients, item: ItemId, plan: Plan);

    fn time_left(&self, item: ItemId) -> Nanos;

    #[cfg(feature = "tokio")]
    fn has_dropped_runtime(&self) -> &std::sync::atomic::AtomicBool;
}

/// How a teardown started.
pub(crate) struct Start {
    pub(crate) at: Instant,
    /// Whether a signal asked for it. Child processes may have been sent that too.
    pub(crate) is_by_signal: bool,
    pub(crate) follows_tokio_clock: bool,
}

/// One track of one client, as it runs.
pub struct StepContext {
    host: Arc<dyn Host>,
    pub(super) cursor: Cursor,
    /// Set once the shutdown has failed or been cancelled.
    skips_wait: bool,
    inspector: Option<Arc<Inspector>>,
}

impl StepContext {
    /// Begins a step. False if it is to be skipped.
    pub fn begin(&mut self, step: StepKind) -> bool {
        if step == StepKind::AwaitTermination && self.skips_wait {
            return false;
        }
        if self.cursor.step != step {
            self.host.move_to(&mut self.cursor, step);
        }
        true
    }

    /// The time that the step had when it began, less a margin in which to answer.
    pub fn remaining(&self) -> Duration {
        Duration::from_nanos(remaining(self.cursor.time_left))
    }

    /// Runs the step that was begun.
    pub fn run(&mut self, step: impl FnOnce() -> StepResult) {
        self.read(catch(step));
    }

    /// Runs the step that was begun.
    pub async fn run_async(&mut self, step: impl Future<Output = StepResult> + Unpin) {
        if let Some(result) = self.poll_step(step).await {
            self.read(result);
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
        self.host.arm(
            &self.cursor,
            body.map(|(handle, with)| {
                Body::sync(move |context| context.guard(|context| release(handle, &with, context)))
            }),
        );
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
        self.host.arm(
            &self.cursor,
            body.map(|(handle, with)| {
                Body::of_async(move |context| {
                    Box::pin(async move {
                        let result = catching(release(handle, &with, context)).await;
                        context.read_panic(result);
                    })
                })
            }),
        );
    }

    /// Runs the release unless a give-up has taken it, and begins the drop.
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
    pub(super) fn new(host: Arc<dyn Host>, cursor: Cursor) -> Self {
        Self {
            host,
            cursor,
            skips_wait: false,
            inspector: None,
        }
    }

    /// The track's code has returned.
    pub(super) fn into_cursor(mut self) -> Cursor {
        self.drop_inspector();
        self.cursor
    }

    pub(crate) fn path(&self) -> EntryPath {
        self.cursor.path()
    }

    /// Runs a plan in this client's place, in what is left of its time.
    pub(crate) fn run_in_place(&mut self, plan: Plan) {
        self.place()(plan);
        self.cursor.has_made_plan = true;
    }

    /// Runs any number of plans in this client's place, from any worker, until this track ends. One
    /// that is [unannotated](Plan::unannotated) waits for those before it.
    pub(crate) fn place(&self) -> impl Fn(Plan) + Send + use<> {
        let (host, item) = (Arc::clone(&self.host), self.cursor.item);
        let placed = Arc::clone(&self.cursor.placed);
        move |plan| host.run_in_place(&placed, item, plan)
    }

    /// The future's output, or `None` once the time that [remains](Self::remaining) has passed on the
    /// teardown's clock.
    pub(crate) async fn within_remaining<F: Future>(&self, future: F) -> Option<F::Output> {
        match self.host.start().follows_tokio_clock {
            true => timeout_on_its_clock(self.remaining(), future).await,
            false => timeout_at(deadline_after(self.remaining()), future).await,
        }
    }

    pub(crate) fn follows_tokio_clock(&self) -> bool {
        self.host.start().follows_tokio_clock
    }

    /// Reports a panic outside the steps, which is to say in a drop.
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
        let runtime = &self.cursor.placed.conditions().runtime;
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

    pub(crate) fn read(&mut self, result: Result<StepResult, Panic>) {
        let cause = match result {
            Ok(result) => (result.unwrap_or_else(Outcome::error)).into_cause(self.cursor.step),
            Err(panic) => Some(panic.into()),
        };
        if let Some(cause) = cause {
            self.fail(cause);
        }
    }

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

    pub(crate) fn fail(&mut self, cause: Cause) {
        let (step, status) = (self.cursor.step, cause.status);
        self.skips_wait |= step == StepKind::Shutdown;
        let description = &self.cursor.placed.description;
        let has_wait = description.steps.wait || description.makes_plan();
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
        self.host.start().is_by_signal
    }

    /// When the teardown's clock started. Under a `Lifecycle`, that is at the request.
    pub(crate) fn teardown_started(&self) -> Instant {
        self.host.start().at
    }

    /// Says, whenever it is called, what [`remaining`](Self::remaining) would be for a step that began then.
    pub(crate) fn countdown(&self) -> impl Fn() -> Duration + Send + Sync + 'static + use<> {
        let (host, item) = (Arc::downgrade(&self.host), self.cursor.item);
        move || Duration::from_nanos(host.upgrade().map_or(0, |it| remaining(it.time_left(item))))
    }

    /// Call it before dropping a tokio runtime, which cancels its tasks.
    #[cfg(feature = "tokio")]
    pub(crate) fn note_runtime_dropped(&mut self) {
        self.host
            .has_dropped_runtime()
            .store(true, std::sync::atomic::Ordering::SeqCst);
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn has_dropped_runtime(&self) -> bool {
        self.host
            .has_dropped_runtime()
            .load(std::sync::atomic::Ordering::SeqCst)
    }

    /// Whether this client was found only after another had run out of time, as it can be behind a
    /// lock or `via`.
    #[cfg(feature = "tokio")]
    pub(crate) fn follows_a_give_up(&self) -> bool {
        self.cursor.placed.follow_a_give_up
    }

    fn set_hint(&mut self, hint: Hint) {
        self.host
            .set_hint(self.cursor.item, self.cursor.track, hint);
    }

    fn note_cancelled(&mut self) {
        (self.skips_wait, self.cursor.skips_late_warning) = (true, true);
    }

    fn drop_inspector(&mut self) {
        if let Some(inspector) = self.inspector.take() {
            self.guard(|_| drop(inspector));
        }
    }

    fn record_failure(&mut self, cause: Cause, may_be_alive: bool) {
        let is_out_of_time = cause.status.is_out_of_time();
        let inspector = self.inspector.as_ref().filter(|_| is_out_of_time);
        let stuck_at = inspector.and_then(|inspect| catch(|| inspect()).ok()?);
        let error = self
            .host
            .fail(&mut self.cursor, cause, may_be_alive, stuck_at);
        if let (Some(watch), false) = (&self.cursor.placed.site.watch, is_out_of_time) {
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

    fn end_steps(&mut self) -> Option<Body> {
        if self.cursor.step == StepKind::Drop {
            return None;
        }
        let release = self.host.end_steps(&mut self.cursor);
        self.drop_inspector();
        release
    }
}

impl fmt::Debug for StepContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepContext")
            .field("path", &self.path())
            .field("step", &self.cursor.step)
            .finish_non_exhaustive()
    }
}
