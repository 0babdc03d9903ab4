//! A set of tokio tasks to spawn into from anywhere.

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, Weak};

use tokio::runtime::Handle;

use super::drain::{self, Drain};
use super::failures::Count;
use super::live_tasks::LiveTasks;
use super::stop::StopToken;
use super::task_set::TaskSet;
use super::unowned::{self, Kind, Work};
use crate::api::BoundedTeardown;
use crate::derive_support::role::{HasRole, SharedWork};
use crate::derive_support::shared_handle::SharedHandle;
use crate::engine::context::StepContext;
use crate::engine::plan::Plan;
use crate::foundation::escape::Escaped;
use crate::step::value::StepValue;

/// A set of tokio tasks that a teardown waits for. Clones are the same set, so hand one to whatever
/// would otherwise call `tokio::spawn`.
///
/// A task's error or panic is logged when it happens, and a finished task costs no memory.
///
/// # Teardown
///
/// Signals the [`StopToken`] and waits for every task, also those that are spawned meanwhile. Once
/// none is left, [`spawn`](Self::spawn) is refused. When its time is up, the release aborts the rest,
/// and the entry names them with the lines that spawned them.
///
/// So every task whose `spawn` returned `Ok` has run to its end, or is counted in an entry that is
/// not clean. An error or a panic that comes after the teardown has started fails the entry too,
/// except that [`Stopped`](super::Stopped) is a clean end.
///
/// # Comparison to `JoinSet` and `TaskTracker`
///
/// A `JoinSet` has one owner, and keeps each result until it is joined. A `TaskTracker` can be
/// shared, but it sees no errors, cannot abort, and takes tasks after it was waited for.
///
/// # Examples
///
/// ```
/// use teardown_core::BoundedTeardown;
/// use teardown_core::worker::Tasks;
/// # async fn write_audit_record() -> std::io::Result<()> { Ok(()) }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), teardown_core::worker::Refused> {
/// let tasks = Tasks::new();
/// tasks.spawn("audit", |_stop| write_audit_record())?;
///
/// assert!(tasks.clone().start_teardown().await.is_clean());
/// assert!(tasks.spawn("audit", |_stop| write_audit_record()).is_err());
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Tasks {
    set: Arc<TaskSet>,
    stop: StopToken,
    runtime: Option<Handle>,
}

impl Tasks {
    /// An empty set, whose tasks run on the current tokio runtime, whichever thread spawns them.
    ///
    /// If there is none, each task runs on the runtime from which it is spawned.
    #[must_use]
    pub fn new() -> Self {
        let (set, stop) = (TaskSet::new(), StopToken::new());
        let unowned = UnownedTasks {
            live: Arc::clone(&set.live),
            set: Arc::downgrade(&set),
            stop: stop.clone(),
        };
        let register = || unowned::register(Kind::Pool, "Tasks".to_owned(), unowned);
        set.registration.get_or_init(register);
        let runtime = Handle::try_current().ok();
        Self { set, stop, runtime }
    }

    /// Calls `work`, and spawns its future. The name is for the log and the report.
    ///
    /// # Errors
    ///
    /// If the set's teardown has ended, or there is no runtime. `work` is then not called.
    #[track_caller]
    pub fn spawn<F>(
        &self,
        name: impl Into<String>,
        work: impl FnOnce(StopToken) -> F,
    ) -> Result<(), Refused>
    where
        F: Future<Output: StepValue> + Send + 'static,
    {
        let current;
        let runtime = match &self.runtime {
            Some(runtime) => runtime,
            None => match Handle::try_current() {
                Ok(runtime) => {
                    current = runtime;
                    &current
                }
                Err(_) => return Err(Refused(Why::NoRuntime(name.into()))),
            },
        };
        let work = || work(self.stop.clone());
        let task = self.set.admit(name.into(), Location::caller(), work);
        runtime.spawn(task.map_err(|name| Refused(Why::Ended(name)))?);
        Ok(())
    }
}

impl Default for Tasks {
    fn default() -> Self {
        Self::new()
    }
}

impl BoundedTeardown for Tasks {
    fn into_plan(self) -> Plan {
        drain::plan("Tasks", self)
    }
}

impl SharedHandle for Tasks {}

impl HasRole for Tasks {
    type Role = SharedWork;
}

impl Drain for Tasks {
    const NOUN: &str = "task";

    fn set(&self) -> &TaskSet {
        &self.set
    }

    fn ask_to_finish(&self, context: &StepContext) {
        self.stop.stop_from(context);
    }

    fn describe(&self) -> Option<String> {
        self.set.live.describe()
    }

    fn abort(&self) -> Option<String> {
        let aborted = self.set.live.abort();
        // Only now, or a task that ends on the signal would be neither finished in time nor counted.
        self.stop.stop();
        aborted.map(|tasks| format!("aborted {tasks}"))
    }

    fn loss(&self) -> Option<String> {
        let live = &self.set.live;
        let lost = Count(live.cut_short(), "task");
        (lost.0 > 0).then(|| match live.is_aborted() {
            true => format!("{lost} did not finish, because a clone of the set was given up"),
            false => format!(
                "{lost} did not finish, because the tokio runtime was dropped; tear the set down \
                 while its runtime is alive"
            ),
        })
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks")
            .field("running", &self.set.live.len())
            .field("stopped", &self.stop.is_stopped())
            .finish()
    }
}

struct UnownedTasks {
    live: Arc<LiveTasks>,
    set: Weak<TaskSet>,
    stop: StopToken,
}

impl Work for UnownedTasks {
    fn is_idle(&self) -> bool {
        self.live.len() == 0 && !self.was_cut_short()
    }

    fn has_accepted_work(&self) -> bool {
        self.live.len() > 0
    }

    fn was_cut_short(&self) -> bool {
        self.live.cut_short() > 0
    }

    fn plan(self: Box<Self>) -> Plan {
        let (stop, runtime) = (self.stop, None);
        let tasks = self.set.upgrade().map(|set| Tasks { set, stop, runtime });
        tasks.into_plan()
    }
}

/// [`Tasks::spawn`] did not run the task.
///
/// Unlike [`Stopped`](super::Stopped), it is a failure when a task passes it up, since work was lost.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Refused(Why);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Why {
    #[error(
        "the task `{}` was refused, because its `Tasks` has been torn down; order the `Tasks` \
         `after` whatever spawns into it",
        Escaped(.0)
    )]
    Ended(String),
    #[error(
        "the task `{}` was refused, because both `Tasks::new` and `spawn` were called outside a \
         tokio runtime; call either from async code, or while holding the guard of `Runtime::enter`",
        Escaped(.0)
    )]
    NoRuntime(String),
}
