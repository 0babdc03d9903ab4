//! What a body sees of its teardown: it announces each stage here, and hands over each result.

use std::fmt;
use std::future::Future;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use super::Run;
use super::layout::{Layout, Lot};
use super::state::State;
use crate::engine::plan::batch::{AsyncBody, Body, BoxFuture, Kind};
use crate::engine::plan::watch::Hold;
use crate::engine::plan::{Member, Plan};
use crate::foundation::time::{MILLISECOND, Nanos};
use crate::foundation::unwind::{Panic, catch, catch_async, contain};
use crate::pool::{WorkerName, current_worker};
use crate::report::error::{Cause, Failure};
use crate::report::{Report, Status, TeardownError};
use crate::schedule::{ItemId, Track};
use crate::step::kind::StepKind;
use crate::step::outcome::{BoxError, Outcome};

/// The most that is taken off `remaining`.
const MAX_MARGIN: Nanos = 50 * MILLISECOND;

/// A step's value, or the error that `?` ended it with.
pub type StepResult = Result<Outcome, BoxError>;

/// Where a track has got to.
pub(crate) struct Cursor {
    pub(crate) item: ItemId,
    pub(crate) track: Track,
    pub(crate) stage: StepKind,
    pub(crate) since: Nanos,
    pub(crate) time_left: Nanos,
    pub(crate) told_late: bool,
}

impl Cursor {
    pub(crate) fn new(item: ItemId, track: Track) -> Self {
        Self {
            item,
            track,
            stage: StepKind::Handle,
            since: 0,
            time_left: 0,
            told_late: false,
        }
    }

    /// Whether the stage's times go in the entry. What a release drops is seldom the client.
    #[inline]
    pub(crate) fn is_timed(&self) -> bool {
        !matches!(
            (self.stage, self.track),
            (StepKind::Handle, _) | (StepKind::Drop, Track::Aside)
        )
    }
}

/// One track of one client, as it runs.
pub struct StepContext {
    pub(crate) run: Arc<Run>,
    pub(crate) lot: Arc<Lot>,
    pub(crate) cursor: Cursor,
    shutdown_failed: bool,
}

impl StepContext {
    /// Begins a step. False if it is to be skipped.
    #[inline]
    pub fn begin(&mut self, stage: StepKind) -> bool {
        if stage == StepKind::AwaitTermination && self.shutdown_failed {
            return false;
        }
        if self.cursor.stage != stage {
            self.update(|state, cursor| state.move_to(cursor, stage));
        }
        true
    }

    /// The time that the step had when it began, less a margin in which to answer.
    pub fn remaining(&self) -> Duration {
        let left = self.cursor.time_left;
        Duration::from_nanos(left - MAX_MARGIN.min(left / 20))
    }

    /// Runs the step that was begun.
    #[inline]
    pub fn run(&mut self, step: impl FnOnce() -> StepResult) {
        self.read(catch(step));
    }

    /// Runs the step that was begun.
    pub async fn run_async(&mut self, step: impl Future<Output = StepResult>) {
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
        self.arm_with(handle.map(|handle| Body::Async(bind_async(handle, with.clone(), release))));
    }

    /// Runs the release unless a give-up has taken it, and begins the drop.
    #[inline]
    pub fn finish(&mut self) {
        if let Some(release) = self.end_steps() {
            let left_over = release.start(self);
            debug_assert!(left_over.is_none(), "an async release needs an async body");
            self.begin(StepKind::Drop);
        }
    }

    /// Runs the release unless a give-up has taken it, and begins the drop.
    pub async fn finish_async(&mut self) {
        if let Some(release) = self.end_steps() {
            if let Some(release) = release.start(self) {
                self.guard_async(release).await;
            }
            self.begin(StepKind::Drop);
        }
    }
}

impl StepContext {
    pub(crate) fn new(run: Arc<Run>, lot: Arc<Lot>, cursor: Cursor) -> Self {
        Self {
            run,
            lot,
            cursor,
            shutdown_failed: false,
        }
    }

    /// Runs a sync track, or hands back the body of an async one.
    #[inline]
    pub(crate) fn start(&mut self, lot: &Lot) -> Option<AsyncBody> {
        match self.cursor.track {
            Track::Main => lot.batch.mains.start(self.index(), self),
            Track::Aside => self.take_release()?.start(self),
        }
    }

    /// Reports a panic outside the steps, which is to say in a drop.
    #[inline]
    pub(crate) fn guard(&mut self, body: impl FnOnce(&mut Self)) {
        if let Err(panic) = catch(|| body(self)) {
            self.fail(panic.into());
        }
    }

