//! A field that stands for steps which run elsewhere, and reports their entries as its own.

use std::sync::Arc;
use std::time::Instant;

use crate::engine::plan::Plan;
use crate::engine::plan::batch::{Batch, BatchKind};
use crate::engine::plan::body::Body;
use crate::engine::run::StepContext;
use crate::foundation::slots::Slots;
use crate::foundation::sync::Mutex;
use crate::report::Report;
use crate::step::kind::{StepKind, StepSet};

/// Both methods give the entries, and the instant from which their times count.
pub(super) trait Joinable: Send + Sync + 'static {
    /// Waits for the steps, and starts them if need be.
    fn join(&self, context: &mut StepContext) -> impl Future<Output = (Report, Instant)> + Send;

    /// Cuts them short if they have not ended, and waits for their releases.
    fn interrupt(
        &self,
        context: &mut StepContext,
    ) -> impl Future<Output = (Report, Instant)> + Send;
}

/// Joining is the field's shutdown, and interrupting is its release.
pub(super) fn joiner(name: &'static str, steps: impl Joinable) -> Plan {
    let joined = Arc::new(steps);
    let interrupted = Arc::clone(&joined);
    let main = Body::of_async(move |context| {
        Box::pin(async move {
            let (report, started) = joined.join(context).await;
            context.include(&report, started);
            context.finish_async().await;
        })
    });
    let release = Body::of_async(move |context| {
        Box::pin(async move {
            let (report, started) = interrupted.interrupt(context).await;
            context.include(&report, started);
        })
    });
    let batch = Batch {
        kind: BatchKind::Joiner,
        releases: Mutex::new(Slots::One(Some(release))),
        ..Batch::of_body(StepSet::of(&[StepKind::Shutdown, StepKind::Release]), main)
    };
    Plan::of_batch(name, batch)
}
