//! Clients that share their steps, with their types erased. A single field is a batch of one.

use std::any::Any;
use std::future::Future;
use std::mem;
use std::pin::Pin;

use crate::engine::run::StepContext;
use crate::foundation::slots::Slots;
use crate::foundation::sync::Mutex;
use crate::step::kind::{StepKind, StepSet};
use crate::step::locations::{SourceLocation, StepLocations, is_same_location};

/// The code of an async body.
pub type BoxFuture<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

pub(crate) type AsyncBody = Box<dyn for<'a> FnOnce(&'a mut StepContext) -> BoxFuture<'a> + Send>;

/// Code that runs steps. It owns what it works on, and drops that as it returns.
pub(crate) enum Body {
    Sync(Box<dyn FnOnce(&mut StepContext) + Send>),
    Async(AsyncBody),
}

impl Body {
    pub(crate) fn sync(body: impl FnOnce(&mut StepContext) + Send + 'static) -> Self {
        Self::Sync(Box::new(body))
    }

    pub(crate) fn of_async(
        body: impl for<'a> FnOnce(&'a mut StepContext) -> BoxFuture<'a> + Send + 'static,
    ) -> Self {
        Self::Async(Box::new(body))
    }

    /// Runs a sync body, and hands an async one back.
    pub(crate) fn run_if_sync(self, context: &mut StepContext) -> Option<AsyncBody> {
        match self {
            Self::Sync(body) => {
                context.guard(body);
                None
            }
            Self::Async(body) => Some(body),
        }
    }
}

/// The rest of an async track. It never panics, and gives its context back at the end.
pub(crate) type TrackFuture = Pin<Box<dyn Future<Output = StepContext> + Send>>;

pub(crate) enum Started {
    Returned(StepContext),
    Async(TrackFuture),
}

/// A client together with the code of its main track.
pub(crate) trait Client: Send + 'static {
    /// Runs the track if it is sync. It must not panic.
    fn start(self, context: StepContext) -> Started;
}

impl Client for Body {
    fn start(self, mut context: StepContext) -> Started {
        match self.run_if_sync(&mut context) {
            None => Started::Returned(context),
            Some(body) => Started::Async(Box::pin(async move {
                context.guard_async(body).await;
                context
            })),
        }
    }
}

/// Invariant: `clients` has `len` clients, and `labels` a label for each.
pub(crate) struct Batch {
    pub(crate) kind: BatchKind,
    pub(crate) steps: StepSet,
    pub(crate) step_locations: StepLocations,
    /// The user's line for its entries, if the batch knows better than its field does.
    pub(crate) location: Option<SourceLocation>,
    pub(crate) labels: Labels,
    pub(crate) len: usize,
    /// Whether a step may need its runtime to be driven.
    pub(crate) is_async: bool,
    /// False where dropping a client runs no code, which saves a visit to the lock.
    pub(crate) needs_drop: bool,
    pub(crate) clients: Box<dyn ClientList>,
    /// The releases that are not part of a main track, by index.
    pub(crate) releases: Mutex<Slots<Body>>,
}

pub(crate) enum BatchKind {
    Clients,
    /// It has an entry only if its drop goes wrong.
    Unannotated,
    /// Stands for entries that another teardown, or another field, produces.
    Joiner,
    /// Makes a plan to run in its place. It has an entry only if that goes wrong.
    Deferred {
        uses_grace: bool,
    },
    /// Like `Deferred`, but first waits for a value's loans. The function says how many are out,
    /// and is called under the teardown's lock.
    AwaitsLoans(Box<dyn Fn() -> Option<String> + Send + Sync>),
}

impl BatchKind {
    pub(crate) fn makes_a_plan(&self) -> bool {
        matches!(self, Self::Deferred { .. } | Self::AwaitsLoans(_))
    }

    /// Whether its items have entries even if all goes well.
    #[inline]
    pub(crate) fn always_has_entries(&self) -> bool {
        matches!(self, Self::Clients | Self::Joiner)
    }
}

/// What each item adds to the batch's path.
pub(crate) enum Labels {
    None,
    /// `[first]`, `[first + 1]` and so on, each followed by the field.
    Indexes {
        first: usize,
        field: Option<&'static str>,
    },
    Keys(Vec<String>),
}

