//! Code that runs steps, with its type erased.

use std::future::Future;
use std::pin::Pin;

use crate::engine::context::StepContext;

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

    /// Runs a track's code if it is sync, and else makes its future.
    pub(crate) fn start(self, mut context: StepContext) -> Started {
        match self.run_if_sync(&mut context) {
            None => Started::Returned(context),
            Some(body) => Started::Async(Box::pin(async move {
                context.guard_async(body).await;
                context
            })),
        }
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
