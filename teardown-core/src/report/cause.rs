//! What went wrong, and the search of a client's error for it.

use std::error::Error;
use std::sync::Arc;
use std::{io, iter};

use super::status::{ErrorKind, Status};
use crate::foundation::unwind::Panic;

/// A client's error, held so that anyhow's and eyre's keep their content's type.
pub(crate) type Source = Box<dyn AsRef<dyn Error + Send + Sync> + Send + Sync>;

pub(crate) struct Cause {
    pub(crate) status: Status,
    pub(crate) fatal: bool,
    pub(crate) detail: String,
    pub(crate) source: Option<Source>,
}

impl Cause {
    pub(crate) fn new(status: Status, detail: impl Into<String>) -> Self {
        Self {
            status,
            fatal: false,
            detail: detail.into(),
            source: None,
        }
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        match self.status {
            _ if self.fatal => ErrorKind::Fatal,
            Status::Panicked => ErrorKind::Panicked,
            Status::Failed => ErrorKind::Failed,
            _ => ErrorKind::Incomplete,
        }
    }
}

impl From<Panic> for Cause {
    fn from(panic: Panic) -> Self {
        let mut text = panic.into_message();
        if text == "JoinHandle polled after completion" {
            text += "; the handle had been awaited before, as in a `select!`; \
                     give its field a bare `#[teardown]`, which allows for that";
        }
        Self::new(Status::Panicked, text)
    }
}

/// Marks an error as one that the process should not outlive.
///
/// Found anywhere in a step's error, it gives that failure [`ErrorKind::Fatal`], the highest
/// priority.
///
/// ```
/// use teardown_core::{BoundedShutdown, BoundedTeardown, ErrorKind, Fatal};
///
/// let store = BoundedShutdown::new("store").shutdown(|| Err::<(), _>(Fatal::new("corrupt log")));
/// let error = store.start_teardown().close().into_result().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Fatal);
/// ```
#[derive(Debug, thiserror::Error)]
#[error("fatal error")]
pub struct Fatal(#[source] Box<dyn Error + Send + Sync>);

impl Fatal {
    /// Wraps the error, which becomes this one's source.
    pub fn new(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(error.into())
    }
}

/// The error and all beneath it, including those that `source` skips.
pub(crate) fn chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // A chain can be a cycle.
    const LONGEST: usize = 1024;
    iter::successors(Some(error), |&error| {
        if let Some(inner) = find::<io::Error>(error).and_then(io::Error::get_ref) {
            Some(inner)
        } else if let Some(shared) = error.downcast_ref::<Arc<dyn Error + Send + Sync>>() {
            Some(&**shared)
        } else {
            error.source()
        }
    })
    .take(LONGEST)
}

/// This one link of a chain as an `E`.
pub(crate) fn find<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
    (error.downcast_ref::<E>())
        .or_else(|| error.downcast_ref::<Box<E>>().map(|boxed| &**boxed))
        .or_else(|| error.downcast_ref::<Arc<E>>().map(|shared| &**shared))
}
