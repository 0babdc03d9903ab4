//! From the signal to the exit: a process that never needs SIGKILL.
//!
//! With tokio, `fn main() { Lifecycle::main(Service::start) }` is all that it takes, and
//! [the manual](crate::manual::operations) has the details. A program without tokio installs a
//! [`Lifecycle`] and runs it:
//!
//! ```no_run
//! use std::time::Duration;
//! use teardown_core::BoundedTeardown;
//! use teardown_core::lifecycle::Lifecycle;
//! use teardown_core::worker::Worker;
//!
//! #[derive(BoundedTeardown)]
//! #[teardown(timeout = "20s")]
//! struct Service {
//!     #[teardown]
//!     poller: Worker,
//! }
//!
//! fn main() -> std::io::Result<()> {
//!     let lifecycle = Lifecycle::install()?;
//!     let critical = lifecycle.critical("poller");
//!     let poller = Worker::spawn("poller", move |stop| {
//!         let _critical = critical;
//!         while stop.sleep(Duration::from_secs(1)).is_ok() {}
//!     })?;
//!     lifecycle.run(Service { poller }).exit() // in async code, `run_async(..).await.exit()`
//! }
//! ```
//!
//! # The guarantee
//!
//! Once shutdown is requested of an [installed](Lifecycle::install) [`Lifecycle`], the process is
//! gone within the timeout, the release grace and one second, whatever hangs.
//!
//! That may be start-up, a step, tokio's blocking pool, an exit handler or a full stderr. A watchdog that
//! runs no client code ends it then with code 1, after another thread has tried to write a line
//! that says where it was. Time for which the process is frozen is not counted against the grace.
//!
//! The timeout counts from the request, as the supervisor's does. It is `TEARDOWN_TIMEOUT` from the
//! environment, else that of the [builder's options](Builder::options), else the value's once `run`
//! has it, else what fits the supervisor that the environment shows, else 25 s.
//!
//! Within that bound the process waits for every teardown that is under way, stops the background
//! work that nothing owns, and lets tokio's file writes finish.
//!
//! The watchdog is never disarmed, so a program that goes on after `run` uses [`Lifecycle::new`].

#[cfg(feature = "tokio")]
mod blocking_pool;
mod builder;
mod critical;
mod deadline;
mod ended;
mod environment;
mod exit;
mod failures;
mod handle;
mod handover;
mod installed;
mod live_line;
mod others;
mod reason;
mod run;
mod shutdown;
mod side_thread;
mod signals;
#[cfg(feature = "tokio")]
mod start_up;
mod stderr;
mod systemd;
mod termination_log;
mod text;
mod tokio_context;
mod watchdog;

pub use crate::signal::Signal;
pub use builder::Builder;
pub use critical::Critical;
pub use ended::Ended;
pub use handle::Lifecycle;
pub use reason::Reason;
