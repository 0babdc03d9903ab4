//! Clients that share their steps, with their types erased. A single field is a batch of one.

use std::future::Future;
use std::pin::Pin;

use crate::engine::run::StepContext;
use crate::foundation::sync::Mutex;
use crate::step::kind::StepSet;

/// The code of an async body.
pub type BoxFuture<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

pub(crate) type AsyncBody = Box<dyn for<'a> FnOnce(&'a mut StepContext) -> BoxFuture<'a> + Send>;

/// The code of one track. It owns what it works on, and drops that as it returns.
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
    pub(crate) fn start(self, context: &mut StepContext) -> Option<AsyncBody> {
        match self {
            Self::Sync(body) => {
                context.guard(body);
                None
            }
            Self::Async(body) => Some(body),
        }
    }
}

pub(crate) struct Batch {
    pub(crate) kind: Kind,
    pub(crate) stages: StepSet,
    pub(crate) labels: Labels,
    pub(crate) len: usize,
    /// Whether a step may need its runtime to be driven.
    pub(crate) is_async: bool,
    /// False where dropping a client runs no code, which saves a visit to the lock.
    pub(crate) needs_drop: bool,
    pub(crate) mains: Box<dyn Mains>,
    /// The releases that are not part of a main track, by item. Empty if there are none.
    pub(crate) releases: Mutex<Vec<Option<Body>>>,
}

pub(crate) enum Kind {
    Clients,
    /// An unannotated field. It has an entry only if its drop goes wrong.
    Plain,
    /// One body that makes a plan to run in its place. It has an entry only if that goes wrong.
    Deferred {
        /// Says what it still waits for when time runs out. Called under the teardown's lock.
        awaited: Option<Box<dyn Fn() -> Option<String> + Send + Sync>>,
    },
}

/// What each item adds to the batch's path.
pub(crate) enum Labels {
    None,
    Indexes,
    Keys(Vec<String>),
}

/// The main tracks of a batch.
pub(crate) trait Mains: Send + Sync {
    /// Like [`Body::start`], for one item, once.
    fn start(&self, index: usize, context: &mut StepContext) -> Option<AsyncBody>;
}

/// Items side by side with one function for them all, so that an item costs no allocation.
struct Items<T, F> {
    slots: Mutex<Vec<Option<T>>>,
    start: F,
}

impl<T, F> Mains for Items<T, F>
where
    T: Send,
    F: Fn(T, &mut StepContext) -> Option<AsyncBody> + Send + Sync,
{
    fn start(&self, index: usize, context: &mut StepContext) -> Option<AsyncBody> {
        let item = self.slots.lock()[index].take()?;
        (self.start)(item, context)
    }
}

impl Batch {
    pub(crate) fn new<T: Send + 'static>(
        stages: StepSet,
        items: impl Iterator<Item = T>,
        start: impl Fn(T, &mut StepContext) -> Option<AsyncBody> + Send + Sync + 'static,
    ) -> Self {
        let slots: Vec<_> = items.map(Some).collect();
        Self {
            kind: Kind::Clients,
            stages,
            labels: Labels::None,
            len: slots.len(),
            is_async: false,
            needs_drop: std::mem::needs_drop::<T>(),
            mains: Box::new(Items {
                slots: Mutex::new(slots),
                start,
            }),
            releases: Mutex::new(Vec::new()),
        }
    }

    pub(crate) fn single(stages: StepSet, main: Body) -> Self {
        Self {
            is_async: matches!(main, Body::Async(_)),
            ..Self::new(stages, std::iter::once(main), Body::start)
        }
    }

    pub(crate) fn plain(value: impl Send + 'static) -> Self {
        let batch = Self::new(
            StepSet::default(),
            std::iter::once(value),
            |value, context| {
                context.guard(|_| drop(value));
                None
            },
        );
        Self {
            kind: Kind::Plain,
            ..batch
        }
    }
}