    pub(crate) async fn guard_async(
        &mut self,
        body: impl for<'a> FnOnce(&'a mut Self) -> BoxFuture<'a>,
    ) {
        if let Err(panic) = catch_async(body(self)).await {
            self.fail(panic.into());
        }
    }

    /// Runs a plan in this client's place, in what is left of its time.
    pub(crate) fn run_in_place(&mut self, plan: Plan) {
        let mut scope = self.lot.scope.clone();
        let mut layout = Layout::default();
        self.update(|state, cursor| {
            let node = state.schedule.node_of(cursor.item);
            scope.reported &= !state.schedule.is_settled(node);
            layout.defer(node, vec![Member::new(None, plan)], scope);
            layout.place_children(state);
            state.schedule.start_children(node);
        });
    }

    /// Puts another teardown's entries in this client's place.
    pub(crate) fn adopt(&mut self, other: &Run, report: &Report) {
        let shift = other.started_after(&self.run);
        self.update(|state, cursor| {
            if state.schedule.is_on_time(cursor.item, cursor.track) {
                let node = state.schedule.node_of(cursor.item);
                state.ledger.adopt(node, report.clone(), shift);
            }
        });
    }

    /// Keeps whoever watches this client waiting for work that it hands elsewhere.
    pub(crate) fn hold(&self) -> Option<Hold> {
        self.lot.scope.watch.as_ref()?.hold()
    }

    /// Polls a step while its runtime lives. `None`, and reported, if the runtime went first.
    pub(crate) async fn poll_step<F: Future>(
        &mut self,
        step: F,
    ) -> Option<Result<F::Output, Panic>> {
        let runtime = &self.lot.scope.runtime;
        let mut step = pin!(Some(step));
        match runtime
            .while_alive(catch_async(step.as_mut().as_pin_mut()?))
            .await
        {
            // A poll that was under way during the shutdown.
            Ok(Err(_)) if runtime.is_gone() => {}
            Ok(result) => return Some(result),
            Err(_) => {}
        }
        let detail = "its tokio runtime had shut down";
        self.fail(Cause::new(Status::Abandoned, detail));
        self.guard(|_| step.set(None));
        None
    }

    #[inline]
    pub(crate) fn read(&mut self, result: Result<StepResult, Panic>) {
        let cause = match result {
            Ok(result) => (result.unwrap_or_else(Outcome::error)).into_cause(self.cursor.stage),
            Err(panic) => Some(panic.into()),
        };
        if let Some(cause) = cause {
            self.fail(cause);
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
        let (stage, status) = (self.cursor.stage, cause.status);
        self.shutdown_failed |= stage == StepKind::Shutdown;
        let batch = &self.lot.batch;
        let has_wait = batch.stages.wait || matches!(batch.kind, Kind::Deferred { .. });
        let wait_is_lost =
            has_wait && matches!(stage, StepKind::Shutdown | StepKind::AwaitTermination);
        self.record_failure(cause, wait_is_lost || status.is_out_of_time());
    }

    fn record_failure(&mut self, cause: Cause, may_be_alive: bool) {
        let (stage, status) = (self.cursor.stage, cause.status);
        let failure = Failure {
            cause,
            step: stage.step(),
            waited: self.run.elapsed().saturating_sub(self.cursor.since),
            thread: current_worker().map(WorkerName::as_str),
        };
        let error = TeardownError::new(self.lot.path(self.cursor.item), failure);
        self.update(|state, cursor| state.fail(cursor, error.clone(), may_be_alive));
        if let (Some(watch), false) = (&self.lot.scope.watch, status.is_out_of_time()) {
            watch.failed(&error);
        }
        contain(|| drop(error));
    }

    /// Everything that the track owned has been dropped.
    #[inline]
    pub(crate) fn leave_watch(&self) {
        if let Some(watch) = &self.lot.scope.watch {
            watch.leave();
        }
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
        let mut releases = self.lot.batch.releases.lock();
        releases.resize_with(self.lot.batch.len, || None);
        releases[self.index()] = release;
        drop(releases);
        self.update(|state, cursor| state.schedule.arm(cursor.item, has_handle));
    }

    /// Moves on to the release if it is this track's to run, and else to the drop.
    #[inline]
    fn end_steps(&mut self) -> Option<Body> {
        let batch = &self.lot.batch;
        if self.cursor.stage == StepKind::Drop || !(batch.needs_drop || batch.stages.release) {
            return None;
        }
        let releases_here = self.update(|state, cursor| {
            let releases_here = state.schedule.take_release(cursor.item);
            let next = if releases_here {
                StepKind::Release
            } else {
                StepKind::Drop
            };
            state.move_to(cursor, next);
            releases_here
        });
        releases_here.then(|| self.take_release())?
    }

    fn take_release(&self) -> Option<Body> {
        self.lot.batch.releases.lock()[self.index()].take()
    }

    #[inline]
    fn index(&self) -> usize {
        self.cursor.item - self.lot.first_item
    }

    pub(crate) fn update<R>(&mut self, change: impl FnOnce(&mut State, &mut Cursor) -> R) -> R {
        self.run.update(|state| {
            state.attended = true;
            change(state, &mut self.cursor)
        })
    }
}

/// An async body that owns `with`, and drops it after the item even if that drop panics.
pub(crate) fn bind_async<T, W>(
    item: T,
    with: W,
    body: impl for<'a> FnOnce(T, &'a W, &'a mut StepContext) -> BoxFuture<'a> + Send + 'static,
) -> AsyncBody
where
    T: Send + 'static,
    W: Send + Sync + 'static,
{
    Box::new(move |context| {
        Box::pin(async move {
            if let Err(panic) = catch_async(body(item, &with, context)).await {
                context.fail(panic.into());
            }
        })
    })
}

impl fmt::Debug for StepContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepContext")
            .field("path", &self.lot.path(self.cursor.item))
            .field("stage", &self.cursor.stage)
            .finish_non_exhaustive()
    }
}
