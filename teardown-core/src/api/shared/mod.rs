//! One teardown for a value that has many owners.

mod loans;

use std::fmt;
use std::sync::Arc;

use loans::Loans;
pub use loans::SharedRef;

use super::bounded_teardown::BoundedTeardown;
use super::nest::{nest, short_type_name};
use super::teardown::Teardown;
use crate::engine::plan::{Options, Plan, SharedValue};
use crate::engine::record::Record;
use crate::engine::run::{Run, RunHandle};
use crate::foundation::sync::{Condvar, Mutex, now};
use crate::foundation::time::LONGEST;
use crate::foundation::unwind::catch;
use crate::order::Order;

/// A value with many owners, any of which may start its one teardown.
///
/// This is for steps that must own the value. Where a reference will do, prefer
/// [`in_arc`](crate::ArcTeardown), which waits for no other owner.
///
/// Owners borrow the value with [`get`](Self::get). The teardown first waits for those loans. If
/// some outlast the budget it is [`Incomplete`](crate::Status::Incomplete), says how many, and runs
/// the steps when the last comes back.
///
/// Dropping the last clone starts the teardown in the background. As a field it behaves like
/// [state in an `Arc`](crate::ArcTeardown): the steps run at the turn of its last clone, and until
/// then it goes on lending.
///
/// ```
/// use teardown_core::{BoundedShutdown, SharedTeardown};
///
/// let client = SharedTeardown::new(BoundedShutdown::new("client").shutdown(|| println!("once")));
/// let other_owner = client.clone();
/// assert!(other_owner.get().is_some());
///
/// let (first, second) = (client.start(), other_owner.start());
/// assert!(client.get().is_none());
/// assert_eq!(first.close().elapsed(), second.close().elapsed());
/// ```
pub struct SharedTeardown<T: BoundedTeardown + Send + Sync + 'static>(Arc<Owners<T>>);

struct Owners<T: BoundedTeardown + Send + Sync + 'static> {
    lender: Arc<Lender<T>>,
    start: Mutex<Start>,
    started: Condvar,
}

/// What has become of [`SharedTeardown::start`]. It only moves down this list.
enum Start {
    NotCalled,
    /// Some thread is planning the teardown, outside the lock.
    Planning,
    Started(RunHandle),
}

/// Apart from [`Owners`], so that a plan can hold it after the last owner has gone.
struct Lender<T> {
    options: Options,
    record: Arc<Record>,
    loans: Arc<Loans>,
    /// The value until its plan is made, and whether it is still lent out.
    value: Mutex<(Option<Arc<T>>, bool)>,
}

