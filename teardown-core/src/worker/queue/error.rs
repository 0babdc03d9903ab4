use std::fmt;
use std::sync::Arc;

use crate::foundation::escape::Escaped;

/// A [`Queue`](super::Queue) did not accept a job, which this holds.
#[derive(thiserror::Error)]
#[error("the queue `{}` {why}", Escaped(queue))]
pub struct SendError<T> {
    pub(super) job: T,
    pub(super) queue: Arc<str>,
    pub(super) why: Why,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Why {
    #[error("is full")]
    Full,
    #[error("has stopped; order it `after` whatever sends to it")]
    Closed,
    #[error("never started, because {0}")]
    NeverStarted(&'static str),
}

impl<T> SendError<T> {
    /// The job that was not accepted.
    pub fn into_inner(self) -> T {
        self.job
    }

    /// Whether `try_send` found no room, so that a later try may succeed. After any other error,
    /// none will.
    #[must_use]
    pub fn is_full(&self) -> bool {
        self.why == Why::Full
    }
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SendError").field(&self.to_string()).finish()
    }
}
