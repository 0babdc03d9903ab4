//! A teardown as described, before it starts: a tree whose leaves are lists of clients.

pub(crate) mod body;
pub(crate) mod clients;
mod constructors;
pub(crate) mod description;
mod flush_order;
pub(crate) mod options;
mod shared;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use clients::ClientList;
pub use options::{OnGiveUp, Options};

use super::record::Record;
use super::watch::Watcher;
use crate::foundation::sync::Mutex;
use crate::foundation::time::Nanos;
use crate::report::{Counter, Entry, Name, Segment};
use crate::step::locations::SourceLocation;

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
    pub(crate) shape: Shape,
}

/// What few plans have.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) options: Options,
    pub(crate) watcher: Option<Arc<dyn Watcher>>,
    pub(crate) at_start: Option<Unsynced<Box<dyn FnOnce() + Send>>>,
    pub(crate) holds: Option<Holds>,
}

/// What a plan is or contains, as far as that orders it among its siblings. See `flush_order.rs`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Holds {
    /// A `Task::every`.
    Flush,
    Server,
}

/// Keeps a [`Plan`] `Sync` though the code in it is only `Send`. It is never locked.
pub(crate) type Unsynced<T> = Mutex<T>;

pub(crate) enum Shape {
    /// The members of a struct, a tuple or a group. Each has its own turn at the workers.
    Fields(Members),
    /// The members of a collection, which share one turn and have no order.
    Items(Members),
    Clients(Box<Unsynced<ClientList>>),
    Shared(Box<Unsynced<SharedClone>>),
    /// Entries that another teardown made.
    Ended(Vec<Entry>),
}

/// A plan in its place among its siblings.
pub(crate) struct Member {
    /// `None` keeps the parent's path.
    pub(crate) segment: Option<Segment>,
    pub(crate) location: Option<SourceLocation>,
    /// Positions among its siblings. There must be no cycle.
    pub(crate) after: Cow<'static, [usize]>,
    pub(crate) settings: Option<Box<MemberSettings>>,
    pub(crate) plan: Plan,
}

/// The keys on a field. Its plan's own settings are further in, and so count first.
#[derive(Default)]
pub(crate) struct MemberSettings {
    pub(crate) timeout: Option<Nanos>,
    pub(crate) delay: Option<Nanos>,
    pub(crate) reserve: Option<Nanos>,
    pub(crate) counter: Option<Counter>,
    pub(crate) on_give_up: Option<OnGiveUp>,
    pub(crate) is_best_effort: bool,
}

pub(crate) struct Members(pub(crate) Vec<Member>);

/// One owner's handle to a value whose steps run once, however many owners are torn down.
pub(crate) struct SharedClone {
    pub(crate) record: Arc<Record>,
    /// Dropped on a worker, once the value is closed.
    pub(crate) value: Box<dyn SharedValue>,
    /// Made only for the first clone that a teardown finds.
    pub(crate) steps: Option<Plan>,
    /// Whether this clone has [claimed](Record::claim) the steps ahead of its turn.
    pub(crate) has_claimed: bool,
}

/// What `in_arc` and `SharedTeardown` each supply. Both methods are called with no lock held.
pub(crate) trait SharedValue: Send {
    /// The value's steps. The plan may be dropped unrun, so making it must change nothing.
    fn plan(&self) -> Plan;

    /// A better plan, now that it is certain to run at once, with those options.
    fn plan_claimed(&self, _: &Options) -> Option<Plan> {
        None
    }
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

    pub(crate) fn new(name: impl Into<Name>, shape: Shape) -> Self {
        Self {
            name: name.into(),
            settings: None,
            shape,
        }
    }

    pub(crate) fn options(&self) -> Option<&Options> {
        Some(&self.settings.as_ref()?.options)
    }

    pub(crate) fn options_mut(&mut self) -> &mut Options {
        &mut self.settings.get_or_insert_default().options
    }

    pub(crate) fn overridden(mut self, mut options: Options) -> Self {
        if let Some(name) = options.name.take() {
            self.name = name.into();
        }
        let own = self.options_mut();
        *own = options.or(mem::take(own));
        self
    }

    pub(crate) fn watched(mut self, watcher: Arc<dyn Watcher>) -> Self {
        self.settings.get_or_insert_default().watcher = Some(watcher);
        self
    }

    pub(crate) fn holding(mut self, holds: Option<Holds>) -> Self {
        if holds.is_some() {
            self.settings.get_or_insert_default().holds = holds;
        }
        self
    }

    /// Runs the code on a worker of its own as soon as the teardown knows of this plan, whenever the
    /// plan's turn is. Nothing waits for it.
    #[cfg(feature = "tokio")]
    pub(crate) fn at_start(mut self, code: impl FnOnce() + Send + 'static) -> Self {
        self.settings.get_or_insert_default().at_start = Some(Mutex::new(Box::new(code)));
        self
    }
}

impl Member {
    pub(crate) fn new(segment: Option<Segment>, plan: Plan) -> Self {
        Self {
            segment,
            location: None,
            after: Cow::Borrowed(&[]),
            settings: None,
            plan,
        }
    }

    pub(crate) fn settings_mut(&mut self) -> &mut MemberSettings {
        self.settings.get_or_insert_default()
    }
}

impl Drop for Members {
    // In a loop, since groups can be nested deeper than the stack.
    fn drop(&mut self) {
        let mut left = mem::take(&mut self.0);
        left.reverse();
        while let Some(mut member) = left.pop() {
            if let Shape::Fields(members) | Shape::Items(members) = &mut member.plan.shape {
                left.extend(members.0.drain(..).rev());
            }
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
