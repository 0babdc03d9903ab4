//! [`AwaitChain`], with the feature `await-trace`.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Waker};

use backtrace::Backtrace;

use super::backtraces::{look_up, when_free};
use super::frames::lines;
use super::waker::poll_and_capture;

/// A slot that one poll fills. Clones share it.
#[derive(Debug, Clone)]
pub(crate) struct AwaitChain(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    has_asked: AtomicBool,
    /// Set by the answer, and cleared by the poll that captures.
    may_capture: AtomicBool,
    /// Never set to an empty list.
    leaves: OnceLock<Vec<Backtrace>>,
    lines: OnceLock<Vec<String>>,
}

impl AwaitChain {
    /// Whether anything is ever recorded.
    pub(crate) const IS_ENABLED: bool = true;

    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Calls `poll` once. Make every poll of the future through this, from now on.
    ///
    /// The first call has `waker` woken when a backtrace can be captured without waiting. The call
    /// after that keeps where the future stored its waker.
    pub(crate) fn record<R>(&self, waker: &Waker, poll: impl FnOnce(&mut Context<'_>) -> R) -> R {
        if self.0.may_capture.swap(false, SeqCst) {
            let (result, leaves) = poll_and_capture(waker, poll);
            if !leaves.is_empty() {
                _ = self.0.leaves.set(leaves);
            }
            return result;
        }
        let result = poll(&mut Context::from_waker(waker));
        if !self.0.has_asked.swap(true, SeqCst) {
            let (shared, waker) = (Arc::clone(&self.0), waker.clone());
            when_free(move || {
                shared.may_capture.store(true, SeqCst);
                waker.wake();
            });
        }
        result
    }

    /// Whether nothing was recorded. It looks no symbol up.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.leaves.get().is_none()
    }

    /// For each leaf, what it awaits and then the functions that it is in, innermost first.
    ///
    /// The first call in a process loads its symbols, which can take half a second. A binary that
    /// has none gives no lines.
    pub(crate) fn lines(&self) -> Vec<String> {
        let Some(leaves) = self.0.leaves.get() else {
            return Vec::new();
        };
        let describe = || lines(leaves.iter().map(look_up));
        self.0.lines.get_or_init(describe).clone()
    }
}
