//! Clients that share their steps, with their types erased. A single field is a batch of one.

use std::mem;

use super::body::{Body, Started};
use super::client_list::{Client, ClientList, OwnCode, Releases, TrackCode, Unstarted};
use crate::engine::run::StepContext;
use crate::step::kind::{StepKind, StepSet};
use crate::step::locations::{SourceLocation, StepLocations, is_same_location};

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
    pub(crate) releases: Releases,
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

struct OnlyDropped(Box<dyn Send>);

impl Client for OnlyDropped {
    fn start(self, mut context: Box<StepContext>) -> Started {
        context.guard(|_| drop(self.0));
        Started::Returned(context)
    }
}

impl Batch {
    #[inline]
    pub(crate) fn new<C: Client>(steps: StepSet, clients: impl Iterator<Item = C>) -> Self {
        Self::with_code(steps, OwnCode, clients)
    }

    #[inline]
    pub(crate) fn with_code<C: Send + 'static>(
        steps: StepSet,
        code: impl TrackCode<C>,
        clients: impl Iterator<Item = C>,
    ) -> Self {
        let clients: Vec<_> = clients.map(Some).collect();
        let len = clients.len();
        Self {
            needs_drop: mem::needs_drop::<C>(),
            ..Self::of_list(steps, len, Box::new(Unstarted::new(code, clients)))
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
            releases: Releases::default(),
        }
    }

    #[inline]
    pub(crate) fn first_step(&self) -> StepKind {
        match self.kind.makes_a_plan() {
            true => StepKind::Shutdown,
            false => self.steps.first(),
        }
    }

    /// Starts the client at that index, which must happen only once.
    #[inline]
    pub(crate) fn start(&self, index: usize, context: Box<StepContext>) -> Started {
        self.clients.start(index, &self.releases, context)
    }

    pub(crate) fn take_release(&self, index: usize) -> Option<Body> {
        (self.clients.make_release(index)).or_else(|| self.releases.lock().remove(index))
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
