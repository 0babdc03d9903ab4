//! `Lifecycle::main`: a whole `main`, in which every way out closes what was opened.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{io, process, thread};

use tokio::runtime::{Handle, Runtime};

use super::blocking_pool::BlockingPool;
use super::builder::Builder;
use super::ended::Ended;
use super::handle::Lifecycle;
use super::installed::Installed;
use super::run::Call;
use super::side_thread::SideThread;
use super::stderr;
use crate::api::BoundedTeardown;
use crate::api::guard::rollback::Rollback;
use crate::engine::tokio::own_tasks::own_task_count;
use crate::foundation::escape::Escaped;
use crate::foundation::time::{Nanos, SECOND, deadline_after};
use crate::foundation::unwind::catch;
use crate::worker::unowned::OwnTask;

/// How long `start` may go on after a request, unless that is more than half of the timeout.
const START_PATIENCE: Nanos = SECOND;
/// A task that has just ended is counted for a moment longer.
const COUNT_PAUSE: Duration = Duration::from_micros(250);
const COUNT_TRIES: usize = 20;

impl Lifecycle {
    /// A whole `main`: installs a `Lifecycle`, runs `start` on a multi-thread tokio runtime, waits for
    /// the request, tears the value down, and exits as [`Ended::exit`] does.
    ///
    /// ```no_run
    /// use teardown_core::BoundedTeardown;
    /// use teardown_core::lifecycle::Lifecycle;
    /// use teardown_core::worker::Task;
    ///
    /// #[derive(BoundedTeardown)]
    /// struct Service {
    ///     #[teardown]
    ///     consumer: Task,
    /// }
    ///
    /// impl Service {
    ///     async fn start(_: Lifecycle) -> std::io::Result<Self> {
    ///         let consumer = Task::spawn("consumer", |stop| async move { stop.stopped().await });
    ///         Ok(Self { consumer })
    ///     }
    /// }
    ///
    /// fn main() {
    ///     Lifecycle::main(Service::start)
    /// }
    /// ```
    ///
    /// If `start` fails or panics, its error is printed. What it held in [`Guard`](crate::Guard)s then
    /// closes as one teardown, the newest first, and the exit code is 1. If a request comes first,
    /// `start` has one more second, and is then dropped and rolled back in the same way, which is no
    /// failure. So that they can close together, a guard that `start` drops closes only when `start`
    /// next waits or ends.
    ///
    /// The runtime is shut down last. That drops the tasks which no field owns, and one line says
    /// how many there were. On Linux, a task that blocks its thread, as in `spawn_blocking`, is waited
    /// for within the bound, and makes the exit code 1 if it outlasts that.
    pub fn main<T, E>(start: impl AsyncFnOnce(Self) -> Result<T, E>) -> !
    where
        T: BoundedTeardown + Send + 'static,
        E: Display,
    {
        Self::builder().main(start)
    }
}

impl Builder {
    /// Like [`Lifecycle::main`], with these settings.
    pub fn main<T, E>(self, start: impl AsyncFnOnce(Lifecycle) -> Result<T, E>) -> !
    where
        T: BoundedTeardown + Send + 'static,
        E: Display,
    {
        if Handle::try_current().is_ok() {
            refuse(&"`Lifecycle::main` builds its own runtime; remove `#[tokio::main]`");
        }
        let lifecycle = or_refuse(self.install_for(None));
        let runtime = Runtime::new().map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot build a tokio runtime: {error}"),
            )
        });
        run_main(&lifecycle, or_refuse(runtime), start)
    }

    /// Like [`main`](Self::main), on your own runtime, of either flavour.
    pub fn main_on<T, E>(
        self,
        runtime: Runtime,
        start: impl AsyncFnOnce(Lifecycle) -> Result<T, E>,
    ) -> !
    where
        T: BoundedTeardown + Send + 'static,
        E: Display,
    {
        run_main(&or_refuse(self.install_for(None)), runtime, start)
    }
}

fn or_refuse<T>(result: io::Result<T>) -> T {
    result.unwrap_or_else(|error| refuse(&error))
}

/// For an error that comes before anything was opened.
fn refuse(error: &dyn Display) -> ! {
    stderr::write(&format!("Error: {error}\n"));
    process::exit(1)
}

