//! A worker, as a report knows it.

use std::sync::{Mutex, PoisonError};

use crate::foundation::thread_state::OsThread;

/// Never freed, so that an entry holds one for the price of a pointer. A new worker takes over the
/// name of one that has exited.
#[derive(Debug)]
pub(crate) struct WorkerName {
    name: String,
    thread: Mutex<Option<OsThread>>,
}

impl WorkerName {
    pub(crate) fn numbered(number: usize) -> &'static Self {
        Box::leak(Box::new(Self {
            name: format!("teardown-{number}"),
            thread: Mutex::new(None),
        }))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.name
    }

    /// Makes this the name of the calling thread.
    pub(crate) fn take_over(&self) {
        *self.thread.lock().unwrap_or_else(PoisonError::into_inner) = OsThread::current();
    }

    pub(crate) fn os_thread(&self) -> Option<OsThread> {
        *self.thread.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
