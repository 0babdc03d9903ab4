use std::time::{Duration, Instant};

use tracing_appender::non_blocking::WorkerGuard;

use super::wait::{blocking, timed_out};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, SharedClient};
use crate::engine::plan::Plan;

/// How long the guard's `Drop` waits for the writer. It then returns as if all were well.
const GUARD_PATIENCE: Duration = Duration::from_secs(1);

/// Drops the guard, which stops the appender's thread. Mark the field `last`.
///
/// A clean entry proves that the queued lines were handed to the writer, provided that the queue had
/// room: if it is full, the guard gives up after 100 ms. It does not prove that they were written,
/// since the appender ignores write errors, such as a full disk.
///
/// The guard waits one second at most. A writer that needs longer is `Incomplete`.
impl BoundedTeardown for WorkerGuard {
    fn into_plan(self) -> Plan {
        let describe = || Some("waiting for the writer to take the queued lines".to_owned());
        BoundedShutdown::named("WorkerGuard")
            .await_with(blocking(describe, |_| {
                let began = Instant::now();
                drop(self);
                if began.elapsed() < GUARD_PATIENCE {
                    Ok(())
                } else {
                    Err(timed_out("the writer has not taken the queued lines"))
                }
            }))
            .into_plan()
    }
}

impl HasRole for WorkerGuard {
    type Role = SharedClient;
}
