//! The chain of awaits that a future is pending in.
//!
//! A pending future has stored a clone of its waker at each leaf. So it is polled once more with a
//! waker whose `clone` captures a backtrace, and each backtrace runs through the futures above that
//! leaf. A leaf that keeps the waker of an earlier poll, or of a task of its own, is not seen.

mod frames;
#[cfg(feature = "await-trace")]
mod waker;

use std::backtrace::Backtrace;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Waker};

/// A slot that one poll fills. Clones share it.
#[derive(Debug, Clone, Default)]
pub(crate) struct AwaitChain(Arc<Shared>);

// std's locks, since the model checker has nothing to explore here.
#[derive(Debug, Default)]
struct Shared {
    /// `None` until a poll has been pending somewhere. A later such poll replaces it.
    recording: Mutex<Option<Arc<Recording>>>,
}

#[derive(Debug)]
struct Recording {
    leaves: Vec<Backtrace>,
    lines: OnceLock<Vec<String>>,
}

impl AwaitChain {
    /// Whether [`record`](Self::record) records anything.
    pub(crate) const IS_ENABLED: bool = cfg!(feature = "await-trace");

    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// Calls `poll` once, and keeps where it stored its waker. Wakes still reach `waker`.
    pub(crate) fn record<R>(&self, waker: &Waker, poll: impl FnOnce(&mut Context<'_>) -> R) -> R {
        #[cfg(feature = "await-trace")]
        let (result, leaves) = waker::poll_and_capture(waker, poll);
        #[cfg(not(feature = "await-trace"))]
        let (result, leaves) = (poll(&mut Context::from_waker(waker)), Vec::new());
        if !leaves.is_empty() {
            let lines = OnceLock::new();
            *self.recording() = Some(Arc::new(Recording { leaves, lines }));
        }
        result
    }

    /// Whether nothing was recorded. It looks no symbol up.
    pub(crate) fn is_empty(&self) -> bool {
        self.recording().is_none()
    }

    /// For each leaf, what it awaits and then the functions that it is in, innermost first.
    ///
    /// The first call in a process loads its symbols, which can take half a second. A binary that
    /// has none gives no lines.
    pub(crate) fn lines(&self) -> Vec<String> {
        let Some(recording) = self.recording().clone() else {
            return Vec::new();
        };
        let lines = || frames::lines(recording.leaves.iter().map(Backtrace::to_string));
        recording.lines.get_or_init(lines).clone()
    }

    fn recording(&self) -> MutexGuard<'_, Option<Arc<Recording>>> {
        (self.0.recording.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}
