//! A tokio task with a stop token.

use std::convert::identity;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, mem};

use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::ending::{log_error, read_and_log};
use super::failures::Failures;
use super::stop::{StopToken, Stopped};
use super::task_probe::TaskProbe;
use super::unowned::{self, Kind, OwnTask, Running, WhileRunning, Work};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::body::Body;
use crate::engine::plan::{Holds, Plan};
use crate::foundation::unwind::catch_async;
use crate::impls::tokio::join::{self, Joined, join_or_abort};
use crate::report::cause::Cause;
use crate::step::outcome::Outcome;
use crate::step::value::StepValue;

const CANCELLED: &str = "the task was cancelled before it had finished, because its tokio runtime \
    was dropped; tear the task down while its runtime is alive";

const NO_RUNTIME: &str = "the task never ran, because its constructor was called outside a tokio \
    runtime; call it from async code, or while holding the guard of `Runtime::enter`";

const ZERO_PERIOD: &str =
    "the task never ran, because the period of `Task::every` is zero; give it a longer one";

/// A tokio task with a [`StopToken`]: one field in place of a token and a `JoinHandle`.
///
/// An error or a panic is logged when it happens. Dropping a `Task` does not signal it: the work goes
/// on, until the last `run` of an installed `Lifecycle` stops it.
///
/// # Teardown
///
/// Signals the token and awaits the task. The work's error or panic is in the report, except that
/// [`Stopped`] is a clean end. When its time is up, the release aborts the task and waits until it
/// is gone, so the fields after it find its sockets closed and its locks free. A task that
/// was cancelled with its runtime is `Failed`.
///
/// # Examples
///
/// ```
/// use std::time::Duration;
/// use teardown_core::BoundedTeardown;
/// use teardown_core::worker::Task;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let heartbeat = Task::spawn("heartbeat", |stop| async move {
///     while stop.sleep_async(Duration::from_secs(10)).await.is_ok() {
///         println!("alive");
///     }
/// });
/// assert!(heartbeat.start_teardown().await.is_clean());
/// # }
/// ```
#[must_use = "dropping a task leaves it running"]
pub struct Task {
    name: String,
    stop: StopToken,
    probe: Arc<TaskProbe>,
    /// Those of its runs, if it is periodic.
    failures: Option<Arc<Failures>>,
    while_running: WhileRunning,
    state: State,
}

enum State {
    Spawned(JoinHandle<Outcome>),
    /// It was never spawned, for that reason.
    Refused(&'static str),
    Joined,
}

impl Task {
    /// Calls `work`, and spawns its future on the current tokio runtime.
    ///
    /// Outside a runtime `work` is dropped without being called. That is logged as an error at
    /// once, and the task's entry is `Failed`.
    pub fn spawn<F>(name: impl Into<String>, work: impl FnOnce(StopToken) -> F) -> Self
    where
        F: Future<Output: StepValue> + Send + 'static,
    {
        let name = name.into();
        let Ok(runtime) = Handle::try_current() else {
            return Self::refused(name, NO_RUNTIME);
        };
        let stop = StopToken::new();
        // Boxed, since each wrapper around a large future would double its size.
        let (work, own_name) = (Box::pin(work(stop.clone())), name.clone());
        Self::start(&runtime, name, None, stop, async move {
            let end = catch_async(async { Stopped::read_as_done(work.await.into_outcome()) });
            read_and_log(own_name, end.await)
        })
    }

    /// Calls a clone of `work` after each `period`, and **once more at the stop**, so that the last
    /// flush is not lost.
    ///
    /// Runs never overlap: one that outlasts the period puts off the next. A stop during a run waits
    /// for it, and then makes the last. A run's error or panic is logged and does not end the task.
    /// It fails the entry only if it comes after the teardown has started.
    ///
    /// It waits for a `Server` that is a field beside it, unless that is ordered after it. Put it
    /// `after` any other work that writes what it flushes. The derive cannot see that it must be.
    ///
    /// A period of zero is refused in the same way as a call outside a runtime.
    ///
    /// ```
    /// use std::time::Duration;
    /// use teardown_core::BoundedTeardown;
    /// use teardown_core::worker::Task;
    /// # #[derive(Clone)] struct Metrics;
    /// # impl Metrics { async fn flush(&self) -> std::io::Result<()> { Ok(()) } }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() {
    /// # let metrics = Metrics;
    /// let flush = Task::every("flush", Duration::from_secs(10), async move || metrics.flush().await);
    /// assert!(flush.start_teardown().await.is_clean());
    /// # }
    /// ```
    pub fn every<F>(
        name: impl Into<String>,
        period: Duration,
        work: impl FnOnce() -> F + Clone + Send + 'static,
    ) -> Self
    where
        F: Future<Output: StepValue> + Send + 'static,
    {
        let name = name.into();
        let runtime = match Handle::try_current() {
            _ if period.is_zero() => return Self::refused(name, ZERO_PERIOD),
            Ok(runtime) => runtime,
            Err(_) => return Self::refused(name, NO_RUNTIME),
        };
        let (stop, failures) = (StopToken::new(), Arc::<Failures>::default());
        let runs = run_every(name.clone(), period, work, stop.clone(), failures.clone());
        Self::start(&runtime, name, Some(failures), stop, runs)
    }

