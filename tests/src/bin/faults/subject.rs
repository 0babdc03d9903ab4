//! The child process: one library closes the clients of one fault.

use std::convert::Infallible;
use std::io;
use std::time::{Duration, Instant};

use teardown_core::lifecycle::{self, Lifecycle};
use teardown_core::{BoundedTeardown, Group, Options};
use teardown_tests::refusal::refuse_threads;
use tokio::runtime::Builder;
use tokio::task::JoinHandle;
use tokio_graceful_shutdown::{SubsystemBuilder, SubsystemHandle, Toplevel};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::client::Client;
use crate::fault::Fault;

pub const DEADLINE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    TeardownCore,
    TokioGracefulShutdown,
    TokioGraceful,
    TaskTracker,
}

impl Library {
    pub fn title(self) -> &'static str {
        match self {
            Self::TeardownCore => "**teardown-core**",
            Self::TokioGracefulShutdown => "tokio-graceful-shutdown",
            Self::TokioGraceful => "tokio-graceful",
            Self::TaskTracker => "`TaskTracker`",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// A task closes its client, and the runtime is dropped as by `#[tokio::main]`.
    Plain,
    /// Whatever may block goes to `spawn_blocking`, and the runtime is not waited for.
    Hardened,
}

#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub library: Library,
    pub style: Style,
}

impl Subject {
    pub const ALL: [Self; 7] = [
        Self::new(Library::TeardownCore, Style::Plain),
        Self::new(Library::TokioGracefulShutdown, Style::Plain),
        Self::new(Library::TokioGracefulShutdown, Style::Hardened),
        Self::new(Library::TokioGraceful, Style::Plain),
        Self::new(Library::TokioGraceful, Style::Hardened),
        Self::new(Library::TaskTracker, Style::Plain),
        Self::new(Library::TaskTracker, Style::Hardened),
    ];

    pub const fn new(library: Library, style: Style) -> Self {
        Self { library, style }
    }

    pub fn run(self, fault: Fault) -> io::Result<()> {
        tracing_subscriber::fmt()
            .with_max_level(tracing::Level::WARN)
            .with_writer(io::stderr)
            .init();
        let refuses_threads = fault == Fault::RefusedThreads;
        let lifecycle = (refuses_threads && self.library == Library::TeardownCore)
            .then(|| lifecycle(DEADLINE).install())
            .transpose()?;
        let _refusal = refuses_threads.then(refuse_threads);
        let runtime = if fault.has_one_thread() {
            Builder::new_current_thread().enable_all().build()?
        } else {
            let mut builder = Builder::new_multi_thread();
            builder.worker_threads(2).enable_all().build()?
        };

        let (began, result) = runtime.block_on(async {
            match self.library {
                Library::TeardownCore => with_teardown_core(fault, lifecycle).await,
                Library::TokioGracefulShutdown => with_subsystems(fault, self.style).await,
                Library::TokioGraceful => with_guards(fault, self.style).await,
                Library::TaskTracker => with_tracker(fault, self.style).await,
            }
        });
        println!("returned {}", began.elapsed().as_millis());
        println!("result {}", result.escape_debug());
        // tokio-graceful-shutdown logs the names from its tasks, after it has returned.
        runtime.block_on(async { tokio::time::sleep(Duration::from_millis(500)).await });

        if self.style == Style::Hardened {
            runtime.shutdown_background();
        }
        Ok(())
    }
}

/// When the shutdown was asked for, and the library's result.
type Outcome = (Instant, String);

#[derive(BoundedTeardown)]
pub struct Member {
    #[teardown(shutdown = { client.drain().await; client.close().await })]
    pub client: Client,
}

/// The termination log is in the child's own folder.
pub fn lifecycle(timeout: Duration) -> lifecycle::Builder {
    let builder = Lifecycle::builder().options(Options::new().timeout(timeout));
    builder.termination_log("termination-log")
}

async fn with_teardown_core(fault: Fault, lifecycle: Option<Lifecycle>) -> Outcome {
    let mut group = Group::new();
    let mut previous = None;
    for client in fault.clients() {
        let key = group.add_after(client.name.clone(), Member { client }, previous);
        previous = fault.is_chain().then_some(key);
    }
    let began = begin().await;
    let report = if let Some(lifecycle) = lifecycle {
        lifecycle.request("the test begins");
        lifecycle.run_async(group).await.report().clone()
    } else {
        let options = Options::new().timeout(DEADLINE);
        group.start_teardown_with(options).await
    };
    (began, format!("{:?}", report.into_result()))
}

async fn with_subsystems(fault: Fault, style: Style) -> Outcome {
    let root = async move |root: &mut SubsystemHandle| {
        let mut previous = None;
        for client in fault.clients() {
            let (name, turn) = (client.name.clone(), previous.take());
            let subsystem = async move |handle: &mut SubsystemHandle| {
                handle.on_shutdown_requested().await;
                close(client, turn, style).await;
                Ok::<_, Infallible>(())
            };
            let started = root.start(SubsystemBuilder::new(name, subsystem));
            previous = fault.is_chain().then(|| started.finished());
        }
    };
    let token = CancellationToken::new();
    let toplevel = Toplevel::new_with_shutdown_token(root, token.clone());
    let began = begin().await;
    token.cancel();
    let result = toplevel.handle_shutdown_requests(DEADLINE).await;
    (began, format!("{result:?}"))
}

async fn with_guards(fault: Fault, style: Style) -> Outcome {
    let token = CancellationToken::new();
    let shutdown = tokio_graceful::Shutdown::new(token.clone().cancelled_owned());
    spawn_each(fault, |client, turn| {
        shutdown.spawn_task_fn(async move |guard| {
            guard.cancelled().await;
            close(client, turn, style).await;
        })
    });
    let began = begin().await;
    token.cancel();
    let result = shutdown.shutdown_with_limit(DEADLINE).await;
    (began, format!("{result:?}"))
}

async fn with_tracker(fault: Fault, style: Style) -> Outcome {
    let (token, tracker) = (CancellationToken::new(), TaskTracker::new());
    spawn_each(fault, |client, turn| {
        let token = token.clone();
        tracker.spawn(async move {
            token.cancelled().await;
            close(client, turn, style).await;
        })
    });
    tracker.close();
    let began = begin().await;
    token.cancel();
    let result = tokio::time::timeout(DEADLINE, tracker.wait()).await;
    (began, format!("{result:?}"))
}

/// For the libraries with no order of their own: in a chain, a task gets the one before it.
fn spawn_each(fault: Fault, spawn: impl Fn(Client, Option<JoinHandle<()>>) -> JoinHandle<()>) {
    let mut previous = None;
    for client in fault.clients() {
        let task = spawn(client, previous.take());
        previous = fault.is_chain().then_some(task);
    }
}

pub async fn close(client: Client, turn: Option<impl Future>, style: Style) {
    if let Some(turn) = turn {
        turn.await;
    }
    client.drain().await;
    if style == Style::Hardened && client.behaviour.holds_its_thread() {
        tokio::task::spawn_blocking(move || futures_lite::future::block_on(client.close()))
            .await
            .expect("the blocking task ends normally");
    } else {
        client.close().await;
    }
}

/// Lets the tasks settle, as in a service that has been running, and starts the clock.
async fn begin() -> Instant {
    tokio::time::sleep(Duration::from_millis(100)).await;
    println!("began");
    Instant::now()
}
