use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hyper_util::server::graceful::GracefulShutdown;

use super::wait::{counted, describing, pending};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, Work};
use crate::engine::plan::{OnGiveUp, Plan};

/// Tells each watched connection to end after its current request, and waits for them.
///
/// A clean entry proves that every watched connection has ended. It does not prove that each caller
/// got its answer, and it does not cover upgraded connections such as WebSockets.
///
/// Stop accepting first. Connections are tasks of their own, so they outlive a give-up.
impl BoundedTeardown for GracefulShutdown {
    fn into_plan(self) -> Plan {
        // `shutdown` consumes the only thing that can count.
        let at_first = Arc::new(AtomicUsize::new(0));
        let describe = describing(&at_first, |at_first| {
            let connections = counted(at_first.load(Ordering::Relaxed), "connection");
            format!("waiting for up to {connections}")
        });
        BoundedShutdown::named("GracefulShutdown")
            .await_with(pending(describe, async move {
                at_first.store(self.count(), Ordering::Relaxed);
                self.shutdown().await;
            }))
            .on_give_up(OnGiveUp::Cancel)
            .into_plan()
    }
}

impl HasRole for GracefulShutdown {
    type Role = Work;
}
