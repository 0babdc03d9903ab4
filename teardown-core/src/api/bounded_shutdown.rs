//! One client's teardown from closures.

use std::fmt;
use std::future::Future;
use std::panic::Location;
use std::time::Duration;

use super::bounded_teardown::BoundedTeardown;
use super::step_clock::StepClock;
use crate::engine::context::StepContext;
use crate::engine::plan::body::{AsyncBody, Body};
use crate::engine::plan::clients::{Client, ClientList};
use crate::engine::plan::description::{Description, Kind};
use crate::engine::plan::{OnGiveUp, Options, Plan};
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::catch;
use crate::report::{Counter, Name, StuckAt};
use crate::step::kind::{StepKind, StepSet};
use crate::step::locations::StepLocations;
use crate::step::value::StepValue;

/// One client's teardown, built from closures.
///
/// The steps mean what they do in the derive, and each is optional; setting one again replaces it.
/// Each closure returns a [`StepValue`]. The entry's path is the name when this is the outermost
/// value, and the path of its place when it is nested.
///
/// A closure owns what it captures, and drops that itself. So if it panics and a captured value
/// panics in its `Drop` too, Rust aborts the process. Steps in the derive only borrow their field,
/// and both panics are reported.
///
/// ```
/// use std::sync::Arc;
/// use std::time::Duration;
/// use teardown_core::{BoundedShutdown, BoundedTeardown};
/// # struct Publisher;
/// # impl Publisher {
/// #     fn shutdown(&self) {}
/// #     fn await_termination(&self, _: Duration) -> bool { true }
/// #     fn close_channel(&self) {}
/// # }
///
/// let publisher = Arc::new(Publisher);
/// let (stopping, waiting) = (publisher.clone(), publisher.clone());
/// let report = BoundedShutdown::new("topic events")
///     .shutdown(move || stopping.shutdown())
///     .await_termination(move |remaining| waiting.await_termination(remaining))
///     .release(move || publisher.close_channel())
///     .timeout(Duration::from_secs(5))
///     .start_teardown()
///     .close();
/// assert!(report.entry("topic events").is_some());
/// ```
#[must_use = "no step runs until the teardown is started"]
pub struct BoundedShutdown {
    name: Name,
    options: Option<Box<Options>>,
    locations: StepLocations,
    /// In a lock only so that the closures need not be `Sync`.
    steps: Mutex<Steps>,
}

#[derive(Default)]
struct Steps {
    /// The shutdown, the wait and the release.
    bodies: [Option<Body>; 3],
    describe: Option<Box<dyn Fn() -> String + Send + Sync>>,
}

const KINDS: [StepKind; 3] = [
    StepKind::Shutdown,
    StepKind::AwaitTermination,
    StepKind::Release,
];

impl BoundedShutdown {
    /// A client with no steps yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self::named(name.into())
    }

    /// Tells the client to stop. It may never return.
    #[track_caller]
    pub fn shutdown<V: StepValue>(self, step: impl FnOnce() -> V + Send + 'static) -> Self {
        self.shutdown_with(sync_step(|_| step()))
            .written_here(StepKind::Shutdown)
    }

    /// Tells the client to stop. The future holds no thread while it is pending.
    #[track_caller]
    pub fn shutdown_async(self, step: impl Future<Output: StepValue> + Send + 'static) -> Self {
        self.shutdown_with(async_step(|_| step))
            .written_here(StepKind::Shutdown)
    }

    /// Waits for the client to stop, given the time that remains. Skipped if the shutdown failed
    /// or panicked.
    #[track_caller]
    pub fn await_termination<V: StepValue>(
        self,
        step: impl FnOnce(Duration) -> V + Send + 'static,
    ) -> Self {
        self.await_with(sync_step(step))
            .written_here(StepKind::AwaitTermination)
    }

    /// Like [`await_termination`](Self::await_termination), but holds no thread while it waits.
    #[track_caller]
    pub fn await_termination_async<F: Future<Output: StepValue> + Send + 'static>(
        self,
        step: impl FnOnce(Duration) -> F + Send + 'static,
    ) -> Self {
        self.await_with(async_step(|context| step(context.remaining())))
            .written_here(StepKind::AwaitTermination)
    }

    /// Like [`await_termination_async`](Self::await_termination_async), for a wait that has to poll
    /// its client or to limit a part of its work.
    #[track_caller]
    pub fn await_with_clock<F: Future<Output: StepValue> + Send + 'static>(
        self,
        step: impl FnOnce(StepClock) -> F + Send + 'static,
    ) -> Self {
        self.await_with(async_step(|context| step(StepClock::of(context))))
            .written_here(StepKind::AwaitTermination)
    }

    /// The forcible part. It runs exactly once: after the other steps however they ended, or at
    /// the give-up on another thread.
    #[track_caller]
    pub fn release<V: StepValue>(self, step: impl FnOnce() -> V + Send + 'static) -> Self {
        self.release_with(sync_step(|_| step()))
            .written_here(StepKind::Release)
    }

    /// Like [`release`](Self::release), for a future.
    #[track_caller]
    pub fn release_async(self, step: impl Future<Output: StepValue> + Send + 'static) -> Self {
        self.release_with(async_step(|_| step))
            .written_here(StepKind::Release)
    }

    /// Says what the client is waiting for, such as "waiting for 2 connections in use". If the
    /// shutdown or the wait runs out of time, the text is the entry's [`stuck_at`](crate::Entry::stuck_at).
    ///
    /// `describe` is called on another thread while a step runs, perhaps many times, and must not
    /// block. It is dropped when the wait has ended. An empty text says nothing.
    pub fn describe(mut self, describe: impl Fn() -> String + Send + Sync + 'static) -> Self {
        self.steps.get_mut().describe = Some(Box::new(describe));
        self
    }

    /// The whole budget when this is the outermost value, and a cap when it is nested.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.set(|options| options.timeout(timeout))
    }

    /// The [`Counter`] to raise if the client runs out of time.
    pub fn counter(self, counter: impl Into<Counter>) -> Self {
        self.set(|options| options.counter(counter))
    }

    /// What becomes of a pending async step at its give-up; that of its owner where this is not set.
    pub fn on_give_up(self, choice: OnGiveUp) -> Self {
        self.set(|options| options.on_give_up(choice))
    }

    /// Like [`new`](Self::new), with no allocation for a `&'static str`.
    pub(crate) fn named(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            options: None,
            locations: StepLocations::default(),
            steps: Mutex::default(),
        }
    }

    /// A step that reports to its context by itself. So are the next two.
    pub(crate) fn shutdown_with(mut self, shutdown: Body) -> Self {
        self.steps.get_mut().bodies[0] = Some(shutdown);
        self
    }

    pub(crate) fn await_with(mut self, wait: Body) -> Self {
        self.steps.get_mut().bodies[1] = Some(wait);
        self
    }

    pub(crate) fn release_with(mut self, release: Body) -> Self {
        self.steps.get_mut().bodies[2] = Some(release);
        self
    }

    #[track_caller]
    fn written_here(mut self, kind: StepKind) -> Self {
        self.locations.set(kind, Location::caller());
        self
    }

    fn set(mut self, setting: impl FnOnce(Options) -> Options) -> Self {
        let options = self.options.get_or_insert_default();
        **options = setting(std::mem::take(options));
        self
    }
}

