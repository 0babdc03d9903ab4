//! The plan of a field that has steps.

use std::any::Any;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::listing::{List, Listing, collect, listed_at_its_turn};
use crate::api::nest::label;
use crate::engine::context::StepContext;
use crate::engine::plan::body::{Body, BoxFuture};
use crate::engine::plan::clients::{Client, ClientList};
use crate::engine::plan::description::{Description, Kind, Labels};
use crate::engine::plan::{Member, Plan};
use crate::foundation::unwind::catching;
use crate::report::Segment;
use crate::step::kind::{StepKind, StepSet};
use crate::step::locations::{SourceLocation, StepLocations};

/// An item of `each = (key, item)`.
pub trait Keyed {
    /// What reports name the item by.
    fn key(&self) -> &impl Display;
}

/// A field's clients, and the `with` fields that their steps read.
///
/// Each track has its own clone of `W`, so a `with` field lives as long as its last reader.
#[must_use]
pub struct Clients<T, W> {
    source: Source<T>,
    with: W,
    key: Option<fn(&T, usize) -> String>,
    locations: StepLocations,
}

enum Source<T> {
    One(T),
    Each(Vec<T>),
    Unlisted(List<T>),
}

type SharedBody<T, W> = fn(&T, &W, &mut StepContext);
type SharedAsyncBody<T, W> = for<'a> fn(&'a T, &'a W, &'a mut StepContext) -> BoxFuture<'a>;

// In each track the client is dropped before the `with` fields, and apart from them, so that a panic in
// one drop does not reach the next.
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

    /// The user's line for each step.
    pub fn located(mut self, steps: &[(StepKind, SourceLocation)]) -> Self {
        self.locations = StepLocations::of(steps);
        self
    }

    /// One body owns each client.
    pub fn owned(self, steps: &[StepKind], body: fn(T, &W, &mut StepContext)) -> Plan {
        self.into_list(steps, false, move |item, with| {
            Client::from(Body::sync(move |context| {
                context.guard(|context| body(item, &with, context));
                drop(with);
            }))
        })
    }

    /// One body owns each client.
    pub fn owned_async(
        self,
        steps: &[StepKind],
        body: for<'a> fn(T, &'a W, &'a mut StepContext) -> BoxFuture<'a>,
    ) -> Plan {
        self.into_list(steps, true, move |item, with| {
            Client::from(Body::of_async(move |context| {
                Box::pin(async move {
                    let result = catching(body(item, &with, context)).await;
                    context.read_panic(result);
                    drop(with);
                })
            }))
        })
    }

    /// The steps and the release share each client.
    pub fn shared(
        self,
        steps: &[StepKind],
        main: SharedBody<T, W>,
        release: SharedBody<T, W>,
    ) -> Plan
    where
        T: Sync,
    {
        let track = |item: Arc<T>, with: W, body: SharedBody<T, W>| {
            Body::sync(move |context| {
                context.guard(|context| body(&item, &with, context));
                context.finish();
                context.guard(|_| drop(item));
                drop(with);
            })
        };
        self.into_list(steps, false, move |item, with| {
            let item = Arc::new(item);
            let release = Some(track(Arc::clone(&item), with.clone(), release));
            let main = track(item, with, main);
            Client { main, release }
        })
    }

    /// The steps and the release share each client.
    pub fn shared_async(
        self,
        steps: &[StepKind],
        main: SharedAsyncBody<T, W>,
        release: SharedAsyncBody<T, W>,
    ) -> Plan
    where
        T: Sync,
    {
        let track = |item: Arc<T>, with: W, body: SharedAsyncBody<T, W>| {
            Body::of_async(move |context| {
                Box::pin(async move {
                    let result = catching(body(&item, &with, context)).await;
                    context.read_panic(result);
                    context.finish_async().await;
                    context.guard(|_| drop(item));
                    drop(with);
                })
            })
        };
        self.into_list(steps, true, move |item, with| {
            let item = Arc::new(item);
            let release = Some(track(Arc::clone(&item), with.clone(), release));
            let main = track(item, with, main);
            Client { main, release }
        })
    }

    /// A plan of its own for each client. `plan_of` may be called by the caller, so it must run no
    /// client code.
    pub(super) fn into_plans(self, plan_of: impl Fn(T, W) -> Plan + Send + 'static) -> Plan {
        let (location, with) = (self.locations.get(StepKind::Shutdown), self.with);
        let members = move |items: Vec<T>, labels| {
            let (mut first, mut keys) = (None, Vec::new().into_iter());
            match labels {
                Labels::None => {}
                Labels::Indexes { first: index } => first = Some(index),
                Labels::Keys(all) => keys = all.into_iter(),
            }
            let members = items.into_iter().enumerate().map(|(at, item)| {
                let index = first.map(|first| Segment::Index(first + at));
                let segment = keys.next().map(Segment::Key).or(index);
                Member {
                    location,
                    ..Member::new(segment, plan_of(item, with.clone()))
                }
            });
            Plan::of_items("", members.collect())
        };
        (self.source).into_plan(self.key, StepSet::of(&[StepKind::Shutdown]), true, members)
    }

    fn new(source: Source<T>, with: W) -> Self {
        Self {
            source,
            with,
            key: None,
            locations: StepLocations::default(),
        }
    }

    fn into_list(
        self,
        steps: &[StepKind],
        is_async: bool,
        client_of: impl Fn(T, W) -> Client + Send + 'static,
    ) -> Plan {
        let (steps, step_locations, with) = (StepSet::of(steps), self.locations, self.with);
        let plan_of = move |clients, labels| {
            let description = Description {
                step_locations,
                ..Description::new(Kind::Clients, steps, is_async)
            };
            Plan::of_clients("", ClientList::new(description, labels, clients))
        };
        self.source
            .into_plan(self.key, steps, is_async, move |items, labels| {
                let clients = items.into_iter().map(|item| client_of(item, with.clone()));
                plan_of(clients.collect(), labels)
            })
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

    fn into_plan(
        self,
        key: Option<fn(&T, usize) -> String>,
        steps: StepSet,
        is_async: bool,
        plan_of: impl Fn(Vec<T>, Labels) -> Plan + Send + 'static,
    ) -> Plan {
        let labels = move |items: &[T], first| match key {
            Some(key) => Labels::Keys(
                items
                    .iter()
                    .zip(first..)
                    .map(|(item, at)| key(item, at))
                    .collect(),
            ),
            None => Labels::Indexes { first },
        };
        match self {
            Self::One(item) => plan_of(vec![item], Labels::None),
            Self::Each(items) => plan_of(items, labels(&[], 0)),
            Self::Unlisted(list) => {
                listed_at_its_turn(list, steps, is_async, move |items, first| {
                    let labels = labels(&items, first);
                    plan_of(items, labels)
                })
            }
        }
    }
}

impl<T, W> fmt::Debug for Clients<T, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clients").finish_non_exhaustive()
    }
}
