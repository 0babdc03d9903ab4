//! A teardown as described, before it starts.

pub(crate) mod batch;
pub(crate) mod options;
pub(crate) mod watch;

pub use options::Options;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use crate::api::BoundedTeardown;
use crate::engine::plan::batch::{Batch, Body};
use crate::engine::plan::watch::Watcher;
use crate::foundation::time::Nanos;
use crate::report::{Counter, Name, Segment};
use crate::step::kind::StepSet;
use crate::step::outcome::Outcome;

/// A value's teardown, described and not yet started.
///
/// It owns the value's clients. Dropping it drops them on the spot and runs no steps. Get one from
/// [`BoundedTeardown::into_plan`]; to write that method by hand, build a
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
pub struct Plan(pub(crate) Box<Node>);

pub(crate) struct Node {
    pub(crate) name: Name,
    pub(crate) options: Options,
    pub(crate) watcher: Option<Arc<dyn Watcher>>,
    pub(crate) work: Work,
}

pub(crate) enum Work {
    Members(Members),
    Batch(Batch),
}

#[derive(Default)]
pub(crate) struct Members(pub(crate) Vec<Member>);

/// A plan in its place among its siblings.
pub(crate) struct Member {
    /// `None` keeps the parent's path.
    pub(crate) segment: Option<Segment>,
    /// Positions among its siblings. There must be no cycle.
    pub(crate) after: Cow<'static, [usize]>,
    pub(crate) timeout: Option<Nanos>,
    pub(crate) counter: Option<Counter>,
    pub(crate) plan: Plan,
}

impl Member {
    pub(crate) fn new(segment: Option<Segment>, plan: Plan) -> Self {
        Self {
            segment,
            after: Cow::Borrowed(&[]),
            timeout: None,
            counter: None,
            plan,
        }
    }

    /// A value that is only dropped, after its siblings.
    pub(crate) fn plain<T: Send + 'static>(segment: Option<Segment>, value: T) -> Self {
        let plan = if mem::needs_drop::<T>() {
            Plan::of_batch("", Batch::plain(value))
        } else {
            Plan::empty("")
        };
        Self::new(segment, plan)
    }
}

impl Plan {
    /// The budget that the value sets for itself. With `None` it gets 25 s when outermost, and
    /// what is left of its owner's when nested.
    pub fn timeout(&self) -> Option<Duration> {
        self.0.options.timeout.map(Duration::from_nanos)
    }

    /// The counter that the value sets for itself.
    pub fn counter(&self) -> Option<&Counter> {
        self.0.options.counter.as_ref()
    }

    pub(crate) fn of_members(name: impl Into<Name>, children: Vec<Member>) -> Self {
        Self::new(name.into(), Work::Members(Members(children)))
    }

    pub(crate) fn of_batch(name: impl Into<Name>, batch: Batch) -> Self {
        Self::new(name.into(), Work::Batch(batch))
    }

    pub(crate) fn empty(name: &'static str) -> Self {
        Self::of_members(name, Vec::new())
    }

    /// A plan whose one entry reports a mistake that was found while planning.
    pub(crate) fn failed(name: &'static str, stages: StepSet, outcome: Outcome) -> Self {
        let report = Body::sync(move |context| context.run(|| Ok(outcome)));
        Self::of_batch(name, Batch::single(stages, report))
    }

    pub(crate) fn overridden(mut self, options: Options) -> Self {
        self.0.options = options.or(mem::take(&mut self.0.options));
        self
    }

    pub(crate) fn watched(mut self, watcher: Arc<dyn Watcher>) -> Self {
        self.0.watcher = Some(watcher);
        self
    }

    fn new(name: Name, work: Work) -> Self {
        Self(Box::new(Node {
            name,
            options: Options::new(),
            watcher: None,
            work,
        }))
    }
}

impl BoundedTeardown for Plan {
    fn into_plan(self) -> Plan {
        self
    }
}

impl Drop for Members {
    // In a loop, since groups can be nested deeper than the stack.
    fn drop(&mut self) {
        let mut left = mem::take(&mut self.0);
        left.reverse();
        while let Some(mut child) = left.pop() {
            if let Work::Members(children) = &mut child.plan.0.work {
                left.extend(children.0.drain(..).rev());
            }
        }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("name", &self.0.name)
            .field("timeout", &self.timeout())
            .field("counter", &self.counter())
            .finish_non_exhaustive()
    }
}
