//! Follows a plan until its last step has returned, which may be long after its report.

use std::sync::Arc;

use crate::foundation::sync::atomic::{AtomicUsize, Ordering};
use crate::foundation::unwind::contain;
use crate::report::TeardownError;

/// Called with no lock held.
pub(crate) trait Watcher: Send + Sync {
    /// A step or a drop gave an error or panicked, on time or late. Called on its worker.
    fn failed(&self, error: &TeardownError);

    /// Every step, release and drop has returned. Called once, and before the report can say so.
    fn ended(&self);
}

/// A watcher, and the count of what it still waits for.
///
/// Invariant: `live` counts each track that has not returned and each [`Hold`], and never rises
/// from zero.
pub(crate) struct Watch {
    watcher: Arc<dyn Watcher>,
    live: AtomicUsize,
}

impl Watch {
    pub(crate) fn start(watcher: Arc<dyn Watcher>) -> Hold {
        let live = AtomicUsize::new(1);
        Hold(Arc::new(Self { watcher, live }))
    }

    /// Something already counted must be live during the call.
    pub(crate) fn add(&self) {
        // Relaxed: the count cannot reach zero meanwhile, as with cloning an `Arc`.
        self.live.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn leave(&self) {
        // AcqRel: whoever leaves last must see what all the others did.
        if self.live.fetch_sub(1, Ordering::AcqRel) == 1 {
            contain(|| self.watcher.ended());
        }
    }

    pub(crate) fn failed(&self, error: &TeardownError) {
        contain(|| self.watcher.failed(error));
    }

    /// `None` if the watch has ended.
    pub(crate) fn hold(self: &Arc<Self>) -> Option<Hold> {
        let raised = |live| (live > 0).then_some(live + 1);
        // Relaxed: as for `add`.
        let held = self
            .live
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, raised);
        held.ok().map(|_| Hold(Arc::clone(self)))
    }
}

/// Puts off a watch's end until it is dropped.
pub(crate) struct Hold(pub(crate) Arc<Watch>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.leave();
    }
}