/// The clients of a batch, side by side, so that one costs no allocation.
pub(crate) trait ClientList: Send + Sync {
    /// Starts the client at that index, which must happen only once.
    fn start(&self, index: usize, context: StepContext) -> Started;

    /// Takes over the other's clients if they are of the same type. `expected` more may follow.
    fn append(&mut self, other: &mut dyn ClientList, expected: usize) -> bool;

    fn as_any(&mut self) -> &mut dyn Any;
}

/// The clients that have not started, and how many those are.
struct Unstarted<C>(Mutex<(Vec<Option<C>>, usize)>);

impl<C: Client> ClientList for Unstarted<C> {
    fn start(&self, index: usize, context: StepContext) -> Started {
        let mut unstarted = self.0.lock();
        let client = unstarted.0[index].take();
        unstarted.1 -= 1;
        if unstarted.1 == 0 {
            // A stuck client keeps its batch, and should not keep the room of the others.
            unstarted.0 = Vec::new();
        }
        drop(unstarted);
        match client {
            Some(client) => client.start(context),
            None => Started::Returned(context),
        }
    }

    fn append(&mut self, other: &mut dyn ClientList, expected: usize) -> bool {
        let Some(other) = other.as_any().downcast_mut::<Self>() else {
            return false;
        };
        let (own, other) = (self.0.get_mut(), other.0.get_mut());
        // Only a long run is taken as a sign that the rest is alike.
        if own.0.len() == 64 {
            own.0.reserve_exact(expected);
        }
        own.0.append(&mut other.0);
        own.1 += other.1;
        true
    }

    fn as_any(&mut self) -> &mut dyn Any {
        self
    }
}

struct OnlyDropped(Box<dyn Send>);

impl Client for OnlyDropped {
    fn start(self, mut context: StepContext) -> Started {
        context.guard(|_| drop(self.0));
        Started::Returned(context)
    }
}

impl Batch {
    #[inline]
    pub(crate) fn new<C: Client>(steps: StepSet, clients: impl Iterator<Item = C>) -> Self {
        let clients: Vec<_> = clients.map(Some).collect();
        let len = clients.len();
        Self {
            needs_drop: mem::needs_drop::<C>(),
            ..Self::of_list(steps, len, Box::new(Unstarted(Mutex::new((clients, len)))))
        }
    }

    pub(crate) fn of_body(steps: StepSet, main: Body) -> Self {
        Self {
            is_async: matches!(main, Body::Async(_)),
            ..Self::new(steps, std::iter::once(main))
        }
    }

    pub(crate) fn unannotated(value: Box<dyn Send>) -> Self {
        Self {
            kind: BatchKind::Unannotated,
            ..Self::new(StepSet::default(), std::iter::once(OnlyDropped(value)))
        }
    }

    #[inline]
    fn of_list(steps: StepSet, len: usize, clients: Box<dyn ClientList>) -> Self {
        Self {
            kind: BatchKind::Clients,
            steps,
            step_locations: StepLocations::default(),
            location: None,
            labels: Labels::None,
            len,
            is_async: false,
            needs_drop: true,
            clients,
            releases: Mutex::default(),
        }
    }

    #[inline]
    pub(crate) fn first_step(&self) -> StepKind {
        match self.kind.makes_a_plan() {
            true => StepKind::Shutdown,
            false => self.steps.first(),
        }
    }

    /// Takes over the one client of the other batch, if it differs from these in nothing else.
    pub(super) fn append(&mut self, other: &mut Self, expected: usize) -> bool {
        let is_appended = (self.steps, self.is_async) == (other.steps, other.is_async)
            && self.step_locations.is_same(&other.step_locations)
            && is_same_location(self.location, other.location)
            && self.clients.append(&mut *other.clients, expected);
        if is_appended {
            if let Some(release) = other.releases.get_mut().remove(0) {
                self.releases.get_mut().insert(self.len, release);
            }
            self.len += 1;
        }
        is_appended
    }

    /// Leaves an empty batch.
    pub(super) fn take(&mut self) -> Self {
        mem::replace(self, Self::new(self.steps, std::iter::empty::<Body>()))
    }
}
