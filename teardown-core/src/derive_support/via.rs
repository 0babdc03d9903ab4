//! `via`: finding the value to tear down, which is client code and so runs on a worker.

use std::fmt;

use super::clients::Clients;
use super::expansion::BoxedStep;
use super::expression::Evaluation;
use crate::api::BoundedTeardown;
use crate::api::nest::nest;
use crate::engine::plan::Plan;
use crate::engine::plan::body::BoxFuture;
use crate::engine::plan::description::Maker;
use crate::foundation::unwind::{catch, catching};
use crate::step::outcome::BoxError;

/// Where the plan of the expression's value is handed over.
pub struct Handover(Evaluation<Result<Plan, BoxError>>);

impl Handover {
    /// Evaluates a blocking expression.
    pub fn run(self, expression: impl FnOnce() -> Result<Plan, BoxError>) {
        self.0.end(catch(expression));
    }

    /// Evaluates an async expression.
    pub async fn run_async(self, expression: BoxedStep<'_, Plan>) {
        self.0.end(catching(expression).await);
    }
}

impl<T: Send + 'static, W: Clone + Send + Sync + 'static> Clients<T, W> {
    /// `via = expr`. The future must hand a plan over, and then never end.
    pub fn via(self, evaluate: fn(T, W, Handover) -> BoxFuture<'static>) -> Plan {
        self.into_plans(move |item, with| evaluated(move |handover| evaluate(item, with, handover)))
    }
}

/// A plan that evaluates the expression, and runs the plan of its value in its own place.
fn evaluated(start: impl FnOnce(Handover) -> BoxFuture<'static> + Send + 'static) -> Plan {
    Plan::made_at_its_turn(Maker::Expression, move |context| {
        Box::pin(async move {
            let evaluation = Evaluation::default();
            let mut client = start(Handover(evaluation.clone()));
            let poll = |cx: &mut std::task::Context<'_>| _ = client.as_mut().poll(cx);
            match evaluation.drive(context, poll).await {
                Some(Ok(Ok(plan))) => context.run_in_place(plan),
                Some(Ok(Err(error))) => context.read(Ok(Err(error))),
                Some(Err(panic)) => context.read(Err(panic)),
                None => {}
            }
            context.place()(Plan::unannotated(client));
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
