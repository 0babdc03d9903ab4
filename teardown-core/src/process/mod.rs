//! Child processes that must finish their input, or that have children of their own.
//!
//! A bare `Child` has the same teardown as a [`Subprocess`], which adds a group of its own and
//! settings.

mod child;
mod command;
mod output;
mod steps;
mod target;

use std::io;
use std::ops::{Deref, DerefMut};
use std::process::Child;
use std::time::Duration;

use self::child::ChildProcess;
use self::command::ChildCommand;
use self::steps::{EofGrace, Steps};
use self::target::Target;
use crate::api::BoundedTeardown;
use crate::engine::plan::Plan;
use crate::foundation::platform::{ProcessGroup, StopSignal, reads_own_pipe};
use crate::foundation::sync::Mutex;

/// A child process, with the settings of its teardown.
///
/// It wraps std's `Child`, or with the feature `tokio-process` tokio's, and derefs to it. Dropping
/// it drops the child and sends no signal.
///
/// # Teardown
///
/// 1. The child's stdin is closed. A stdout or stderr that is still in it is read and discarded.
/// 2. A *filter*, which is a child whose stdin is piped, gets half of its time to end on EOF.
/// 3. On Unix it is sent SIGTERM, and SIGCONT in case it is suspended.
/// 4. When its time is up, the release kills and reaps it.
///
/// Exiting with success is clean. A filter that dies of a signal, or exits with 130 or 143, may not
/// have finished its input, and is `Incomplete`. Any other child may end by our SIGTERM, or by SIGINT
/// or SIGTERM under a `Lifecycle` that a signal stopped. Any other end is `Failed`.
///
/// # Examples
///
/// ```
/// # #[cfg(unix)] {
/// use std::io::Write;
/// use std::process::{Command, Stdio};
/// use teardown_core::BoundedTeardown;
/// use teardown_core::process::Subprocess;
///
/// let mut sort = Subprocess::spawn(Command::new("sort").stdin(Stdio::piped()))?;
/// sort.stdin.as_mut().unwrap().write_all(b"pear\napple\n")?;
/// assert!(sort.start_teardown().close().is_clean());
/// # }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping a subprocess does not stop it"]
pub struct Subprocess<C = Child> {
    child: C,
    /// Kept here, since tokio's `Child` forgets it once it is reaped.
    id: Option<u32>,
    eof_grace: EofGrace,
    stop_signal: StopSignal,
    wants_group: bool,
    group: Option<ProcessGroup>,
}

impl<C: ChildProcess> Subprocess<C> {
    /// Starts std's or tokio's `Command` in a process group of its own, which Ctrl-C does not reach.
    /// On Unix the teardown stops that whole group.
    ///
    /// The child cannot use the terminal from there, so give it a pipe or `Stdio::null()` as its
    /// stdin. One that tries is frozen, and its entry is `Failed`. It does not inherit
    /// `NOTIFY_SOCKET`, with which it could tell systemd that this service is stopping.
    ///
    /// These settings stay in `command`. On Windows they replace its creation flags.
    ///
    /// # Errors
    ///
    /// Those of `Command::spawn`, or if tokio's is spawned outside a runtime.
    pub fn spawn(command: &mut impl ChildCommand<Child = C>) -> io::Result<Self> {
        command::set_apart(command.settings());
        let mut subprocess = Self::new(command.start()?);
        subprocess.wants_group = cfg!(unix);
        subprocess.find_group();
        Ok(subprocess)
    }

    /// Wraps std's or tokio's `Child`, in whatever process group it was started.
    ///
    /// A child whose stdin is piped stays a filter when that is taken from it later. If it was taken
    /// before, only Linux can tell, and only while the child runs.
    pub fn new(mut child: C) -> Self {
        let id = child.process_id();
        // The number of a child that has been reaped may be another process's by now.
        let is_filter = child.holds_stdin()
            || (id.is_some_and(reads_own_pipe) && matches!(child.try_reap(), Ok(None)));
        Self {
            id,
            child,
            eof_grace: match is_filter {
                true => EofGrace::HalfOfItsTime,
                false => EofGrace::None,
            },
            stop_signal: StopSignal::default(),
            wants_group: false,
            group: None,
        }
    }

    /// Makes the child a filter that gets this long to end on EOF, but at most three quarters of its
    /// time. Zero says that it is no filter: it gets EOF and the signal at once, and may end by either.
    pub fn eof_grace(mut self, grace: Duration) -> Self {
        self.eof_grace = match grace {
            Duration::ZERO => EofGrace::None,
            _ => EofGrace::Given(grace),
        };
        self
    }

    /// The signal that asks the child to end, in place of SIGTERM. nginx, for one, drains on SIGQUIT.
    #[cfg(all(unix, feature = "signal"))]
    pub fn stop_signal(mut self, signal: crate::signal::Signal) -> Self {
        self.stop_signal = StopSignal {
            signal: signal.to_os(),
            name: signal.to_string().into(),
        };
        self
    }

    /// Sends every signal to the process group that the child leads, and waits until it is empty.
    ///
    /// [`spawn`](Self::spawn) does this already. It is for a child that you started yourself, with
    /// `process_group(0)`. If it leads no group, only the child is signalled and the
    /// entry is `Failed`. A descendant that has moved to another group is not reached.
    ///
    /// Tear it down soon after you have waited for the child yourself. Once its group is empty too,
    /// the OS may give the number to another group, which would then be signalled.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::os::unix::process::CommandExt;
    /// use std::process::Command;
    /// use teardown_core::BoundedTeardown;
    /// use teardown_core::process::Subprocess;
    ///
    /// let shell = Command::new("sh").args(["-c", "sleep 60 & wait"]).process_group(0).spawn()?;
    /// assert!(Subprocess::new(shell).whole_group().start_teardown().close().is_clean());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[cfg(unix)]
    pub fn whole_group(mut self) -> Self {
        self.wants_group = true;
        self.find_group();
        self
    }

    fn find_group(&mut self) {
        if self.wants_group && self.group.is_none() {
            self.group = self.id.and_then(ProcessGroup::led_by);
        }
    }

    fn plan_named(mut self, name: &'static str) -> Plan {
        // Again, since a child that calls `setsid` itself gets its group some time after its spawn.
        self.find_group();
        let steps = Steps {
            target: Mutex::new(Target::new(self.child, self.group, self.stop_signal)),
            eof_grace: self.eof_grace,
            wants_group: self.wants_group,
        };
        steps.into_plan(name)
    }
}

impl<C> Deref for Subprocess<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.child
    }
}

impl<C> DerefMut for Subprocess<C> {
    fn deref_mut(&mut self) -> &mut C {
        &mut self.child
    }
}

impl<C: ChildProcess> BoundedTeardown for Subprocess<C> {
    fn into_plan(self) -> Plan {
        self.plan_named("Subprocess")
    }
}

/// Closes the child's stdin, sends it SIGTERM on Unix, and waits, as a [`Subprocess`] does. The
/// release kills and reaps it.
impl BoundedTeardown for Child {
    fn into_plan(self) -> Plan {
        Subprocess::new(self).plan_named("Child")
    }
}

/// The same as for std's `Child`. It does not need the runtime that spawned the child.
#[cfg(feature = "tokio-process")]
impl BoundedTeardown for tokio::process::Child {
    fn into_plan(self) -> Plan {
        Subprocess::new(self).plan_named("Child")
    }
}
