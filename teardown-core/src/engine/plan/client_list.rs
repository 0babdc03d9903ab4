//! The clients of a batch, side by side, so that one costs no allocation.

use std::any::Any;

use super::body::{Body, Started};
use crate::engine::run::StepContext;
use crate::foundation::slots::Slots;
use crate::foundation::sync::Mutex;

/// The code of a main track. A batch keeps it once for all its clients.
pub(crate) trait TrackCode<C>: Send + Sync + 'static {
    /// Runs the track if it is sync. It must not panic.
    fn start(&self, client: C, context: Box<StepContext>) -> Started;

    /// Whether either would do for the other's clients. It may be wrongly false.
    fn is_same(&self, other: &Self) -> bool;

    /// For clients whose release is seldom needed, and so is not made with the plan: whether the
    /// main track may need it. It is called under a lock, so it must run no client code.
    fn needs_release_made(&self, _: &C) -> bool {
        false
    }

    /// Makes that release, unless it was made before. It too is called under a lock.
    fn make_release(&self, client: C) -> (C, Option<Body>) {
        (client, None)
    }
}

/// A client that brings the code of its main track.
pub(crate) trait Client: Send + 'static {
    /// Runs the track if it is sync. It must not panic.
    fn start(self, context: Box<StepContext>) -> Started;
}

/// The code of clients that bring their own.
#[derive(Clone)]
pub(crate) struct OwnCode;

impl<C: Client> TrackCode<C> for OwnCode {
    #[inline]
    fn start(&self, client: C, context: Box<StepContext>) -> Started {
        client.start(context)
    }

    fn is_same(&self, _: &Self) -> bool {
        true
    }
}

impl Client for Body {
    fn start(self, mut context: Box<StepContext>) -> Started {
        match self.run_if_sync(&mut context) {
            None => Started::Returned(context),
            Some(body) => Started::Async(Box::pin(async move {
                context.guard_async(body).await;
                context
            })),
        }
    }
}

/// The releases that are not part of a main track, by index.
pub(crate) type Releases = Mutex<Slots<Body>>;

/// [`Unstarted`], with its types erased.
pub(crate) trait ClientList: Send + Sync {
    /// Starts the client at that index, which must happen only once.
    fn start(&self, index: usize, releases: &Releases, context: Box<StepContext>) -> Started;

    /// The release of a client that has not started, if that is [made late](TrackCode::make_release).
    /// After a `None`, any release that the client has is in its batch's [`Releases`].
    fn make_release(&self, index: usize) -> Option<Body>;

    /// Takes over the other's clients if they have the same code. `expected` more may follow.
    fn append(&mut self, other: &mut dyn ClientList, expected: usize) -> bool;

    fn as_any(&mut self) -> &mut dyn Any;
}

pub(super) struct Unstarted<C, K> {
    code: K,
    /// The clients, and how many of them have not started.
    clients: Mutex<(Vec<Option<C>>, usize)>,
}

impl<C, K> Unstarted<C, K> {
    #[inline]
    pub(super) fn new(code: K, clients: Vec<Option<C>>) -> Self {
        let len = clients.len();
        let clients = Mutex::new((clients, len));
        Self { code, clients }
    }
}

impl<C: Send + 'static, K: TrackCode<C>> ClientList for Unstarted<C, K> {
    fn start(&self, index: usize, releases: &Releases, context: Box<StepContext>) -> Started {
        let mut unstarted = self.clients.lock();
        let Some(mut client) = unstarted.0[index].take() else {
            return Started::Returned(context);
        };
        // Under the lock, so that a give-up finds either the client or its release.
        if self.code.needs_release_made(&client) {
            let release;
            (client, release) = self.code.make_release(client);
            if let Some(release) = release {
                releases.lock().insert(index, release);
            }
        }
        unstarted.1 -= 1;
        if unstarted.1 == 0 {
            // A stuck client keeps its batch, and should not keep the room of the others.
            unstarted.0 = Vec::new();
        }
        drop(unstarted);
        self.code.start(client, context)
    }

    fn make_release(&self, index: usize) -> Option<Body> {
        let mut unstarted = self.clients.lock();
        let slot = unstarted.0.get_mut(index)?;
        let (client, release) = self.code.make_release(slot.take()?);
        *slot = Some(client);
        release
    }

    fn append(&mut self, other: &mut dyn ClientList, expected: usize) -> bool {
        let other = other.as_any().downcast_mut::<Self>();
        let Some(other) = other.filter(|other| self.code.is_same(&other.code)) else {
            return false;
        };
        let (own, other) = (self.clients.get_mut(), other.clients.get_mut());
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
