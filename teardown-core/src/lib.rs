//! Shut down everything a struct owns under one deadline, and learn which clients did not finish.
//!
//! Annotate each field with its steps, using [the derive](macro@BoundedTeardown):
//!
//! ```
//! use teardown_core::{BoundedTeardown, Status};
//! # struct Server;
//! # impl Server { fn stop(&self) {} async fn drained(&self) {} }
//! # struct Publisher;
//! # impl Publisher { fn flush(&self) { loop { std::thread::park() } } fn close_socket(&self) {} }
//!
//! #[derive(BoundedTeardown)]
//! #[teardown(timeout = "1s")]
//! struct Service {
//!     #[teardown(shutdown = http.stop(), await_termination = http.drained().await)]
//!     http: Server,
//!     /// Its flush never returns.
//!     #[teardown(after = http, shutdown = events.flush(), release = events.close_socket())]
//!     events: Publisher,
//! }
//!
//! let service = Service { http: Server, events: Publisher };
//! let report = service.start_teardown().close(); // in async code, `.await` in place of `.close()`
//! eprintln!("{report}");
//! assert_eq!(report.entry("events").unwrap().status(), Status::Abandoned);
//! ```
//!
//! # Guarantees
//!
//! 1. **Bounded.** [`Teardown::close`] returns by the start plus `timeout` plus `release_grace`,
//!    whatever any step, `Drop` or tracing subscriber does, on any tokio flavour or none. Only the
//!    OS's scheduling can add to that. It returns as soon as all work has ended.
//! 2. **All start, then all are awaited.** A field with steps waits only for those in its `after`,
//!    so any number of stuck fields cost one timeout.
//! 3. **One clock.** It starts in [`start_teardown`](BoundedTeardown::start_teardown) and nothing
//!    restarts it. The teardown gives up and releases on time even if nobody waits for it.
//! 4. **The caller runs no client code.** Steps, drops and log events run on the library's threads.
//!    The exceptions are `drop_first` fields, the settings' expressions, `into_plan`, reading the
//!    current span, and the [reaper's fallback](reaper::Slot::close_eventually).
//! 5. **A release runs exactly once:** after success, an error or a panic, or at the give-up on
//!    another thread than the stuck one.
//! 6. **Nothing is hidden.** Every error and panic is in the [`Report`], and stops no other field.
//!    What ends after its give-up is logged.
//! 7. **A stuck field does not starve those after it.** Part of the budget is kept back for them.
//! 8. **The process can exit.** The library's threads hold up neither `main`'s return nor a tokio
//!    runtime's drop. That drop does wait for tokio's own threads, as when a step is stuck in
//!    `tokio::fs` or stdin or a task of yours blocks. An installed `Lifecycle` lifts that limit.
//! 9. **Free until used.** Deriving adds no field, thread or allocation to the value.
//!
//! # Limits
//!
//! - Dropping a derived struct runs no steps. A [`Guard`] does.
//! - A thread cannot be killed, so a stuck step keeps its thread. At most 10,000 run steps and the
//!   rest queue; releases are exempt from that cap.
//! - While the OS refuses threads, clients wait and are reported as [`Status::NotStarted`].
//! - A value nested more than 256 levels deep is leaked, and reported as failed.
//! - With `panic = "abort"`, a step's panic ends the process.
//! - Deadlines use real time, not tokio's paused clock.
//!
//! # Where to look
//!
//! | for | see |
//! |---|---|
//! | the attributes | [the derive](macro@BoundedTeardown) |
//! | running one | [`Teardown`], [`Options`], [`Interrupter`] |
//! | the result | [`Report`], [`Entry`], [`TeardownError`] |
//! | no struct to annotate | [`BoundedShutdown`], [`Group`] |
//! | many owners, or early returns | [`SharedTeardown`], [`Guard`] |
//! | work that must stop first | [`worker`], [`timer`], [`gate`] |
//! | closing clients off the hot path | [`reaper`] |
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `tokio` (default) | the tokio context around steps and drops, and impls for tokio's types |
//! | `tokio-util` | impls for `CancellationToken`, `TaskTracker` and `AbortOnDropHandle` |
//! | `tokio-process` | the impl for tokio's `Child`, and `Subprocess` around one |
//! | `await-trace` | the chain of awaits that a stuck async step is pending in. It adds cooked-waker, which is MPL-2.0 |
//! | `lifecycle` | the `lifecycle` module: from the signal to the process's exit |
//! | `signal` | the `signal` module: SIGTERM and SIGINT alone, on Unix |
//! | `serde` | `Serialize` for [`Report`] |
//! | `testing` | the `testing` module: a fake client for testing your own wiring |
//!
//! Without `tokio`, async steps still run, and a [`Teardown`] can be awaited on any executor.

#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The layers. Each imports only from those before it; CONTRIBUTING.md has their order.
mod api;
#[cfg(test)]
mod checks;
mod derive_support;
mod engine;
mod foundation;
mod impls;
mod order;
mod pool;
mod report;
mod schedule;
mod step;

pub mod gate;
#[cfg(feature = "lifecycle")]
pub mod lifecycle;
pub mod process;
pub mod progress;
pub mod reaper;
#[cfg(feature = "signal")]
pub mod signal;
#[cfg(feature = "testing")]
pub mod testing;
pub mod timer;
pub mod worker;

pub use api::{
    ArcTeardown, BoundedShutdown, BoundedTeardown, Group, Guard, Interrupter, Key, SharedRef,
    SharedTeardown, Teardown,
};
pub use derive_support::missing_field::MissingField;
pub use engine::plan::{OnGiveUp, Options, Plan};
pub use order::Order;
pub use report::{
    Counter, Entry, EntryPath, ErrorKind, Fatal, Report, Status, Step, TeardownError,
};
pub use step::value::StepValue;
pub use teardown_derive::BoundedTeardown;

#[doc(hidden)]
pub mod __private {
    pub use crate::derive_support::*;
}
