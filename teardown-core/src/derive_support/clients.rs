//! The plan of a field that has steps.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::check::Keyed;
use super::listing::{List, Listing, collect, deferred};
use crate::api::nest::label;
use crate::engine::plan::Plan;
use crate::engine::plan::batch::{AsyncBody, Batch, Body, BoxFuture, Labels};
use crate::engine::run::{StepContext, bind_async};
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::catch_async;
use crate::step::kind::{StepKind, StepSet};

type Shared<T, W> = fn(&T, &W, &mut StepContext);
type SharedAsync<T, W> = for<'a> fn(&'a T, &'a W, &'a mut StepContext) -> BoxFuture<'a>;

/// A field's clients, and the `with` fields that their steps read.
///
/// Each track has its own clone of `W`, so a `with` field lives as long as its last reader.
#[must_use]
pub struct Clients<T, W> {
    source: Source<T>,
    with: W,
    key: Option<fn(&T, usize) -> String>,
}

enum Source<T> {
    One(T),
    Each(Vec<T>),
    Unlisted(List<T>),
}

impl<T: Send + 'static, W: Clone + Send + Sync + 'static> Clients<T, W> {
    /// The field itself.
    pub fn one(value: T, with: W) -> Self {
        Self::new(Source::One(value), with)
    }

    /// `each = x`
    pub fn each<C: IntoIterator<Item = T> + Send + 'static>(mut collection: C, with: W) -> Self {
        // Listing these runs no client code, so their items have entries even if no worker comes.
        let any: &mut dyn Any = &mut collection;
        let source = if let Some(items) = any.downcast_mut::<Vec<T>>() {
            Source::Each(std::mem::take(items))
        } else if let Some(item) = any.downcast_mut::<Option<T>>() {
            Source::Each(item.take().into_iter().collect())
        } else {
            Source::listing(collection)
        };
        Self::new(source, with)
    }

    /// `each = x in expr`
    pub fn each_in<F: Send + 'static>(
        field: F,
        with: W,
        list: fn(F, W, Listing<T>) -> BoxFuture<'static>,
    ) -> Self {
        let listers_with = with.clone();
        let list = Box::new(move |listing| list(field, listers_with, listing));
        Self::new(Source::Unlisted(list), with)
    }

    /// One body owns each client.
    pub fn owned(self, stages: &[StepKind], body: fn(T, &W, &mut StepContext)) -> Plan {
        self.plan(stages, false, move |stages, items, with| {
            let items = items.into_iter().map(|item| (item, with.clone()));
            Batch::new(stages, items, move |(item, with), context| {
                context.guard(|context| body(item, &with, context));
                context.guard(|_| drop(with));
                None
            })
        })
    }

    /// One body owns each client.
    pub fn owned_async(
        self,
        stages: &[StepKind],
        body: for<'a> fn(T, &'a W, &'a mut StepContext) -> BoxFuture<'a>,
    ) -> Plan {
        self.plan(stages, true, move |stages, items, with| {
            let items = items.into_iter().map(|item| (item, with.clone()));
            Batch::new(stages, items, move |(item, with), _| {
                Some(bind_async(item, with, body))
            })
        })
    }

    /// The steps and the release share each client.
    pub fn shared(self, stages: &[StepKind], steps: Shared<T, W>, release: Shared<T, W>) -> Plan
    where
        T: Sync,
    {
        self.share(stages, false, steps, release, |item, with, body| {
            Body::sync(move |context| {
                context.guard(|context| body(&item, &with, context));
                context.finish();
                context.guard(|_| drop(item));
            })
        })
    }

    /// The steps and the release share each client.
    pub fn shared_async(
        self,
        stages: &[StepKind],
        steps: SharedAsync<T, W>,
        release: SharedAsync<T, W>,
    ) -> Plan
    where
        T: Sync,
    {
        self.share(stages, true, steps, release, |item, with, body| {
            Body::Async(borrow_async(item, with, body))
        })
    }

    fn new(source: Source<T>, with: W) -> Self {
        Self {
            source,
            with,
            key: None,
        }
    }

    fn share<B: Copy + Send + Sync + 'static>(
        self,
        stages: &[StepKind],
        is_async: bool,
        steps: B,
        release: B,
        bind: fn(Arc<T>, W, B) -> Body,
    ) -> Plan
    where
        T: Sync,
    {
        self.plan(stages, is_async, move |stages, items, with| {
            let items: Vec<_> = items.into_iter().map(Arc::new).collect();
            let release_of = |item| Some(bind(Arc::clone(item), with.clone(), release));
            let releases = Mutex::new(items.iter().map(release_of).collect());
            let items = items.into_iter().map(|item| (item, with.clone()));
            let batch = Batch::new(stages, items, move |(item, with), context| {
                bind(item, with, steps).start(context)
            });
            Batch { releases, ..batch }
        })
    }

    fn plan(
        self,
        stages: &[StepKind],
        is_async: bool,
        make: impl FnOnce(StepSet, Vec<T>, W) -> Batch + Send + 'static,
    ) -> Plan {
        let Self { source, with, key } = self;
        let stages = StepSet::of(stages);
        let is_one = matches!(source, Source::One(_));
        let into_batch = move |items: Vec<T>| {
            let labels = match key {
                Some(key) => {
                    Labels::Keys(items.iter().zip(0..).map(|(i, at)| key(i, at)).collect())
                }
                None if is_one => Labels::None,
                None => Labels::Indexes,
            };
            Batch {
                labels,
                is_async,
                ..make(stages, items, with)
            }
        };
        match source {
            Source::One(item) => Plan::of_batch("", into_batch(vec![item])),
            Source::Each(items) => Plan::of_batch("", into_batch(items)),
            Source::Unlisted(list) => deferred(list, stages, is_async, into_batch),
        }
    }
}

impl<T: Send + 'static, W> Clients<T, W> {
    /// `each = (key, x)`
    pub fn keyed(mut self) -> Self
    where
        T: Keyed,
    {
        self.key = Some(|pair, position| label(pair.key(), position));
        // Showing a key is client code.
        if let Source::Each(pairs) = self.source {
            self.source = Source::listing(pairs);
        }
        self
    }
}

impl<T: Send + 'static> Source<T> {
    fn listing(items: impl IntoIterator<Item = T> + Send + 'static) -> Self {
        Self::Unlisted(Box::new(|listing| {
            Box::pin(listing.run(async { Ok(collect(items)) }))
        }))
    }
}

fn borrow_async<T, W>(item: Arc<T>, with: W, body: SharedAsync<T, W>) -> AsyncBody
where
    T: Send + Sync + 'static,
    W: Send + Sync + 'static,
{
    bind_async(item, with, move |item, with, context| {
        Box::pin(async move {
            if let Err(panic) = catch_async(body(&item, with, context)).await {
                context.fail(panic.into());
            }
            context.finish_async().await;
        })
    })
}

impl<T, W> fmt::Debug for Clients<T, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clients").finish_non_exhaustive()
    }
}
