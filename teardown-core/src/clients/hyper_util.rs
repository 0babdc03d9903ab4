use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hyper_util::server::graceful::GracefulShutdown;
use teardown_core::role::{HasRole, Work};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan};

use super::wait::counted;

/// Tells each watched connection to end after its current request, and waits for them.
///
/// A clean entry means that every watched connection has ended. hyper does not say whether each
/// caller got its answer, and does not watch upgraded connections such as WebSockets.
///
/// Stop accepting first. Connections are tasks of their own, so they outlive a give-up.
impl BoundedTeardown for GracefulShutdown {
    fn into_plan(self) -> Plan {
        // `shutdown` consumes the only thing that can count.
        let at_first = Arc::new(AtomicUsize::new(0));
        let described = Arc::clone(&at_first);
        BoundedShutdown::new("GracefulShutdown")
            .describe(move || {
                let connections = counted(described.load(Ordering::Relaxed), "connection");
                format!("waiting for up to {connections}")
            })
            .await_termination_async(async move |_| {
                at_first.store(self.count(), Ordering::Relaxed);
                self.shutdown().await;
            })
            .into_plan()
    }
}

impl HasRole for GracefulShutdown {
    type Role = Work;
}
