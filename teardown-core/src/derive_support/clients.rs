//! The plan of a field that has steps.

use std::any::Any;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::client_tracks::{Owned, OwnedAsync, Shared, SharedAsync, SharedAsyncBody, SharedBody};
use super::listing::{List, Listing, collect, deferred};
use crate::api::nest::label;
use crate::engine::plan::batch::{Batch, Labels};
use crate::engine::plan::body::{Body, BoxFuture};
use crate::engine::plan::client_list::{OwnCode, TrackCode};
use crate::engine::plan::{Member, Plan};
use crate::engine::run::StepContext;
use crate::foundation::sync::Mutex;
use crate::report::Segment;
use crate::step::kind::{StepKind, StepSet};
use crate::step::locations::{SourceLocation, StepLocations};

/// An item of `each = (key, item)`.
pub trait Keyed {
    /// What reports name the item by.
    fn key(&self) -> &impl Display;
}

impl<K: Display, V> Keyed for (K, V) {
    fn key(&self) -> &impl Display {
        &self.0
    }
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

/// What the batches of one field have in common.
#[derive(Clone, Copy)]
struct Shape {
    steps: StepSet,
    locations: StepLocations,
    is_async: bool,
    needs_drop: bool,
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

    /// The user's line for each step.
    pub fn located(mut self, steps: &[(StepKind, SourceLocation)]) -> Self {
        self.locations = StepLocations::of(steps);
        self
    }

    /// One body owns each client.
    pub fn owned(self, steps: &[StepKind], body: fn(T, &W, &mut StepContext)) -> Plan {
        self.into_batch(steps, false, Owned(body), without_release)
    }

    /// One body owns each client.
    pub fn owned_async(
        self,
        steps: &[StepKind],
        body: for<'a> fn(T, &'a W, &'a mut StepContext) -> BoxFuture<'a>,
    ) -> Plan {
        self.into_batch(steps, true, OwnedAsync(body), without_release)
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
        self.into_batch(steps, false, OwnCode, move |item, with| {
            let item = Arc::new(item);
            let release = Shared::new(Arc::clone(&item), with.clone(), release);
            (Shared::new(item, with, main), Some(release.into_body()))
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
        self.into_batch(steps, true, OwnCode, move |item, with| {
            let item = Arc::new(item);
            let release = SharedAsync::new(Arc::clone(&item), with.clone(), release);
            (
                SharedAsync::new(item, with, main),
                Some(release.into_body()),
            )
        })
    }

    /// A plan of its own for each client. `plan_of` may be called by the caller, so it must run no
    /// client code.
    pub(super) fn into_plans(self, plan_of: impl Fn(T, W) -> Plan + Send + Sync + 'static) -> Plan {
        let (shape, with) = (self.shape(&[StepKind::Shutdown], true), self.with);
        let location = shape.locations.get(StepKind::Shutdown);
        let member = move |segment, item, with| Member {
            location,
            ..Member::new(segment, plan_of(item, with))
        };
        let members = move |items: Vec<T>, labels| {
            let (mut first, mut keys) = (None, Vec::new().into_iter());
            match labels {
                Labels::None => {}
                Labels::Indexes { first: index, .. } => first = Some(index),
                Labels::Keys(all) => keys = all.into_iter(),
            }
            let members = items.into_iter().enumerate().map(|(at, item)| {
                let index = first.map(|first| Segment::Index(first + at));
                member(keys.next().map(Segment::Key).or(index), item, with.clone())
            });
            Plan::of_members("", members.collect())
        };
        self.source.into_plan(self.key, shape, members)
    }

    fn new(source: Source<T>, with: W) -> Self {
        Self {
            source,
            with,
            key: None,
            locations: StepLocations::default(),
        }
    }

    fn shape(&self, steps: &[StepKind], is_async: bool) -> Shape {
        Shape {
            steps: StepSet::of(steps),
            locations: self.locations,
            is_async,
            needs_drop: std::mem::needs_drop::<(T, W)>(),
        }
    }

    /// `tracks` gives a client's main track, and its release if that needs a body of its own.
    fn into_batch<C: Send + 'static>(
        self,
        steps: &[StepKind],
        is_async: bool,
        code: impl TrackCode<C> + Clone,
        tracks: impl Fn(T, W) -> (C, Option<Body>) + Send + Sync + 'static,
    ) -> Plan {
        let (shape, with) = (self.shape(steps, is_async), self.with);
        let source = match self.source {
            // Apart from the rest, to save the commonest case a `Vec`.
            Source::One(item) => {
                let (client, release) = tracks(item, with);
                let batch = Batch::with_code(shape.steps, code, std::iter::once(client));
                return shape.plan(batch, Labels::None, release.into_iter());
            }
            source => source,
        };
        source.into_plan(self.key, shape, move |items, labels| {
            let mut releases = Vec::new();
            let clients = items.into_iter().map(|item| {
                let (client, release) = tracks(item, with.clone());
                releases.extend(release);
                client
            });
            let batch = Batch::with_code(shape.steps, code.clone(), clients);
            shape.plan(batch, labels, releases.into_iter())
        })
    }
}

fn without_release<T, W>(item: T, with: W) -> ((T, W), Option<Body>) {
    ((item, with), None)
}

impl Shape {
    #[inline]
    fn plan(
        self,
        batch: Batch,
        labels: Labels,
        releases: impl ExactSizeIterator<Item = Body>,
    ) -> Plan {
        let batch = Batch {
            step_locations: self.locations,
            labels,
            is_async: self.is_async,
            needs_drop: self.needs_drop || self.steps.release,
            releases: Mutex::new(releases.collect()),
            ..batch
        };
        Plan::of_batch("", batch)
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
        shape: Shape,
        plan_of: impl Fn(Vec<T>, Labels) -> Plan + Send + Sync + 'static,
    ) -> Plan {
        let labels = move |items: &[T], first| match key {
            Some(key) => Labels::Keys(
                items
                    .iter()
                    .zip(first..)
                    .map(|(item, at)| key(item, at))
                    .collect(),
            ),
            None => Labels::Indexes { first, field: None },
        };
        match self {
            Self::One(item) => plan_of(vec![item], Labels::None),
            Self::Each(items) => plan_of(items, labels(&[], 0)),
            Self::Unlisted(list) => {
                let plan_of = Box::new(move |items: Vec<T>, first| {
                    let labels = labels(&items, first);
                    plan_of(items, labels)
                });
                deferred(list, shape.steps, shape.is_async, plan_of)
            }
        }
    }
}

impl<T, W> fmt::Debug for Clients<T, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clients").finish_non_exhaustive()
    }
}
