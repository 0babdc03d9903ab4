//! The teardown of `Tasks` and of a `Queue`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::ending::outcome_of;
use super::task_set::TaskSet;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::context::StepContext;
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::impls::tokio::join::NOT_ABORTED;
use crate::report::cause::Cause;
use crate::report::{Name, Status, StuckAt};
use crate::step::outcome::Outcome;

/// Work that runs as the tasks of a [`TaskSet`].
pub(super) trait Drain: Send + Sync + 'static {
    /// What its failures are counted in.
    const NOUN: &str;

    fn set(&self) -> &TaskSet;

    /// Asks the tasks to finish.
    fn ask_to_finish(&self, context: &StepContext);

    /// What is still to be done, to follow "waiting for".
    fn describe(&self) -> Option<String>;

    /// Aborts the tasks, and says what that left undone.
    fn abort(&self) -> Option<String>;

    /// Says what was left undone, once no task is alive.
    fn loss(&self) -> Option<String>;
}

pub(super) fn plan(name: impl Into<Name>, work: impl Drain) -> Plan {
    work.set().failures.keep_errors();
    let steps = Arc::new(Steps {
        work,
        has_reported: AtomicBool::new(false),
    });
    let (asking, waiting) = (Arc::clone(&steps), Arc::clone(&steps));
    BoundedShutdown::named(name)
        .shutdown_with(Body::sync(move |context| {
            asking.reach(context);
            asking.work.ask_to_finish(context);
        }))
        .await_with(Body::of_async(|context| Box::pin(waiting.wait(context))))
        .release_with(Body::of_async(|context| Box::pin(steps.release(context))))
        .into_plan()
}

struct Steps<D> {
    work: D,
    /// The wait reports if it ends in time, and else the release does.
    has_reported: AtomicBool,
}

impl<D: Drain> Steps<D> {
    /// Takes the work over. The release does so too, since it may run without the shutdown.
    fn reach(&self, context: &StepContext) {
        let set = self.work.set();
        if let Some(registration) = set.registration.get() {
            registration.withdraw();
        }
        set.failures.count_from(context.teardown_started());
    }

    fn is_first_to_report(&self) -> bool {
        // Relaxed: the flag guards no other data.
        !self.has_reported.swap(true, Ordering::Relaxed)
    }

    async fn wait(self: Arc<Self>, context: &mut StepContext) {
        let steps = Arc::clone(&self);
        context.inspect_with(move || {
            let left = steps.work.describe()?;
            Some(StuckAt::described(format!("waiting for {left}")))
        });
        let set = self.work.set();
        set.live.drain();
        set.live.emptied().await;
        if !self.is_first_to_report() {
            return context.note_aborted();
        }
        context.read_ended(outcome_of(set.failures.cause(D::NOUN)));
        context.read_ended(self.work.loss().map_or_else(Outcome::done, Outcome::text));
    }

    async fn release(self: Arc<Self>, context: &mut StepContext) {
        if !self.is_first_to_report() {
            return;
        }
        self.reach(context);
        if let Some(undone) = self.work.abort() {
            context.fail(Cause::new(Status::Incomplete, undone));
        }
        let set = self.work.set();
        context.read_ended(outcome_of(set.failures.cause(D::NOUN)));
        context.inspect_with(|| Some(StuckAt::described(NOT_ABORTED.to_owned())));
        set.live.emptied().await;
    }
}
