//! The teardown of state in an `Arc`, which runs once however many clones are started.

use std::mem;
use std::sync::{Arc, Weak};
use std::time::Instant;

use super::bounded_teardown::BoundedTeardown;
use super::joiner::{Joinable, joiner};
use crate::engine::plan::{Content, Member, Plan};
use crate::engine::run::{StepContext, Subtree};
use crate::foundation::number_map::NumberMap;
use crate::foundation::sync::Mutex;
use crate::order::Order;
use crate::pool::pool;
use crate::report::Report;

/// State whose `Arc` has a teardown. Only the derive implements it, for a struct with
/// `#[teardown(in_arc)]`.
///
/// The steps get a reference to each field, and wait for no other clone. So a handler that is stuck
/// with a clone keeps nothing open.
///
/// They run once, however many clones are started, in one teardown or in several. The first clone
/// whose turn comes runs them. Later ones wait for that and report the same entries, and one that
/// runs out of time interrupts it. Each started clone is then dropped on a worker.
#[diagnostic::on_unimplemented(
    message = "`Arc<{Self}>` has no teardown of its own",
    label = "one forgotten clone would skip every step",
    note = "derive `BoundedTeardown` for `{Self}` with `#[teardown(in_arc)]`, so that its steps run through a reference",
    note = "or give the field steps; for steps that must own the value, use `SharedTeardown`"
)]
pub trait ArcTeardown: Send + Sync + 'static {
    /// Runs on the caller, for every clone. Only the first clone's plan is run.
    #[doc(hidden)]
    fn __plan(this: &Arc<Self>) -> Plan;

    #[doc(hidden)]
    fn __order() -> Order;
}

/// See [`ArcTeardown`].
impl<T: ArcTeardown> BoundedTeardown for Arc<T> {
    fn into_plan(self) -> Plan {
        let steps = T::__plan(&self);
        once(steps, self)
    }

    fn teardown_order() -> Order {
        T::__order()
    }
}

fn once(mut steps: Plan, clone: Arc<dyn Send + Sync>) -> Plan {
    let (name, is_async) = (steps.name.clone(), steps.has_async_steps());
    // The settings move outwards, where they also bound a clone that only joins.
    let options = mem::take(steps.options_mut());
    let mut plan = Plan::deferred(move |context| {
        Box::pin(async move {
            let (subtree, is_first) = find_or_record(&clone);
            let plan = if is_first {
                steps.joinable(subtree)
            } else {
                drop(steps);
                joiner("", subtree)
            };
            let members = vec![Member::new(None, plan), Member::plain(None, clone)];
            context.place().run(members);
        })
    });
    plan.name = name;
    if let Content::Batch(batch) = &mut plan.content {
        batch.is_async = is_async;
    }
    plan.overridden(options)
}

/// The values whose steps have been started, by address.
///
/// Invariant: a record's `Weak` keeps its address from being used for another value.
#[derive(Default)]
struct Records {
    by_address: NumberMap<usize, (Weak<dyn Send + Sync>, Arc<Subtree>)>,
    /// How many were left by the last sweep.
    live: usize,
}

#[cfg(not(all(test, teardown_model)))]
static RECORDS: std::sync::LazyLock<Mutex<Records>> = std::sync::LazyLock::new(Mutex::default);
#[cfg(all(test, teardown_model))]
shuttle::lazy_static! {
    static ref RECORDS: Mutex<Records> = Mutex::default();
}

/// The value's one teardown, and whether this clone is the first to ask.
fn find_or_record(clone: &Arc<dyn Send + Sync>) -> (Arc<Subtree>, bool) {
    let mut records = RECORDS.lock();
    let mut dead = Vec::new();
    // Many records are swept only when they have doubled, so that the cost for each is constant.
    if records.by_address.len() < 16 || records.by_address.len() >= 2 * records.live {
        records.by_address.retain(|_, (value, subtree)| {
            let is_live = value.strong_count() > 0;
            dead.extend((!is_live).then(|| Arc::clone(subtree)));
            is_live
        });
        records.live = records.by_address.len();
    }
    let mut is_first = false;
    let record = records
        .by_address
        .entry(Arc::as_ptr(clone).addr())
        .or_insert_with(|| {
            is_first = true;
            (Arc::downgrade(clone), Arc::new(Subtree::new()))
        });
    let subtree = Arc::clone(&record.1);
    drop(records);
    // Their entries hold other clients' errors, whose drops are no part of this teardown.
    if !dead.is_empty() {
        pool().run(|| drop(dead));
    }
    (subtree, is_first)
}

impl Joinable for Arc<Subtree> {
    async fn join(&self, _: &mut StepContext) -> (Report, Instant) {
        self.result().await
    }

    async fn interrupt(&self, _: &mut StepContext) -> (Report, Instant) {
        Subtree::interrupt(self);
        self.result().await
    }
}