fn sync_step<V: StepValue>(step: impl FnOnce(Duration) -> V + Send + 'static) -> Body {
    Body::sync(|context| {
        let remaining = context.remaining();
        context.run(|| Ok(step(remaining).into_outcome()));
    })
}

fn async_step<F: Future<Output: StepValue> + Send + 'static>(
    step: impl FnOnce(&StepContext) -> F + Send + 'static,
) -> Body {
    Body::of_async(|context| {
        Box::pin(async move {
            // The future is polled as it is, so that a panic in a poll does not drop it as well.
            let polled = match catch(|| step(context)) {
                Ok(future) => context.poll_step(future).await,
                Err(panic) => Some(Err(panic)),
            };
            if let Some(polled) = polled {
                context.read(polled.and_then(|value| catch(|| Ok(value.into_outcome()))));
            }
        })
    })
}

impl Steps {
    fn hand_over_description(&mut self, context: &mut StepContext) {
        if let Some(describe) = self.describe.take() {
            context.inspect_with(move || {
                let text = describe();
                (!text.is_empty()).then(|| StuckAt::described(text))
            });
        }
    }

    /// Runs the step unless it is absent or skipped, or hands it back if it is async.
    fn begin(&mut self, position: usize, context: &mut StepContext) -> Option<AsyncBody> {
        let step = self.bodies[position].take_if(|_| context.begin(KINDS[position]))?;
        step.run_if_sync(context)
    }

    /// The code that runs these steps in order.
    fn into_body(mut self, is_async: bool) -> Body {
        if !is_async {
            return Body::sync(move |context| {
                self.hand_over_description(context);
                (0..KINDS.len()).for_each(|position| _ = self.begin(position, context));
                context.finish();
                self.drop_skipped(context);
            });
        }
        Body::of_async(move |context| {
            Box::pin(async move {
                self.hand_over_description(context);
                for position in 0..KINDS.len() {
                    if let Some(step) = self.begin(position, context) {
                        context.run_body(step).await;
                    }
                }
                context.finish_async().await;
                self.drop_skipped(context);
            })
        })
    }

    /// One at a time, since two panics in one drop would abort.
    fn drop_skipped(self, context: &mut StepContext) {
        for step in self.bodies.into_iter().flatten() {
            context.guard(|_| drop(step));
        }
    }
}

impl BoundedTeardown for BoundedShutdown {
    fn into_plan(self) -> Plan {
        let mut steps = self.steps.into_inner();
        let is_async = steps
            .bodies
            .iter()
            .any(|step| matches!(step, Some(Body::Async(_))));
        let [shutdown, wait, release] = steps.bodies.each_ref().map(Option::is_some);
        let declared = StepSet {
            handle: false,
            shutdown,
            wait,
            release,
        };
        // On its own, the release is the first step of the main track.
        let release = steps.bodies[2].take_if(|_| declared.has_steps());
        let description = Description {
            step_locations: self.locations,
            ..Description::new(Kind::Clients, declared, is_async)
        };
        let main = steps.into_body(is_async);
        let list = ClientList {
            location: self.locations.first(),
            ..ClientList::one(description, Client { main, release })
        };
        let plan = Plan::of_clients(self.name, list);
        match self.options {
            Some(options) => plan.overridden(*options),
            None => plan,
        }
    }

    fn __budget(&self) -> Options {
        self.options
            .as_deref()
            .map(Options::budget)
            .unwrap_or_default()
    }
}

impl fmt::Debug for BoundedShutdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoundedShutdown")
            .field("name", &self.name)
            .field(
                "options",
                &self.options.as_deref().cloned().unwrap_or_default(),
            )
            .finish_non_exhaustive()
    }
}