fn run_main<T, E>(
    lifecycle: &Lifecycle,
    runtime: Runtime,
    start: impl AsyncFnOnce(Lifecycle) -> Result<T, E>,
) -> !
where
    T: BoundedTeardown + Send + 'static,
    E: Display,
{
    let dropping = or_refuse(SideThread::spawn("teardown-exit"));
    let call = Call::enter_before_ready(lifecycle, true);
    let ended = runtime.block_on(async {
        let (outcome, mut rollback) = start_up(lifecycle, start).await;
        let handover = match outcome {
            Outcome::Started(value) => {
                rollback.close_in_background();
                call.announce_ready();
                call.hand_over(value)
            }
            Outcome::Stopped => {
                // It counts as ready if it asked to stop, as a job does that has ended.
                call.announce_ready();
                call.hand_over(rollback)
            }
            Outcome::Failed(error) => {
                fail(lifecycle, "start-up failed", &error);
                // An error may well have several lines.
                let lines: Vec<_> = error.lines().map(|it| Escaped(it).to_string()).collect();
                let text = format!("Error: {}\n", lines.join("\n"));
                lifecycle.installed().inspect(|it| it.print(text));
                call.hand_over(rollback)
            }
            // The panic hook has printed it.
            Outcome::Panicked(message) => {
                fail(lifecycle, "start-up panicked", &message);
                call.hand_over(rollback)
            }
        };
        call.close_async(&handover).await
    });
    ended.exit_after(|ended, installed| shut_down(runtime, &dropping, ended, installed))
}

/// It is a failure even if another request came first.
fn fail(lifecycle: &Lifecycle, what: &str, error: &str) {
    lifecycle.request_failure(what);
    let text = format!("{what}: {}", Escaped(error));
    lifecycle.shutdown.state().failures.add_printed(text);
}

enum Outcome<T> {
    Started(T),
    /// A request came, and `start` did not finish in time.
    Stopped,
    Failed(String),
    Panicked(String),
}

/// Runs `start`, and gives the guards that it dropped at its end.
async fn start_up<T, E: Display>(
    lifecycle: &Lifecycle,
    start: impl AsyncFnOnce(Lifecycle) -> Result<T, E>,
) -> (Outcome<T>, Rollback) {
    let mut future = Box::pin(async {
        let result = start(lifecycle.clone()).await;
        result.map_or_else(|it| Outcome::Failed(format!("{it:#}")), Outcome::Started)
    });
    let mut rollback = Rollback::default();
    let mut poll_start = |cx: &mut Context<'_>| {
        loop {
            // What follows a guard's drop may count on its having closed.
            std::task::ready!(rollback.poll_closed(cx));
            match rollback.collect(|| catch(|| future.as_mut().poll(cx))) {
                Err(panic) => return Poll::Ready(Outcome::Panicked(panic.into_message())),
                Ok(Poll::Pending) if rollback.close_in_background() => {}
                Ok(poll) => return poll,
            }
        }
    };
    let mut limit = pin!(end_of_patience(lifecycle));
    let outcome = poll_fn(|cx| match poll_start(cx) {
        Poll::Pending => limit.as_mut().poll(cx).map(|()| Outcome::Stopped),
        ready => ready,
    })
    .await;
    match (rollback.collect(|| catch(|| drop(future))), outcome) {
        (Err(panic), Outcome::Stopped) => (Outcome::Panicked(panic.into_message()), rollback),
        (_, outcome) => (outcome, rollback),
    }
}

/// The watchdog's ticks wake it, since the runtime may have no timers.
async fn end_of_patience(lifecycle: &Lifecycle) {
    let shutdown = &lifecycle.shutdown;
    let has_ended = || {
        let (now, state) = (shutdown.request()?.elapsed(), shutdown.state());
        let patience = START_PATIENCE.min(state.deadline.budget().timeout / 2);
        (now >= patience || state.deadline.is_interrupted()).then_some(())
    };
    shutdown.changed.wait_async(has_ended).await;
}

/// Drops the tasks that are left, as the end of `#[tokio::main]` does, but within the bound.
fn shut_down(runtime: Runtime, dropping: &SideThread, ended: &Ended, installed: &Installed) {
    let count = count_foreign_tasks(runtime.handle());
    if count > 0 {
        let tasks = if count == 1 { "task" } else { "tasks" };
        stderr::write(&format!(
            "cancelling {count} tokio {tasks} that no field owns; spawn work that must finish \
             into a `worker::Tasks`\n"
        ));
    }

    let pool = BlockingPool::wait_for_queue(&installed.shutdown, &ended.tokio);
    // The drop returns once every thread of the runtime has ended.
    dropping.run(move || drop(runtime));
    dropping.wait_until_idle(deadline_after(pool.patience()));
    // Else the drop may be waiting for a step that was given up.
    if !ended.may_have_steps_running() {
        pool.wait_for_tasks(dropping);
    }
    // A task may have held a `Guard`.
    installed.wait_for_others(&ended.tokio);
    if !dropping.is_idle() {
        pool.wait_for_writes();
    }
}

fn count_foreign_tasks(runtime: &Handle) -> usize {
    let ours = || OwnTask::count() + own_task_count();
    let count = || (runtime.metrics().num_alive_tasks()).saturating_sub(ours());
    for _ in 0..COUNT_TRIES {
        if count() == 0 {
            return 0;
        }
        thread::sleep(COUNT_PAUSE);
    }
    count()
}
