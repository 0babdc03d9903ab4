//! Finds out whether a runtime is being driven.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::runtime::{Handle, RuntimeFlavor};

use super::own_tasks::spawn_own;
use crate::pool::current_worker;

/// A task sent to a runtime. If it has not run, nothing has driven that runtime since.
#[derive(Clone)]
pub(crate) struct RuntimeProbe(Arc<AtomicBool>);

impl RuntimeProbe {
    pub(super) fn send_to(runtime: &Handle) -> Self {
        let has_run = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&has_run);
        // Relaxed, here and below: the flag guards no other data.
        spawn_own(runtime, async move { flag.store(true, Ordering::Relaxed) });
        Self(has_run)
    }

    /// Probes this thread's runtime, if blocking the thread would stall it.
    pub(crate) fn send_to_own() -> Option<Self> {
        current_thread_runtime().as_ref().map(Self::send_to)
    }

    pub(crate) fn has_run(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Whether blocking this thread on a teardown would hold up a runtime.
pub(crate) fn waiting_would_stall(has_async_steps: bool) -> bool {
    let drives_runtime = || current_worker().is_none() && current_thread_runtime().is_some();
    tokio::task::try_id().is_some() || (has_async_steps && drives_runtime())
}

fn current_thread_runtime() -> Option<Handle> {
    let handle = Handle::try_current().ok()?;
    (handle.runtime_flavor() == RuntimeFlavor::CurrentThread).then_some(handle)
}
