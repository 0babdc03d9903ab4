//! Child processes that need time to end on EOF, or that have children of their own.
//!
//! A bare `Child` has a teardown too. See [`Subprocess`] for what it adds.

mod child;
mod steps;
mod target;

use std::ops::{Deref, DerefMut};
use std::process::Child;
use std::time::Duration;

use self::child::ChildProcess;
use self::steps::{EofGrace, Steps};
use self::target::Target;
use crate::api::BoundedTeardown;
use crate::engine::plan::Plan;
use crate::foundation::platform::ProcessGroup;
use crate::foundation::sync::Mutex;

/// A child process with a more patient teardown than a bare `Child` has.
///
/// It wraps std's `Child`, or with the feature `tokio-process` tokio's, and derefs to it. Dropping
/// it drops the child and sends no signal.
///
/// # Teardown
///
/// 1. If the child's stdin is still in it, that is closed, and the child gets a third of its time
///    to end on EOF. [`eof_grace`](Self::eof_grace) sets another length.
/// 2. On Unix it is sent SIGTERM, and SIGCONT in case it is suspended.
/// 3. When its time is up, the release kills and reaps it.
///
/// Exiting with success is clean. So is an end by SIGINT or SIGTERM, or with 130 or 143, whoever
/// sent the signal: Ctrl-C and systemd signal all of a service's processes at once. Any other end
/// is `Failed`.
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
/// let mut sort = Subprocess::new(Command::new("sort").stdin(Stdio::piped()).spawn()?);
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
    wants_group: bool,
    group: Option<ProcessGroup>,
}

impl<C: ChildProcess> Subprocess<C> {
    /// Wraps std's or tokio's `Child`.
    pub fn new(child: C) -> Self {
        Self {
            id: child.process_id(),
            child,
            eof_grace: EofGrace::Third,
            wants_group: false,
            group: None,
        }
    }

    /// How long the child gets to end on EOF before SIGTERM. With zero it gets both at once.
    ///
    /// This also holds if its stdin was taken, and is closed by another field. The last quarter of
    /// the child's time is kept for SIGTERM. If that cuts the grace short and the signal ends the
    /// child, it has not finished its input, and the entry is `Incomplete`.
    pub fn eof_grace(mut self, grace: Duration) -> Self {
        self.eof_grace = EofGrace::Given(grace);
        self
    }

    /// Sends every signal to the process group that the child leads, and waits until it is empty.
    ///
    /// Use it for a shell or a launcher, whose own children would otherwise live on. Spawn the
    /// child with `process_group(0)`. If it leads no group, only the child is signalled and the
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
    fn into_plan(mut self) -> Plan {
        // Again, since a child that calls `setsid` itself gets its group some time after its spawn.
        self.find_group();
        let steps = Steps {
            target: Mutex::new(Target::new(self.child, self.group)),
            eof_grace: self.eof_grace,
            expects_signals: true,
            wants_group: self.wants_group,
        };
        steps.into_plan("Subprocess")
    }
}

fn plan_of_bare_child(child: impl ChildProcess) -> Plan {
    let steps = Steps {
        target: Mutex::new(Target::new(child, None)),
        eof_grace: EofGrace::Brief,
        expects_signals: false,
        wants_group: false,
    };
    steps.into_plan("Child")
}

/// Closes the child's stdin, sends it SIGTERM on Unix, and waits. The release kills and reaps it.
///
/// A child whose stdin was held gets a twentieth of its time, at most 250 ms, to end on EOF before
/// the signal. One that needs longer needs a [`Subprocess`].
///
/// Exiting with success, or ending on that SIGTERM, is clean. So is an end by SIGINT or SIGTERM
/// under a `Lifecycle` that a signal stopped. Any other end is `Failed`.
impl BoundedTeardown for Child {
    fn into_plan(self) -> Plan {
        plan_of_bare_child(self)
    }
}

/// The same as for std's `Child`. It does not need the runtime that spawned the child.
#[cfg(feature = "tokio-process")]
impl BoundedTeardown for tokio::process::Child {
    fn into_plan(self) -> Plan {
        plan_of_bare_child(self)
    }
}
