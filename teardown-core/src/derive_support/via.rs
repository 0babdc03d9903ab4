//! `via`: finding the value to tear down, which is client code and so runs on a worker.

use std::fmt;
use std::future::{Future, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use super::clients::Clients;
use super::expansion::BoxedStep;
use crate::api::BoundedTeardown;
use crate::api::nest::nest;
use crate::engine::plan::body::BoxFuture;
use crate::engine::plan::{Member, Plan};
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::{Panic, catch, catching};
use crate::step::outcome::BoxError;

type Evaluated = Result<Result<Plan, BoxError>, Panic>;

/// Where the plan of the expression's value is handed over.
pub struct Handover(Arc<Mutex<Option<Evaluated>>>);

impl Handover {
    /// Evaluates a blocking expression.
    pub fn run(self, expression: impl FnOnce() -> Result<Plan, BoxError>) {
        let evaluated = catch(expression);
        *self.0.lock() = Some(evaluated);
    }

    /// Evaluates an async expression.
    pub async fn run_async(self, expression: BoxedStep<'_, Plan>) {
        let evaluated = catching(expression).await;
        *self.0.lock() = Some(evaluated);
    }
}

impl<T: Send + 'static, W: Clone + Send + Sync + 'static> Clients<T, W> {
    /// `via = expr`. The future must hand a plan over, and then never end.
    pub fn via(self, evaluate: fn(T, W, Handover) -> BoxFuture<'static>) -> Plan {
        self.into_plans(move |item, with| evaluated(move |handover| evaluate(item, with, handover)))
    }
}

/// A plan that polls a future until it has handed another plan over, and runs that in its own place.
///
/// The suspended future holds whatever the expression left of the client, and is dropped afterwards.
pub(super) fn evaluated(
    start: impl FnOnce(Handover) -> BoxFuture<'static> + Send + 'static,
) -> Plan {
    Plan::deferred(move |context| {
        Box::pin(async move {
            let slot = Arc::new(Mutex::new(None));
            let mut client = start(Handover(Arc::clone(&slot)));
            let evaluated = {
                let mut evaluation = pin!(poll_fn(|cx| {
                    _ = client.as_mut().poll(cx);
                    slot.lock().take().map_or(Poll::Pending, Poll::Ready)
                }));
                // Only an expression that waits depends on the runtime's being alive.
                match poll_fn(|cx| Poll::Ready(evaluation.as_mut().poll(cx))).await {
                    Poll::Ready(evaluated) => Some(evaluated),
                    Poll::Pending => context
                        .poll_step(evaluation)
                        .await
                        .map(|r| r.and_then(|r| r)),
                }
            };

            let mut members = Vec::with_capacity(2);
            match evaluated {
                Some(Ok(Ok(plan))) => members.push(Member::new(None, plan)),
                Some(Ok(Err(error))) => context.read(Ok(Err(error))),
                Some(Err(panic)) => context.read(Err(panic)),
                None => {}
            }
            members.push(Member::plain(None, client));
            context.run_in_place(Plan::of_members("", members));
        })
    })
}

/// `BoundedTeardown`, with a message about `via`.
#[diagnostic::on_unimplemented(
    message = "`via` gives a `{Self}`, which has no teardown of its own",
    label = "this value must implement `BoundedTeardown`",
    note = "wrap the field in a type that derives it, as in `via = Recipe(client)`, or write steps in place of `via`",
    note = "if this is a `Result` or a future, add `?` or `.await`"
)]
pub trait ViaValue {
    /// The value's plan.
    fn plan(self) -> Plan;
}

#[diagnostic::do_not_recommend]
impl<T: BoundedTeardown> ViaValue for T {
    fn plan(self) -> Plan {
        nest(self)
    }
}

/// The plan of the value of `via`.
pub fn plan_of(value: impl ViaValue) -> Plan {
    value.plan()
}

impl fmt::Debug for Handover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handover").finish_non_exhaustive()
    }
}
