//! The plans of shared values: finding their steps, and joining those that run in another teardown.

use std::mem;
use std::sync::Arc;
use std::time::Instant;

use super::body::Body;
use super::clients::{Client, ClientList};
use super::description::{Description, Kind, Maker};
use super::{Member, Plan, Shape, SharedClone, SharedValue, Unsynced};
use crate::engine::record::{Outcome, Part, Record};
use crate::foundation::number_map::NumberMap;
use crate::foundation::time::nanos;
use crate::report::EntryPath;
use crate::step::kind::{StepKind, StepSet};

impl Plan {
    /// One clone of a shared value. The plan's options apply to the value if this clone is the last.
    pub(crate) fn of_clone(record: Arc<Record>, value: impl SharedValue + 'static) -> Self {
        let clone = SharedClone {
            record,
            value: Box::new(value),
            steps: None,
            has_claimed: false,
        };
        Self::new("", Shape::Shared(Box::new(Unsynced::new(clone))))
    }

    /// The plan of a teardown that is about to start, with its final options. It must then be started.
    /// Calling this again changes nothing.
    pub(crate) fn into_outermost(mut self) -> Self {
        if let Shape::Shared(clone) = &mut self.shape {
            let clone = clone.get_mut();
            if clone.record.claim() {
                clone.has_claimed = true;
                let options = &self.settings.get_or_insert_default().options;
                clone.steps = clone.value.plan_claimed(options).or(clone.steps.take());
            }
        }
        self.with_options_of_value()
    }

    /// Whether this outermost plan only waits for another teardown.
    pub(crate) fn only_joins(&mut self) -> bool {
        match &mut self.shape {
            Shape::Shared(clone) => !clone.get_mut().has_claimed,
            _ => false,
        }
    }

    /// Gives a clone's plan the name and options of its value, where it has none of its own.
    pub(crate) fn with_options_of_value(mut self) -> Self {
        if let Shape::Shared(clone) = &mut self.shape {
            let clone = clone.get_mut();
            let steps = clone.steps.get_or_insert_with(|| clone.value.plan());
            if self.name.is_empty() {
                self.name = steps.name.clone();
            }
            steps.name = self.name.clone();
            let (own, inner) = (
                &mut self.settings.get_or_insert_default().options,
                steps.options_mut(),
            );
            *inner = mem::take(own).or(mem::take(inner));
            *own = inner.split_off_outer();
        }
        self
    }

    /// Makes the steps of each shared value in the plan that `is_known` denies, once, at the first of
    /// its clones in declaration order. This evaluates the user's settings, so no lock may be held.
    pub(crate) fn plan_shared_values(&mut self, is_known: impl Fn(&Record) -> bool) {
        let mut seen = NumberMap::default();
        let mut siblings = Vec::new();
        let mut next = Some((self, 0));
        while let Some((plan, depth)) = next.take() {
            if depth >= Self::MAX_DEPTH && matches!(plan.shape, Shape::Shared(_)) {
                *plan = Self::too_deep(mem::replace(plan, Self::empty("")));
            }
            match &mut plan.shape {
                Shape::Fields(members) | Shape::Items(members) => {
                    siblings.push((members.0.iter_mut(), depth));
                }
                Shape::Shared(clone) => {
                    let clone = clone.get_mut();
                    if seen.insert(clone.record.id(), ()).is_none() && !is_known(&clone.record) {
                        let steps = clone.steps.get_or_insert_with(|| clone.value.plan());
                        next = Some((steps, depth + 1));
                    }
                }
                Shape::Clients(_) | Shape::Ended(_) => {}
            }
            while let (None, Some((members, depth))) = (&next, siblings.last_mut()) {
                next = members.next().map(|member| (&mut member.plan, *depth));
                if next.is_none() {
                    siblings.pop();
                }
            }
        }
    }

    /// Waits for the teardown that runs the value's steps, and then shows its entries. Its release
    /// interrupts those steps, which does nothing once they have ended.
    pub(crate) fn joining(record: Arc<Record>) -> Self {
        let interrupted = Arc::clone(&record);
        let main = Body::of_async(|context| {
            Box::pin(async move {
                let outcome = record.await_outcome().await;
                let plan = Self::of_outcome(&outcome, &context.path(), context.teardown_started());
                context.run_in_place(plan);
            })
        });
        let release = Some(Body::sync(move |_| interrupted.interrupt()));
        let steps = StepSet::of(&[StepKind::Shutdown, StepKind::Release]);
        let description = Description::new(Kind::MakesPlan(Maker::Join), steps, false);
        Self::of_clients("", ClientList::one(description, Client { main, release }))
    }

    /// The outcome's entries at `base`, in a teardown whose clock started at `started`.
    fn of_outcome(outcome: &Outcome, base: &EntryPath, started: Instant) -> Self {
        let gap = |later: Instant, earlier| nanos(later.saturating_duration_since(earlier)) as i64;
        let shift = gap(outcome.started, started) - gap(started, outcome.started);
        let mut members: Vec<Member> = Vec::new();
        for part in &outcome.parts {
            let member = match part {
                Part::Clone(path, record) => {
                    let clone = Self::of_clone(Arc::clone(record), ClosedElsewhere);
                    Member::new(path.segment_below(&outcome.base), clone)
                }
                Part::Entry(entry) => {
                    let entry = entry.moved(entry.path().rebase(&outcome.base, base), shift);
                    if let Some(Shape::Ended(entries)) =
                        members.last_mut().map(|it| &mut it.plan.shape)
                    {
                        entries.push(entry);
                        continue;
                    }
                    Member::new(None, Self::new("", Shape::Ended(vec![entry])))
                }
            };
            members.push(member);
        }
        Self::of_items("", members)
    }
}

/// A value that is known only from another's [`Outcome`].
struct ClosedElsewhere;

impl SharedValue for ClosedElsewhere {
    fn plan(&self) -> Plan {
        Plan::empty("")
    }
}
