use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::foundation::sync::now;
use crate::foundation::time::deadline_after;
use crate::pool::timeout_at;
use crate::step::outcome::Outcome;

const FIRST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// Aborts the task, and waits until it is gone.
///
/// The task's output or panic goes to its `JoinHandle`, and is not in the report.
impl BoundedTeardown for AbortHandle {
    fn into_plan(self) -> Plan {
        let task = self.clone();
        BoundedShutdown::named("task")
            .shutdown(move || task.abort())
            .await_with(Body::of_async(|context| {
                Box::pin(async move {
                    let is_gone = await_finished(self, context.remaining()).await;
                    context.run(|| Ok(Outcome::answer(is_gone)));
                })
            }))
            .into_plan()
    }
}

/// It polls, because an `AbortHandle` cannot wake anyone.
async fn await_finished(task: AbortHandle, timeout: Duration) -> bool {
    let (deadline, mut pause) = (deadline_after(timeout), FIRST_PAUSE);
    // A task that is spawned after the abort usually ends after it, which saves the first pause.
    // A paused clock would jump to the deadline during that pause.
    let runtime = Handle::try_current().ok();
    let mut marker = runtime.map(|runtime| runtime.spawn(async {}));
    while !task.is_finished() && now() < deadline {
        let marker_ended =
            poll_fn(
                |cx| match marker.take_if(|task| Pin::new(task).poll(cx).is_ready()) {
                    Some(_) => Poll::Ready(()),
                    None => Poll::Pending,
                },
            );
        timeout_at(deadline_after(pause).min(deadline), marker_ended).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    task.is_finished()
}
