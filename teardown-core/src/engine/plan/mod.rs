//! A teardown as described, before it starts: a tree whose leaves are batches of clients.

pub(crate) mod batch;
pub(crate) mod body;
pub(crate) mod client_list;
mod member;
pub(crate) mod options;
mod sequence;
pub(crate) mod watch;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use batch::{Batch, BatchKind};
use body::{Body, BoxFuture};
pub(crate) use member::{Member, Members};
pub use options::{OnGiveUp, Options};
pub(crate) use sequence::Sequence;
use watch::Watcher;

use super::run::{StepContext, Subtree};
use crate::foundation::sync::Mutex;
use crate::report::{Counter, Name};
use crate::step::kind::{StepKind, StepSet};
use crate::step::outcome::Outcome;

/// A value's teardown, described and not yet started.
///
/// It owns the value's clients. Dropping it drops them on the spot and runs no steps. Get one from
/// [`into_plan`](crate::BoundedTeardown::into_plan); to write that method by hand, build a
/// [`BoundedShutdown`](crate::BoundedShutdown) or a [`Group`](crate::Group) and return its plan.
///
/// ```
/// use std::time::Duration;
/// use teardown_core::{BoundedShutdown, BoundedTeardown};
///
/// let plan = BoundedShutdown::new("client").timeout(Duration::from_secs(3)).into_plan();
/// assert_eq!(plan.timeout(), Some(Duration::from_secs(3)));
/// assert_eq!(plan.counter(), None);
/// ```
#[must_use = "a plan runs no steps until it is started"]
pub struct Plan {
    pub(crate) name: Name,
    pub(crate) settings: Option<Box<Settings>>,
    pub(crate) content: Content,
}

/// What few plans have.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) options: Options,
    /// Goes before each of its paths.
    pub(crate) field: Option<String>,
    pub(crate) watcher: Option<Arc<dyn Watcher>>,
    pub(crate) subtree: Option<Arc<Subtree>>,
    /// In a lock only so that the code need not be `Sync`.
    pub(crate) meanwhile: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

pub(crate) enum Content {
    Members(Members),
    Batch(Box<Batch>),
}

impl Plan {
    /// The budget that the value sets for itself. With `None` it gets 25 s when outermost, and
    /// what is left of its owner's when nested.
    pub fn timeout(&self) -> Option<Duration> {
        self.options()?.timeout.map(Duration::from_nanos)
    }

    /// The counter that the value sets for itself.
    pub fn counter(&self) -> Option<&Counter> {
        self.options()?.counter.as_ref()
    }

    pub(crate) fn of_members(name: impl Into<Name>, members: Vec<Member>) -> Self {
        Self::new(name.into(), Content::Members(Members(members)))
    }

    #[inline]
    pub(crate) fn of_batch(name: impl Into<Name>, batch: Batch) -> Self {
        Self::new(name.into(), Content::Batch(Box::new(batch)))
    }

    pub(crate) fn empty(name: &'static str) -> Self {
        Self::of_members(name, Vec::new())
    }

    /// A plan whose one entry reports a mistake that was found while planning.
    pub(crate) fn failed(name: &'static str, steps: StepSet, outcome: Outcome) -> Self {
        let report = Body::sync(move |context| context.run(|| Ok(outcome)));
        Self::of_batch(name, Batch::of_body(steps, report))
    }

    /// A plan that is made on a worker when its turn comes, by code that calls
    /// [`StepContext::run_in_place`]. That code has an entry only if it fails or runs out of time.
    /// It may use the grace, so that the releases in its plan are still waited for.
    pub(crate) fn deferred(
        make: impl for<'a> FnOnce(&'a mut StepContext) -> BoxFuture<'a> + Send + 'static,
    ) -> Self {
        let batch = Batch {
            kind: BatchKind::Deferred { uses_grace: true },
            ..Batch::of_body(StepSet::of(&[StepKind::Shutdown]), Body::of_async(make))
        };
        Self::of_batch("", batch)
    }

    /// Holds no thread while `wait` is pending, and then runs the plan that it gives in its own place.
    /// If time runs out first, the entry is `Incomplete` with the text of `describe`, which is called
    /// under the teardown's lock.
    #[allow(dead_code)]
    pub(crate) fn after_wait(
        name: &'static str,
        describe: impl Fn() -> Option<String> + Send + Sync + 'static,
        wait: impl Future<Output = Self> + Send + 'static,
    ) -> Self {
        let body = Body::of_async(|context| {
            Box::pin(async {
                let plan = wait.await;
                context.run_in_place(plan)
            })
        });
        let batch = Batch {
            kind: BatchKind::AwaitsLoans(Box::new(describe)),
            ..Batch::of_body(StepSet::of(&[StepKind::Shutdown]), body)
        };
        Self::of_batch(name, batch)
    }

    /// The plan as the outermost of a teardown that is about to start, with its final options.
    #[allow(dead_code)]
    pub(crate) fn into_outermost(self) -> Self {
        self
    }

    pub(crate) fn options(&self) -> Option<&Options> {
        Some(&self.settings.as_ref()?.options)
    }

    pub(crate) fn options_mut(&mut self) -> &mut Options {
        &mut self.settings_mut().options
    }

    pub(crate) fn overridden(mut self, mut options: Options) -> Self {
        if let Some(name) = options.name.take() {
            self.name = name.into();
        }
        let own = self.options_mut();
        *own = options.or(mem::take(own));
        self
    }

    /// Names the outermost plan as if it were the one field of `owner`.
    pub(crate) fn into_field_of(mut self, owner: &'static str, field: String) -> Self {
        self.name = owner.into();
        self.settings_mut().field = Some(field);
        self
    }

    pub(crate) fn watched(mut self, watcher: Arc<dyn Watcher>) -> Self {
        self.settings_mut().watcher = Some(watcher);
        self
    }

    /// Lets other teardowns wait for this plan's entries, and interrupt it.
    pub(crate) fn joinable(mut self, subtree: Arc<Subtree>) -> Self {
        self.settings_mut().subtree = Some(subtree);
        self
    }

    /// Runs the code on a worker of its own as soon as the teardown starts, whenever this plan's
    /// turn is. Nothing waits for it.
    #[allow(dead_code)]
    pub(crate) fn at_start(mut self, code: impl FnOnce() + Send + 'static) -> Self {
        self.settings_mut().meanwhile = Mutex::new(Some(Box::new(code)));
        self
    }

    /// Whether a step may need its runtime to be driven.
    pub(crate) fn has_async_steps(&self) -> bool {
        match &self.content {
            Content::Batch(batch) => batch.is_async,
            Content::Members(members) => members.0.iter().any(|it| it.plan.has_async_steps()),
        }
    }

    /// Whether it has nothing to run.
    pub(crate) fn is_empty(&self) -> bool {
        self.settings.is_none() && matches!(&self.content, Content::Members(it) if it.0.is_empty())
    }

    fn settings_mut(&mut self) -> &mut Settings {
        self.settings.get_or_insert_default()
    }

    #[inline]
    fn new(name: Name, content: Content) -> Self {
        Self {
            name,
            settings: None,
            content,
        }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("name", &self.name)
            .field("timeout", &self.timeout())
            .field("counter", &self.counter())
            .finish_non_exhaustive()
    }
}
