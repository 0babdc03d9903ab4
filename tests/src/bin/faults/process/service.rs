//! The child process: a service that one library stops on a real signal.

use std::io;
use std::process::{self, ExitCode};
use std::time::Duration;

use teardown_core::Group;
use teardown_core::lifecycle::Signal;
use teardown_tests::latch::{OnDrop, hang};
use tokio::signal::unix::{SignalKind, signal};
use tokio_graceful_shutdown::{SubsystemBuilder, SubsystemHandle, Toplevel};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::fault::Fault;
use crate::subject::{Library, Member, Style, Subject, close, lifecycle};

thread_local! {
    /// glibc's `exit` runs the thread's destructors, as it does other exit handlers.
    static EXIT_HANDLER: OnDrop = OnDrop::new(hang);
}

pub fn run(fault: Fault, Subject { library, style }: Subject) -> io::Result<ExitCode> {
    if fault == Fault::StuckExitHandler {
        EXIT_HANDLER.with(|_| ());
    }
    if fault == Fault::StuckSubscriber {
        let writer = || {
            hang();
            io::sink()
        };
        tracing_subscriber::fmt().with_writer(writer).init();
    }
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(2).enable_all().build()?;
    if fault == Fault::BlockedTask {
        runtime.spawn(blocking(style));
    }

    let is_clean = runtime.block_on(async {
        match library {
            Library::TeardownCore => with_lifecycle(fault, style).await,
            Library::TokioGracefulShutdown => with_subsystems(fault, style).await,
            Library::TokioGraceful => with_guards(fault, style).await,
            Library::TaskTracker => with_tracker(fault, style).await,
        }
    })?;
    eprintln!("stopped");
    if style == Style::Hardened {
        runtime.shutdown_background();
    }
    Ok(u8::from(!is_clean).into())
}

async fn with_lifecycle(fault: Fault, style: Style) -> io::Result<bool> {
    let mut builder = lifecycle(fault.deadline());
    if style == Style::Hardened {
        builder = builder.signal(Signal::Hangup);
    }
    let lifecycle = builder.install()?;
    start_up(fault, Style::Plain).await;

    let mut group = Group::new();
    for client in fault.clients() {
        group.add(client.name.clone(), Member { client });
    }
    if fault.has_consumer() {
        tokio::spawn(consume(fault, lifecycle.critical("consumer")));
    }
    let ended = lifecycle.run_async(group).await;
    match style {
        Style::Plain => Ok(ended.exit_code() == 0),
        Style::Hardened => ended.exit(),
    }
}

async fn with_subsystems(fault: Fault, style: Style) -> io::Result<bool> {
    let token = cancelled_by_signals(style)?;
    let guard = consumer_guard(fault, style, &token);
    let root = async move |root: &mut SubsystemHandle| {
        start_up(fault, style).await;
        for client in fault.clients() {
            let name = client.name.clone();
            let subsystem = async move |handle: &mut SubsystemHandle| {
                handle.on_shutdown_requested().await;
                close(client, NO_TURN, style).await;
                io::Result::Ok(())
            };
            root.start(SubsystemBuilder::new(name, subsystem));
        }
        if fault.has_consumer() {
            let consumer = async move |_: &mut SubsystemHandle| consume(fault, guard).await;
            root.start(SubsystemBuilder::new("consumer", consumer));
        }
    };
    let toplevel = match style {
        Style::Plain => Toplevel::new(root).catch_signals(),
        Style::Hardened => Toplevel::new_with_shutdown_token(root, token),
    };
    let result = toplevel.handle_shutdown_requests(fault.deadline()).await;
    Ok(result.is_ok() && !fault.has_consumer())
}

async fn with_guards(fault: Fault, style: Style) -> io::Result<bool> {
    let token = cancelled_by_signals(style)?;
    let shutdown = match style {
        Style::Plain => tokio_graceful::Shutdown::default(),
        Style::Hardened => tokio_graceful::Shutdown::new(token.clone().cancelled_owned()),
    };
    if !starts_up(fault, style, &token).await {
        return Ok(false);
    }
    for client in fault.clients() {
        shutdown.spawn_task_fn(async move |guard| {
            guard.cancelled().await;
            close(client, NO_TURN, style).await;
        });
    }
    if fault.has_consumer() {
        shutdown.spawn_task(consume(fault, consumer_guard(fault, style, &token)));
    }
    let result = shutdown.shutdown_with_limit(fault.deadline()).await;
    Ok(result.is_ok() && !fault.has_consumer())
}

async fn with_tracker(fault: Fault, style: Style) -> io::Result<bool> {
    let (token, tracker) = (cancelled_by_signals(style)?, TaskTracker::new());
    if !starts_up(fault, style, &token).await {
        return Ok(false);
    }
    for client in fault.clients() {
        let token = token.clone();
        tracker.spawn(async move {
            token.cancelled().await;
            close(client, NO_TURN, style).await;
        });
    }
    if fault.has_consumer() {
        tracker.spawn(consume(fault, consumer_guard(fault, style, &token)));
    }
    tracker.close();
    token.cancelled().await;
    let result = tokio::time::timeout(fault.deadline(), tracker.wait()).await;
    Ok(result.is_ok() && !fault.has_consumer())
}

const NO_TURN: Option<std::future::Ready<()>> = None;

/// What a peer's user writes. The hardened form adds SIGHUP, and exits on a second signal.
fn cancelled_by_signals(style: Style) -> io::Result<CancellationToken> {
    let token = CancellationToken::new();
    let hangup = (style == Style::Hardened).then(SignalKind::hangup);
    for kind in [SignalKind::terminate()].into_iter().chain(hangup) {
        let (mut signals, token) = (signal(kind)?, token.clone());
        tokio::spawn(async move {
            signals.recv().await;
            token.cancel();
            if style == Style::Hardened {
                signals.recv().await;
                process::exit(1);
            }
        });
    }
    Ok(token)
}

/// The hardened form of a peer stops when its consumer does.
fn consumer_guard(fault: Fault, style: Style, token: &CancellationToken) -> impl Send + use<> {
    (fault.has_consumer() && style == Style::Hardened).then(|| token.clone().drop_guard())
}

async fn consume(fault: Fault, _guard: impl Send) -> io::Result<()> {
    tokio::time::sleep(Duration::from_millis(300)).await;
    match fault {
        Fault::ConsumerFails => Err(io::Error::other("the broker went away")),
        _ => Ok(()),
    }
}

/// False if the request came first.
async fn starts_up(fault: Fault, style: Style, token: &CancellationToken) -> bool {
    let started = token.run_until_cancelled(start_up(fault, style)).await;
    started.is_some()
}

async fn start_up(fault: Fault, style: Style) {
    // Lets the tasks that catch signals begin.
    tokio::time::sleep(Duration::from_millis(100)).await;
    println!("began");
    if fault == Fault::StuckStartUp {
        blocking(style).await;
    }
}

async fn blocking(style: Style) {
    match style {
        Style::Plain => hang(),
        Style::Hardened => drop(tokio::task::spawn_blocking(hang).await),
    }
}
