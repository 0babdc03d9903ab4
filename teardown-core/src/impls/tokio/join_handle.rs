//! A service may hold thousands of handles, so a collection of them is one list of clients.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::task::{JoinError, JoinHandle};

use super::join::{Joined, Shared, Tasks, release_step, wait};
use crate::api::BoundedTeardown;
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::engine::plan::clients::{Client, ClientList};
use crate::engine::plan::description::{Description, Kind, Labels};
use crate::foundation::unwind::catch;
use crate::step::kind::{StepKind, StepSet};
use crate::step::value::StepValue;

/// Awaits the task. Something else must tell it to end. The release aborts it, and waits until it
/// is gone.
///
/// Its panic or `Err` is in the report. A task that was already aborted or awaited has completed.
impl<T: StepValue + Send + 'static> BoundedTeardown for JoinHandle<T> {
    fn into_plan(self) -> Plan {
        plan_of("task", Labels::None, [self])
    }

    fn __plan_of_items<I: Iterator<Item = Self>>(name: &'static str, items: I) -> Result<Plan, I> {
        Ok(plan_of(name, Labels::Indexes { first: 0 }, items))
    }
}

fn plan_of<T: StepValue + Send + 'static>(
    name: &'static str,
    labels: Labels,
    handles: impl IntoIterator<Item = JoinHandle<T>>,
) -> Plan {
    let steps = StepSet::of(&[StepKind::AwaitTermination, StepKind::Release]);
    let description = Description::new(Kind::Clients, steps, true);
    let clients = handles.into_iter().map(client_of).collect();
    Plan::of_clients(name, ClientList::new(description, labels, clients))
}

/// Its main track never runs the release. The wait ends only when the task has, which leaves nothing to
/// abort, or at a give-up, which starts the release on another track.
fn client_of<T: StepValue + Send + 'static>(handle: JoinHandle<T>) -> Client {
    let shared = Shared::new(handle);
    let release = Some(release_step(Arc::clone(&shared), T::into_outcome));
    let main = Body::of_async(|context| {
        Box::pin(context.run_body(|context| Box::pin(wait(shared, T::into_outcome, context))))
    });
    Client { main, release }
}

impl<T: Send + 'static> Tasks for JoinHandle<T> {
    type Output = T;

    fn poll_join(&mut self, cx: &mut Context<'_>) -> Poll<Joined<T>> {
        poll_handle(self, cx)
    }

    fn abort_all(&mut self) {
        self.abort();
    }
}

pub(crate) fn poll_handle<T>(
    handle: &mut (impl Future<Output = Result<T, JoinError>> + Unpin),
    cx: &mut Context<'_>,
) -> Poll<Joined<T>> {
    // A panic is tokio's only way to say that the handle was awaited before, as in a `select!`.
    let polled = catch(|| Pin::new(handle).poll(cx).map(Some)).unwrap_or(Poll::Ready(None));
    polled.map(|result| Joined {
        result,
        is_last: true,
    })
}
