//! Evaluates the user's expression in `via` or `each`, on a worker.
//!
//! The expression may use only a part of its field, and the rest must be dropped after what the
//! expression gave. So it runs in a future that reports its result and then stays pending for ever,
//! holding that rest until it is dropped.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::engine::context::StepContext;
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::Panic;

/// Where such a future reports its result.
pub(super) struct Evaluation<T>(Arc<Mutex<Option<Result<T, Panic>>>>);

impl<T> Evaluation<T> {
    pub(super) fn end(self, result: Result<T, Panic>) {
        *self.0.lock() = Some(result);
    }

    /// Calls `poll` until there is a result. `None` if the step is cancelled or its runtime shuts down.
    pub(super) async fn drive(
        self,
        context: &mut StepContext,
        mut poll: impl FnMut(&mut Context<'_>),
    ) -> Option<Result<T, Panic>> {
        let mut poll = |cx: &mut Context<'_>| {
            poll(cx);
            self.0.lock().take().map_or(Poll::Pending, Poll::Ready)
        };
        // Only an expression that waits depends on the runtime's being alive.
        match poll_fn(|cx| Poll::Ready(poll(cx))).await {
            Poll::Ready(result) => Some(result),
            Poll::Pending => Some(context.poll_step(poll_fn(poll)).await?.and_then(|it| it)),
        }
    }
}

impl<T> Default for Evaluation<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Evaluation<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for Evaluation<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evaluation").finish_non_exhaustive()
    }
}
