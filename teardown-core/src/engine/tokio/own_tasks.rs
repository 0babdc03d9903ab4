//! The engine's own tokio tasks, counted so that they are not taken for the user's.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// Relaxed, since the count guards no other data.
static ALIVE: AtomicUsize = AtomicUsize::new(0);

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        ALIVE.fetch_sub(1, Relaxed);
    }
}

pub(super) fn spawn_own(
    runtime: &Handle,
    task: impl Future<Output = ()> + Send + 'static,
) -> JoinHandle<()> {
    ALIVE.fetch_add(1, Relaxed);
    let counted = Counted;
    runtime.spawn(async move {
        let _counted = counted;
        task.await;
    })
}

/// How many are alive, on any runtime.
#[cfg(feature = "lifecycle")]
pub(crate) fn own_task_count() -> usize {
    ALIVE.load(Relaxed)
}
