//! One teardown for a value that has many owners.

mod loans;
mod relay;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use loans::Loans;
pub use loans::SharedRef;
use relay::Relay;

use super::bounded_teardown::BoundedTeardown;
use super::joiner::{Joinable, joiner};
use super::nest::{nest, short_type_name};
use super::teardown::Teardown;
use crate::engine::plan::batch::{Batch, BatchKind};
use crate::engine::plan::body::Body;
use crate::engine::plan::{Options, Plan};
use crate::engine::run::{Run, RunHandle, StepContext};
use crate::foundation::sync::{Condvar, Mutex, now};
use crate::foundation::time::{Nanos, nanos};
use crate::order::Order;
use crate::report::Report;
use crate::step::kind::{StepKind, StepSet};

/// A value with many owners, any of which may start its one teardown.
///
/// This is for steps that must own the value. Where a reference will do, prefer
/// [`in_arc`](crate::ArcTeardown), which waits for no other owner.
///
/// Owners borrow the value with [`get`](Self::get). The teardown first waits for those loans. If
/// some outlast the budget it is [`Incomplete`](crate::Status::Incomplete), says how many, and runs
/// the steps when the last comes back. With loans out at the start, the budget is that of the
/// options, or 25 s, and the value's own timeout only caps its steps.
///
/// Dropping the last clone starts the teardown in the background. As a field, it starts or joins
/// the teardown, takes its entries into the owner's report, and interrupts it if the owner's time
/// runs out first.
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
    options: Options,
    loans: Arc<Loans>,
    relay: Arc<Relay>,
    phase: Mutex<Phase<T>>,
    started: Condvar,
}

/// It only moves down this list, and only one thread takes it out of `Open`.
enum Phase<T> {
    Open(Arc<T>),
    /// Some thread is planning it, outside the lock.
    Starting,
    Started(RunHandle),
}

impl<T: BoundedTeardown + Send + Sync + 'static> SharedTeardown<T> {
    /// Shares a value, which keeps its own settings.
    pub fn new(value: T) -> Self {
        Self::with_options(value, Options::new())
    }

    /// Shares a value, with its own settings overridden.
    pub fn with_options(value: T, options: Options) -> Self {
        Self(Arc::new(Owners {
            options,
            loans: Arc::default(),
            relay: Arc::default(),
            phase: Mutex::new(Phase::Open(Arc::new(value))),
            started: Condvar::new(),
        }))
    }

    /// Lends the value. `None` once the teardown has started.
    pub fn get(&self) -> Option<SharedRef<T>> {
        match &*self.0.phase.lock() {
            Phase::Open(value) => Some(self.0.loans.lend(value)),
            Phase::Starting | Phase::Started(_) => None,
        }
    }

    /// Starts the teardown, unless it has started already, and returns a handle to it.
    ///
    /// However many threads call this, the steps run once, on the clock of the first call, and
    /// every handle gives the same report.
    pub fn start(&self) -> Teardown {
        Teardown::new(self.0.start(Options::new(), None))
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> Owners<T> {
    /// `owner` is the time that an owner's own teardown has left, and the options that it passes on.
    fn start(&self, overrides: Options, owner: Option<(Nanos, Options)>) -> RunHandle {
        let mut phase = self.phase.lock();
        let value = loop {
            if let Phase::Started(run) = &*phase {
                return run.clone();
            }
            match std::mem::replace(&mut *phase, Phase::Starting) {
                Phase::Open(value) => break value,
                _ => phase = self.started.wait(phase),
            }
        };
        drop(phase);

        let started = now();
        let mut plan = self.plan(value, overrides.or(self.options.clone()));
        if let Some((time_left, inherited)) = owner {
            let options = plan.options_mut();
            *options = std::mem::take(options).or(inherited);
            options.timeout = Some(options.timeout.map_or(time_left, |own| own.min(time_left)));
        }
        let run = Run::start(plan.watched(Arc::clone(&self.relay) as _), started);
        *self.phase.lock() = Phase::Started(run.clone());
        self.started.notify_all();
        run
    }

    fn plan(&self, value: Arc<T>, options: Options) -> Plan {
        let value = match Arc::try_unwrap(value) {
            Ok(value) => return nest(value).overridden(options),
            Err(on_loan) => on_loan,
        };
        let (loans, loans_out) = (Arc::clone(&self.loans), Arc::clone(&self.loans));
        let overrides = Options {
            timeout: None,
            ..options.clone()
        };
        let await_loans = Body::of_async(move |context| {
            Box::pin(async move {
                loans.all_back().await;
                let value = Arc::into_inner(value).expect("only loans share the value");
                context.run_in_place(nest(value).overridden(overrides));
            })
        });
        let batch = Batch {
            kind: BatchKind::AwaitsLoans(Box::new(move || loans_out.describe())),
            ..Batch::of_body(StepSet::of(&[StepKind::Shutdown]), await_loans)
        };
        Plan::of_batch(short_type_name::<T>(), batch).overridden(options)
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> Drop for Owners<T> {
    fn drop(&mut self) {
        self.start(Options::new(), None);
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> BoundedTeardown for SharedTeardown<T> {
    fn into_plan(self) -> Plan {
        let options = Options {
            timeout: self.0.options.timeout,
            release_grace: self.0.options.release_grace,
            ..Options::new()
        };
        joiner(short_type_name::<T>(), self).overridden(options)
    }

    /// The options count only if this call is the one that starts the teardown.
    fn start_teardown_with(self, options: Options) -> Teardown {
        Teardown::new(self.0.start(options, None))
    }

    fn teardown_order() -> Order {
        T::teardown_order()
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> Joinable for SharedTeardown<T> {
    async fn join(&self, context: &mut StepContext) -> (Report, Instant) {
        self.0.relay.subscribe(context.hold());
        let owner = (nanos(context.remaining()), context.inherited_options());
        let run = self.0.start(Options::new(), Some(owner));
        (Teardown::new(run.clone()).await, run.started())
    }

    async fn interrupt(&self, context: &mut StepContext) -> (Report, Instant) {
        let run = self
            .0
            .start(Options::new(), Some((0, context.inherited_options())));
        run.interrupt();
        (Teardown::new(run.clone()).await, run.started())
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> Clone for SharedTeardown<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: BoundedTeardown + Send + Sync + 'static> fmt::Debug for SharedTeardown<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_started = !matches!(*self.0.phase.lock(), Phase::Open(_));
        f.debug_struct("SharedTeardown")
            .field("is_started", &is_started)
            .finish_non_exhaustive()
    }
}
