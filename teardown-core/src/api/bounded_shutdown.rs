use std::fmt;
use std::future::Future;
use std::time::Duration;

use crate::api::BoundedTeardown;
use crate::engine::plan::batch::{AsyncBody, Batch, Body};
use crate::engine::plan::{Options, Plan};
use crate::engine::run::StepContext;
use crate::foundation::sync::Mutex;
use crate::report::Counter;
use crate::step::kind::{StepKind, StepSet};
use crate::step::value::StepValue;

/// One client's teardown, built from closures.
///
/// The steps mean what they do in the derive, and each is optional; setting one again replaces it.
/// Each closure returns a [`StepValue`]. The entry's path is the name when this is the outermost
/// value, and the path of its place when it is nested.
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
    name: String,
    options: Options,
    /// In a lock only so that the closures need not be `Sync`.
    steps: Mutex<Steps>,
}

#[derive(Default)]
struct Steps {
    shutdown: Option<Body>,
    wait: Option<Body>,
    release: Option<Body>,
}

impl BoundedShutdown {
    /// A client with no steps yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            options: Options::new(),
            steps: Mutex::default(),
        }
    }

    /// Tells the client to stop. It may never return.
    pub fn shutdown<V: StepValue>(self, step: impl FnOnce() -> V + Send + 'static) -> Self {
        self.set(|steps| steps.shutdown = Some(sync_step(|_| step())))
    }

    /// Tells the client to stop. The future holds no thread while it is pending.
    pub fn shutdown_async(self, step: impl Future<Output: StepValue> + Send + 'static) -> Self {
        self.set(|steps| steps.shutdown = Some(async_step(|_| step)))
    }

    /// Waits for the client to stop, given the time that remains. Skipped if the shutdown failed
    /// or panicked.
    pub fn await_termination<V: StepValue>(
        self,
        step: impl FnOnce(Duration) -> V + Send + 'static,
    ) -> Self {
        self.set(|steps| steps.wait = Some(sync_step(step)))
    }

    /// Like [`await_termination`](Self::await_termination), but holds no thread while it waits.
    pub fn await_termination_async<F: Future<Output: StepValue> + Send + 'static>(
        self,
        step: impl FnOnce(Duration) -> F + Send + 'static,
    ) -> Self {
        self.set(|steps| steps.wait = Some(async_step(step)))
    }

    /// The forcible part. It runs exactly once: after the other steps however they ended, or at
    /// the give-up on another thread.
    pub fn release<V: StepValue>(self, step: impl FnOnce() -> V + Send + 'static) -> Self {
        self.set(|steps| steps.release = Some(sync_step(|_| step())))
    }

    /// Like [`release`](Self::release), for a future.
    pub fn release_async(self, step: impl Future<Output: StepValue> + Send + 'static) -> Self {
        self.set(|steps| steps.release = Some(async_step(|_| step)))
    }

    /// The whole budget when this is the outermost value, and a cap when it is nested.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options = self.options.timeout(timeout);
        self
    }

    /// The [`Counter`] to raise if the client runs out of time.
    pub fn counter(mut self, counter: impl Into<Counter>) -> Self {
        self.options = self.options.counter(counter);
        self
    }

    /// A wait that reports to the line by itself.
    pub(crate) fn await_with(self, wait: Body) -> Self {
        self.set(|steps| steps.wait = Some(wait))
    }

    fn set(self, change: impl FnOnce(&mut Steps)) -> Self {
        let mut steps = self.steps.into_inner();
        change(&mut steps);
        let steps = Mutex::new(steps);
        Self { steps, ..self }
    }
}

fn sync_step<V: StepValue>(step: impl FnOnce(Duration) -> V + Send + 'static) -> Body {
    Body::sync(|context| {
        let remaining = context.remaining();
        context.run(|| Ok(step(remaining).into_outcome()));
    })
}

fn async_step<F: Future<Output: StepValue> + Send + 'static>(
    step: impl FnOnce(Duration) -> F + Send + 'static,
) -> Body {
    Body::of_async(|context| {
        let remaining = context.remaining();
        Box::pin(context.run_async(async move { Ok(step(remaining).await.into_outcome()) }))
    })
}

/// Starts a step, unless it is absent or skipped. A skipped one stays, to be dropped with the rest.
fn begin(context: &mut StepContext, kind: StepKind, step: &mut Option<Body>) -> Option<AsyncBody> {
    step.take_if(|_| context.begin(kind))?.start(context)
}

impl BoundedTeardown for BoundedShutdown {
    fn into_plan(self) -> Plan {
        let Steps {
            shutdown,
            wait,
            mut release,
        } = self.steps.into_inner();
        let is_async = [&shutdown, &wait, &release]
            .into_iter()
            .any(|step| matches!(step, Some(Body::Async(_))));
        let stages = StepSet {
            handle: false,
            shutdown: shutdown.is_some(),
            wait: wait.is_some(),
            release: release.is_some(),
        };
        let mut steps = [
            (StepKind::Shutdown, shutdown),
            (StepKind::AwaitTermination, wait),
            (StepKind::Release, release.take_if(|_| !stages.has_steps())),
        ];
        let main = if is_async {
            Body::of_async(|context| {
                Box::pin(async move {
                    for (kind, step) in &mut steps {
                        if let Some(body) = begin(context, *kind, step) {
                            body(context).await;
                        }
                    }
                    context.finish_async().await;
                })
            })
        } else {
            Body::sync(move |context| {
                for (kind, step) in &mut steps {
                    begin(context, *kind, step);
                }
                context.finish();
            })
        };
        let batch = Batch {
            releases: Mutex::new(release.into_iter().map(Some).collect()),
            ..Batch::single(stages, main)
        };
        Plan::of_batch(self.name, batch).overridden(self.options)
    }
}

impl fmt::Debug for BoundedShutdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoundedShutdown")
            .field("name", &self.name)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