    fn start(
        runtime: &Handle,
        name: String,
        failures: Option<Arc<Failures>>,
        stop: StopToken,
        work: impl Future<Output = Option<Cause>> + Send + 'static,
    ) -> Self {
        let (probe, running) = (Arc::<TaskProbe>::default(), Running::default());
        let while_running = running.watch();
        let (work, own_task) = (Arc::clone(&probe).run(Box::pin(work)), OwnTask::new());
        let handle = runtime.spawn(async move {
            let _own_task = own_task;
            running.finish(work.await)
        });
        Self {
            name,
            stop,
            probe,
            failures,
            while_running,
            state: State::Spawned(handle),
        }
    }

    fn refused(name: String, why: &'static str) -> Self {
        log_error(&name, why);
        Self {
            name,
            stop: StopToken::new(),
            probe: Arc::default(),
            failures: None,
            while_running: WhileRunning::default(),
            state: State::Refused(why),
        }
    }

    /// The token that the work was given, for other code that should end with it.
    #[must_use]
    pub fn stop_token(&self) -> StopToken {
        self.stop.clone()
    }

    /// Whether the work has returned, panicked or been cancelled with its runtime.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        !matches!(&self.state, State::Spawned(handle) if !handle.is_finished())
    }
}

async fn run_every<F: Future<Output: StepValue>>(
    name: String,
    period: Duration,
    work: impl FnOnce() -> F + Clone,
    stop: StopToken,
    failures: Arc<Failures>,
) -> Option<Cause> {
    let (mut work, mut last_began) = (work, tokio::time::Instant::now());
    loop {
        let wait = period.saturating_sub(last_began.elapsed());
        let is_last = stop.sleep_async(wait).await.is_err();
        if is_last {
            unowned::note_last_run(&name);
        }
        last_began = tokio::time::Instant::now();
        // Borrowed mutably, so that `work` need not be `Sync`.
        let work = &mut work;
        let end = catch_async(async move { work.clone()().await.into_outcome() }).await;
        failures.record(|| &name, 1, end);
        if is_last {
            return failures.cause("run");
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if self.is_finished() || self.stop.is_stopped() {
            return;
        }
        self.while_running.keep(|| {
            let task = Self {
                name: mem::take(&mut self.name),
                stop: self.stop.clone(),
                probe: Arc::clone(&self.probe),
                failures: self.failures.take(),
                while_running: self.while_running.clone(),
                state: mem::replace(&mut self.state, State::Joined),
            };
            let kind = match task.failures {
                Some(_) => Kind::Periodic,
                None => Kind::Single,
            };
            unowned::register(kind, task.name.clone(), task)
        });
    }
}

impl Work for Task {
    /// For a task that has run to its end, [`Running::finish`] does not ask.
    fn was_cut_short(&self) -> bool {
        true
    }

    fn plan(self: Box<Self>) -> Plan {
        (*self).into_plan()
    }
}

impl BoundedTeardown for Task {
    fn into_plan(self) -> Plan {
        let probe = Arc::clone(&self.probe);
        let steps = BoundedShutdown::new(self.name.clone());
        let (stop, failures) = (self.stop.clone(), self.failures.clone());
        failures.iter().for_each(|it| it.keep_errors());
        let holds = failures.is_some().then_some(Holds::Flush);
        let steps = steps.shutdown_with(Body::sync(move |context| {
            if let Some(failures) = failures {
                failures.count_from(context.teardown_started());
            }
            stop.stop_from(context);
        }));
        let joining = Joining {
            task: self,
            was_aborted: false,
        };
        join_or_abort(steps, joining, identity, move |_, context| {
            context.inspect_with(move || probe.stuck_at());
        })
        .into_plan()
        .holding(holds)
    }
}

/// It holds the whole `Task`, so that a plan which is dropped unrun drops the `Task` as usual.
struct Joining {
    task: Task,
    /// Only the release can abort the task, so any other cancellation is its runtime's doing.
    was_aborted: bool,
}

impl join::Tasks for Joining {
    type Output = Outcome;

    fn poll_join(&mut self, cx: &mut Context<'_>) -> Poll<Joined<Outcome>> {
        let failure = |why: &str| Some(Ok(Outcome::text(why.to_owned())));
        let result = match &mut self.task.state {
            State::Spawned(handle) => match std::task::ready!(handle.poll_join(cx)).result {
                Some(Err(error)) if error.is_cancelled() && !self.was_aborted => failure(CANCELLED),
                result => result,
            },
            State::Refused(why) => failure(why),
            State::Joined => None,
        };
        self.task.state = State::Joined;
        Poll::Ready(Joined {
            result,
            is_last: true,
        })
    }

    fn abort_all(&mut self) {
        if let State::Spawned(handle) = &self.task.state {
            self.was_aborted = !handle.is_finished();
            handle.abort();
        }
        self.task.stop.stop();
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("name", &self.name)
            .field("stopped", &self.stop.is_stopped())
            .field("finished", &self.is_finished())
            .finish()
    }
}
