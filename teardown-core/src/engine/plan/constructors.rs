//! The ways to make a plan.

use std::mem;

use super::body::{Body, BoxFuture};
use super::clients::ClientList;
use super::description::{Description, Kind, Maker};
use super::{Holds, Member, Members, Plan, Shape, Unsynced, flush_order};
use crate::engine::context::StepContext;
use crate::report::Name;
use crate::step::kind::{StepKind, StepSet};
use crate::step::outcome::Outcome;

impl Plan {
    /// How deep values can be nested, since planning and dropping them recurses.
    pub(crate) const MAX_DEPTH: usize = 256;

    pub(crate) fn of_fields(name: impl Into<Name>, mut fields: Vec<Member>) -> Self {
        let holds = flush_order::held_by(&fields);
        if holds == Some(Holds::Server) {
            flush_order::add_waits(&mut fields);
        }
        Self::new(name, Shape::Fields(Members(fields))).holding(holds)
    }

    pub(crate) fn of_items(name: impl Into<Name>, items: Vec<Member>) -> Self {
        let holds = flush_order::held_by(&items);
        Self::new(name, Shape::Items(Members(items))).holding(holds)
    }

    pub(crate) fn of_clients(name: impl Into<Name>, clients: ClientList) -> Self {
        Self::new(name, Shape::Clients(Box::new(Unsynced::new(clients))))
    }

    pub(crate) fn empty(name: &'static str) -> Self {
        Self::of_fields(name, Vec::new())
    }

    /// A value that is only dropped, after its siblings.
    pub(crate) fn unannotated<T: Send + 'static>(value: T) -> Self {
        if !mem::needs_drop::<T>() {
            return Self::empty("");
        }
        Self::only_dropping(Body::sync(|_| drop(value)))
    }

    /// The same for many values. They are dropped one at a time, since two panics in one drop would abort.
    pub(crate) fn unannotated_each<T: Send + 'static>(values: Vec<T>) -> Self {
        Self::only_dropping(Body::sync(|context| {
            (values.into_iter()).for_each(|value| context.guard(|_| drop(value)));
        }))
    }

    fn only_dropping(drop: Body) -> Self {
        let description = Description::new(Kind::Unannotated, StepSet::default(), false);
        Self::of_clients("", ClientList::one(description, drop))
    }

    /// A plan whose one entry reports a mistake that was found while planning.
    pub(crate) fn failed(name: &'static str, steps: StepSet, outcome: Outcome) -> Self {
        let report = Body::sync(move |context| context.run(|| Ok(outcome)));
        let description = Description::new(Kind::Clients, steps, false);
        Self::of_clients(name, ClientList::one(description, report))
    }

    /// Stands for a value whose own plan could not be made.
    pub(crate) fn unplanned(why: Outcome) -> Self {
        // As a skipped wait, because the value may well be alive.
        let steps = StepSet::of(&[StepKind::Shutdown, StepKind::AwaitTermination]);
        Self::failed("unplanned", steps, why)
    }

    /// Leaks a value that is nested too deep. Its `Drop` would recurse just as deep.
    pub(crate) fn too_deep<T>(value: T) -> Self {
        mem::forget(value);
        Self::unplanned(Outcome::text(format!(
            "nested more than {} levels deep, so it was leaked with no step run; \
             keep the values side by side in a `Vec` instead",
            Self::MAX_DEPTH
        )))
    }

    /// A plan that is made on a worker when its turn comes, by code that calls
    /// [`StepContext::run_in_place`].
    pub(crate) fn made_at_its_turn(
        maker: Maker,
        make: impl for<'a> FnOnce(&'a mut StepContext) -> BoxFuture<'a> + Send + 'static,
    ) -> Self {
        let steps = StepSet::of(&[StepKind::Shutdown]);
        let description = Description::new(Kind::MakesPlan(maker), steps, true);
        Self::of_clients("", ClientList::one(description, Body::of_async(make)))
    }

    /// Holds no thread while `wait` is pending, and then runs the plan that it gives in its own place.
    /// If time runs out first, the entry is `Incomplete` with the text of `describe`, which is called
    /// under the teardown's lock.
    pub(crate) fn after_wait(
        name: &'static str,
        describe: impl Fn() -> Option<String> + Send + Sync + 'static,
        wait: impl Future<Output = Self> + Send + 'static,
    ) -> Self {
        let mut plan = Self::made_at_its_turn(Maker::Wait(Box::new(describe)), |context| {
            Box::pin(async { context.run_in_place(wait.await) })
        });
        plan.name = name.into();
        plan
    }

    /// Says that its async steps work with any executor or none, so that a caller may block on them.
    pub(crate) fn needing_no_runtime(mut self) -> Self {
        if let Shape::Clients(list) = &mut self.shape {
            list.get_mut().description.is_async = false;
        }
        self
    }

    /// An outermost plan as the one member of another, which takes over its budget and listeners.
    pub(crate) fn wrapped(
        self,
        name: impl Into<Name>,
        wrap: impl FnOnce(Self) -> Vec<Member>,
    ) -> Self {
        let mut inner = self.into_outermost();
        let options = inner
            .settings
            .as_mut()
            .map(|it| it.options.split_off_outer());
        let outer = Self::of_fields(name, wrap(inner));
        outer.overridden(options.unwrap_or_default())
    }
}
