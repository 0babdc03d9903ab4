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
//! A *client* is what a field holds: a pool, a publisher, a task. Its *steps* stop it, and the report
//! has an *entry* for it. A step that is still running when its time is up is *given up*.
//!
//! A service hands such a struct to `Lifecycle::main`, which takes the process from SIGTERM to its
//! exit. The [guide](manual::guide) builds one, and is the first page of the [`manual`].
//!
//! # Guarantees
//!
//! 1. **Bounded.** [`Teardown::close`] returns as soon as all work has ended, and at the latest after
//!    `timeout` plus `release_grace`, whatever any step, `Drop`, listener or tracing subscriber does.
//! 2. **All start, then all are awaited.** A field with steps waits only for the fields that it is
//!    ordered after and for its own `delay`, so any number of stuck fields cost one timeout.
//! 3. **One clock.** It starts in [`start_teardown`](BoundedTeardown::start_teardown) or at a
//!    `Lifecycle`'s request, and gives up and releases on time even if nobody waits.
//! 4. **The caller runs no client code.** Steps, drops and events run on the library's threads.
//! 5. **A release runs exactly once.** That is after success, an error or a panic, or at the give-up
//!    on another thread than the stuck one.
//! 6. **Nothing is hidden.** Every error and panic before a step's give-up is in the [`Report`], and
//!    stops no other field.
//! 7. **Stuck clients do not starve healthy ones.** Time is kept back for the fields behind a stuck
//!    one, fields and teardowns take turns at the threads, and some threads are kept for releases.
//! 8. **The process can exit.** The library's threads hold up neither `main`'s return nor, for more
//!    than 20 ms, a tokio runtime's drop.
//! 9. **Free until used.** Deriving adds no field, thread or allocation to the value.
//!
//! They hold on any tokio flavour or none, with these exceptions:
//!
//! | to | exception |
//! |---|---|
//! | 1 | The OS's scheduling, and the code that runs on the caller, can add to it. A process that was frozen across the deadline gets the grace from when it runs again. |
//! | 2 | A field may also wait up to a tenth of its time for the log to take earlier warnings. |
//! | 3 | With nobody waiting, the OS must give it one thread to keep the time. |
//! | 4 | The caller runs the drops of `drop_first` fields, the settings' expressions, `into_plan` (which shows a map's keys), the reading of the current span, the drop of a report that you took, and the [reaper's fallback](reaper::Slot::close_eventually). |
//! | 5 | A release whose `handle` failed, panicked or never returned has nothing to run on, and the entry says so. |
//! | 6 | What ends after its give-up is only logged. |
//! | 7 | The items of one collection share its turn, so one can queue behind 10,000 stuck others. |
//! | 8 | A runtime's drop does wait for tokio's own threads, as when a step is stuck in `tokio::fs` or a task of yours blocks. An installed `Lifecycle` ends the process even then. |
//!
//! # Limits
//!
//! - Dropping a derived struct runs no steps. A [`Guard`] does.
//! - A thread cannot be killed, so a stuck blocking step keeps its thread, and with it the spans that
//!   it is inside. There are at most 12,000 threads. Steps queue once 10,000 are busy, and releases
//!   at 11,000. The rest are for fields that have none yet.
//! - On Linux those numbers shrink, to no fewer than four threads, so as to leave a quarter of what is
//!   free under `ulimit -v`, `-d` and `-u`, a cgroup's `pids.max`, `kernel.threads-max` and
//!   `vm.max_map_count`. Under `ulimit -v`, each of glibc's malloc arenas counts 64 MiB, so a lower
//!   `MALLOC_ARENA_MAX` allows more threads.
//! - A thread's stack is `RUST_MIN_STACK` if that is set, and else 8 MiB, or 2 MiB on a 32-bit target
//!   or under a limit on the address space. A step or a `Drop` that needs more aborts the process.
//! - While the OS refuses threads, clients wait and are reported as [`Status::NotStarted`]. An
//!   installed `Lifecycle` keeps a few for that case.
//! - A value nested more than 256 levels deep is leaked, and reported as failed. `each` stops an
//!   iterator after two million items, and reports that.
//! - With `panic = "abort"`, a step's panic ends the process. So does a panic in a `Drop` during
//!   another panic, if the step itself owns the value, as a closure does with what it captures.
//! - tokio's cooperative budget does not apply to steps, so a loop over a channel that is always
//!   ready never yields. It is given up on time, and keeps its thread as a blocking step does.
//! - Deadlines use real time, unless a test asks for `Options::tokio_clock`.
//!
//! # Where to look
//!
//! | for | see |
//! |---|---|
//! | the attributes | [the derive](macro@BoundedTeardown) |
//! | running one | [`Teardown`], [`Options`], [`Interrupter`] |
//! | from the signal to the exit | the `lifecycle` module |
//! | the result | [`Report`], [`Entry`], [`TeardownError`] |
//! | what it is waiting for | [`progress`] |
//! | no struct to annotate | [`BoundedShutdown`], [`Group`] |
//! | an impl for your own client | [`BoundedShutdown`], [`StepClock`], [`SharedHandle`], [`CloseByReference`] |
//! | many owners, or early returns | [`ArcTeardown`], [`SharedTeardown`], [`Guard`] |
//! | serving HTTP or gRPC | the `http` module |
//! | work that must stop first | [`worker`], [`process`], [`timer`], [`gate`] |
//! | closing clients off the hot path | [`reaper`] |
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `tokio` (default) | the tokio context around steps and drops, and impls for tokio's types |
//! | `tokio-util` | impls for `CancellationToken`, `TaskTracker` and `AbortOnDropHandle` |
//! | `tokio-process` | the impl for tokio's `Child`, and `Subprocess` around one |
//! | `http` | the `http` module: a server for axum, tonic and other tower services, on hyper 1 |
//! | `await-trace` | the chain of awaits that a stuck async step is pending in. It adds backtrace, and cooked-waker, which is MPL-2.0 |
//! | `lifecycle` | the `lifecycle` module: from the signal to the process's exit |
//! | `signal` | the `signal` module: SIGTERM and SIGINT alone, on Unix |
//! | `serde` | `Serialize` for [`Report`] and [`Progress`](progress::Progress) |
//! | `testing` | the `testing` module: a fake client for testing your own wiring. With `tokio`, also `Options::tokio_clock` |
//! | `async-nats-0_51` to `-0_53`, `bb8-0_9`, `deadpool-0_13`, `flate2-1`, `hyper-util-0_1`, `lapin-4`, `object_store-0_14`, `rdkafka-0_38` to `-0_40`, `sqlx-0_8`, `sqlx-0_9` | [impls](BoundedTeardown#foreign-impls) for that line of the client crate, which may need a newer Rust |
//! | `opentelemetry_sdk-0_31` to `-0_33`, `sentry-0_49`, `tracing-appender-0_2` | types in [`clients`] that take the place of the crate's own |
//!
//! Without `tokio`, async steps still run, and a [`Teardown`] can be awaited on any executor.

#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The files in `clients` name the public API as another crate would.
extern crate self as teardown_core;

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

pub mod clients;
pub mod gate;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "lifecycle")]
pub mod lifecycle;
// The `tests` package and its neighbours compile the pages' code, with the crates that it needs.
#[cfg(all(doc, not(doctest)))]
pub mod manual;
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
    SharedTeardown, StepClock, Teardown,
};
pub use derive_support::arc_field::ArcField;
pub use derive_support::by_reference::CloseByReference;
pub use derive_support::missing_field::MissingField;
#[doc(inline)]
pub use derive_support::role;
pub use derive_support::shared_handle::SharedHandle;
pub use engine::plan::{OnGiveUp, Options, Plan};
pub use impls::writers::FinishWrite;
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
