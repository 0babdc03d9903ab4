//! A waker that captures a backtrace wherever it is cloned.

use std::mem;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Waker};

use backtrace::Backtrace;
use cooked_waker::{IntoWaker, Wake, WakeRef};

use super::backtraces::capture_leaf;

/// A capture takes 0.1 ms, and a `join_all` may have thousands of leaves.
const MOST_LEAVES: usize = 16;

struct CapturingWaker {
    target: Waker,
    /// `None` in a clone: those outlive the poll, and only pass wakes on.
    leaves: Option<Arc<Mutex<Vec<Backtrace>>>>,
}

impl Clone for CapturingWaker {
    fn clone(&self) -> Self {
        if let Some(leaves) = &self.leaves {
            let mut leaves = leaves.lock().unwrap_or_else(PoisonError::into_inner);
            if leaves.len() < MOST_LEAVES {
                leaves.extend(capture_leaf());
            }
        }
        Self {
            target: self.target.clone(),
            leaves: None,
        }
    }
}

impl WakeRef for CapturingWaker {
    fn wake_by_ref(&self) {
        self.target.wake_by_ref();
    }
}

impl Wake for CapturingWaker {
    fn wake(self) {
        self.target.wake();
    }
}

/// Never inlined, because `frames` cuts each backtrace at this function's name.
#[inline(never)]
pub(super) fn poll_and_capture<R>(
    target: &Waker,
    poll: impl FnOnce(&mut Context<'_>) -> R,
) -> (R, Vec<Backtrace>) {
    let leaves = Arc::default();
    let waker = Box::new(CapturingWaker {
        target: target.clone(),
        leaves: Some(Arc::clone(&leaves)),
    });
    let result = poll(&mut Context::from_waker(&waker.into_waker()));
    let mut leaves = leaves.lock().unwrap_or_else(PoisonError::into_inner);
    (result, mem::take(&mut leaves))
}