impl<T: BoundedTeardown + Send + Sync + 'static> SharedTeardown<T> {
    /// Shares a value, which keeps its own settings.
    pub fn new(value: T) -> Self {
        Self::with_options(value, Options::new())
    }

    /// Shares a value, with its own settings overridden.
    pub fn with_options(value: T, options: Options) -> Self {
        let lender = Lender {
            options,
            record: Record::new(),
            loans: Arc::default(),
            value: Mutex::new((Some(Arc::new(value)), true)),
        };
        Self(Arc::new(Owners {
            lender: Arc::new(lender),
            start: Mutex::new(Start::NotCalled),
            started: Condvar::new(),
        }))
    }

    /// Lends the value. `None` once the teardown has started.
    pub fn get(&self) -> Option<SharedRef<T>> {
        self.0.lender.lend()
    }

    /// Starts the teardown, unless it has started already, and returns a handle to it.
    ///
    /// However many threads call this, the steps run once, on the clock of the first call, and
    /// every handle gives the same report.
    pub fn start(&self) -> Teardown {
        Teardown::new(self.0.start(Options::new()))
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> Owners<T> {
    fn start(&self, overrides: Options) -> RunHandle {
        let mut start = self.start.lock();
        loop {
            match &*start {
                Start::NotCalled => break,
                Start::Planning => start = self.started.wait(start),
                Start::Started(run) => return run.clone(),
            }
        }
        *start = Start::Planning;
        drop(start);

        let started = now();
        let mut plan = self
            .lender
            .plan_of_clone(None)
            .overridden(overrides)
            .into_outermost();
        if plan.only_joins() {
            // An owner has started the steps as one of its fields, and its clock is the one that counts.
            plan.options_mut().timeout = Some(LONGEST);
            self.lender.value.lock().1 = false;
        }
        let run = Run::start(plan, started);
        *self.start.lock() = Start::Started(run.clone());
        self.started.notify_all();
        run
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> Lender<T> {
    fn lend(&self) -> Option<SharedRef<T>> {
        match &*self.value.lock() {
            (Some(value), true) => Some(self.loans.lend(value)),
            _ => None,
        }
    }

    /// The options, with the value's own budget where they set none.
    fn options(&self) -> Options {
        let own = self
            .lend()
            .and_then(|value| catch(|| value.__budget()).ok());
        self.options.clone().or(own.unwrap_or_default())
    }

    fn plan_of_clone(self: &Arc<Self>, owner: Option<SharedTeardown<T>>) -> Plan {
        let clone = SharedClone {
            lender: Arc::clone(self),
            _owner: owner,
        };
        Plan::of_clone(Arc::clone(&self.record), clone).overridden(self.options())
    }

    /// Ends the lending. Only whoever has claimed the steps may call it.
    fn take_value(&self) -> Arc<T> {
        let value = std::mem::take(&mut *self.value.lock()).0;
        value.expect("the steps are claimed once")
    }

    /// A plan that takes the value at its turn, and runs the value's own once the loans are back.
    fn plan_after_loans(self: &Arc<Self>, taken: Option<Arc<T>>, mut options: Options) -> Plan {
        let (lender, loans) = (Arc::clone(self), Arc::clone(&self.loans));
        _ = options.split_off_outer();
        Plan::after_wait(
            short_type_name::<T>(),
            move || loans.describe(),
            async move {
                let value = taken.unwrap_or_else(|| lender.take_value());
                lender.loans.all_back().await;
                nest(Arc::into_inner(value).expect("only loans share the value"))
                    .overridden(options)
            },
        )
    }
}

struct SharedClone<T: BoundedTeardown + Send + Sync + 'static> {
    lender: Arc<Lender<T>>,
    /// If the plan is dropped unrun and this is the last owner, its drop starts the teardown.
    _owner: Option<SharedTeardown<T>>,
}

impl<T: BoundedTeardown + Send + Sync + 'static> SharedValue for SharedClone<T> {
    fn plan(&self) -> Plan {
        self.lender
            .plan_after_loans(None, self.lender.options.clone())
    }

    fn plan_claimed(&self, options: &Options) -> Option<Plan> {
        Some(match Arc::try_unwrap(self.lender.take_value()) {
            Ok(value) => nest(value).with_options_of_value(),
            Err(on_loan) => self.lender.plan_after_loans(Some(on_loan), options.clone()),
        })
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> Drop for Owners<T> {
    fn drop(&mut self) {
        if !self.lender.record.is_claimed() {
            self.start(Options::new());
        }
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> BoundedTeardown for SharedTeardown<T> {
    fn into_plan(self) -> Plan {
        Arc::clone(&self.0.lender).plan_of_clone(Some(self))
    }

    /// The options count only if this call is the one that starts the teardown.
    fn start_teardown_with(self, options: Options) -> Teardown {
        Teardown::new(self.0.start(options))
    }

    fn teardown_order() -> Order {
        T::teardown_order()
    }

    fn __budget(&self) -> Options {
        self.0.lender.options().budget()
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> Clone for SharedTeardown<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> fmt::Debug for SharedTeardown<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_started = !self.0.lender.value.lock().1;
        f.debug_struct("SharedTeardown")
            .field("is_started", &is_started)
            .finish_non_exhaustive()
    }
}
