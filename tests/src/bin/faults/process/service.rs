//! The child process: a service that one library stops on a real signal.

use std::io;
use std::process::{self, ExitCode};
use std::time::Duration;

use teardown_core::lifecycle::{Lifecycle, Signal};
use teardown_core::{Group, Guard};
use teardown_tests::latch::{OnDrop, hang};
use tokio::signal::unix::{SignalKind, signal};
use tokio_graceful_shutdown::{SubsystemBuilder, SubsystemHandle, Toplevel};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::fault::Fault;
use crate::client::has_blocked;
use crate::subject::{Library, Member, Style, Subject, close, lifecycle};

thread_local! {
    /// glibc's `exit` runs the thread's destructors, as it does other exit handlers.
    static EXIT_HANDLER: OnDrop = OnDrop::new(hang);
    /// Stands in for OpenSSL's, which crashes the threads that are still inside the library.
    static FREEING_EXIT_HANDLER: OnDrop = OnDrop::new(|| {
        if has_blocked() {
            _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        }
    });
}

pub fn run(fault: Fault, Subject { library, style }: Subject) -> io::Result<ExitCode> {
    if fault == Fault::StuckExitHandler {
        EXIT_HANDLER.with(|_| ());
    }
    if fault == Fault::HandlerFreesWhatIsUsed {
        FREEING_EXIT_HANDLER.with(|_| ());
    }
    if fault == Fault::StuckSubscriber {
        let writer = || {
            hang();
            io::sink()
        };
        tracing_subscriber::fmt().with_writer(writer).init();
    }
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    if fault == Fault::UnflushedWrite {
        // A worker that shuts down turns to the pool's queue, and would race the exit for the write.
        builder = tokio::runtime::Builder::new_current_thread();
        builder.max_blocking_threads(1);
    }
    let runtime = builder.worker_threads(2).enable_all().build()?;
    if fault == Fault::BlockedTask {
        runtime.spawn(blocking(style));
    }

    let mut ours = lifecycle(fault.deadline());
    if style == Style::Hardened {
        ours = ours.signal(Signal::Hangup);
    }
    if library == Library::TeardownCore && fault != Fault::LosesSelect {
        ours.main_on(runtime, async |lifecycle| start(fault, &lifecycle).await);
    }

    let service = async {
        match library {
            Library::TeardownCore => {
                let lifecycle = ours.install()?;
                let clients = start(fault, &lifecycle).await?;
                Ok(lifecycle.run_async(clients).await.exit_code() == 0)
            }
            Library::TokioGracefulShutdown => with_subsystems(fault, style).await,
            Library::TokioGraceful => with_guards(fault, style).await,
            Library::TaskTracker => with_tracker(fault, style).await,
        }
    };
    let selects =
        fault == Fault::LosesSelect && (style == Style::Plain || library == Library::TeardownCore);
    let is_clean = runtime.block_on(async {
        tokio::select! {
            result = service => result,
            () = tokio::time::sleep(OTHER_BRANCH), if selects => Ok(true),
        }
    })?;
    eprintln!("stopped");
    if style == Style::Hardened {
        runtime.shutdown_background();
    }
    Ok(u8::from(!is_clean).into())
}

async fn start(fault: Fault, lifecycle: &Lifecycle) -> io::Result<Group> {
    start_up(fault, Style::Plain).await;
    let mut clients = Guard::new(Group::new());
    for client in fault.clients() {
        clients.add(client.name.clone(), Member { client });
    }
    if fault.has_consumer() {
        tokio::spawn(consume(fault, lifecycle.critical("consumer")));
    }
    rest_of_start_up(fault).await?;
    Ok(Guard::into_inner(clients))
}

async fn with_subsystems(fault: Fault, style: Style) -> io::Result<bool> {
    let token = cancelled_by_signals(fault, style)?;
    let (guard, stop) = (consumer_guard(fault, style, &token), token.clone());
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
        let rest = async move |_: &mut SubsystemHandle| match style {
            Style::Plain => rest_of_start_up(fault).await,
            Style::Hardened => {
                (stop.run_until_cancelled(rest_of_start_up(fault)).await).unwrap_or(Ok(()))
            }
        };
        root.start(SubsystemBuilder::new("start-up", rest));
    };
    let toplevel = match style {
        Style::Plain => Toplevel::new(root).catch_signals(),
        Style::Hardened => Toplevel::new_with_shutdown_token(root, token),
    };
    let result = toplevel.handle_shutdown_requests(fault.deadline()).await;
    Ok(result.is_ok() && !fault.has_consumer())
}

async fn with_guards(fault: Fault, style: Style) -> io::Result<bool> {
    let token = cancelled_by_signals(fault, style)?;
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
    let has_started = finishes_start_up(fault, style, &token).await?;
    let result = shutdown.shutdown_with_limit(fault.deadline()).await;
    Ok(has_started && result.is_ok() && !fault.has_consumer())
}

async fn with_tracker(fault: Fault, style: Style) -> io::Result<bool> {
    let (token, tracker) = (cancelled_by_signals(fault, style)?, TaskTracker::new());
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
    let has_started = finishes_start_up(fault, style, &token).await?;
    tracker.close();
    token.cancelled().await;
    let result = tokio::time::timeout(fault.deadline(), tracker.wait()).await;
    Ok(has_started && result.is_ok() && !fault.has_consumer())
}

const NO_TURN: Option<std::future::Ready<()>> = None;

/// When the other branch of the `select!` ends.
const OTHER_BRANCH: Duration = Duration::from_secs(1);

/// What a peer's user writes. The hardened form adds SIGHUP, exits on a further SIGINT, and has the
/// other branch cancel the token in place of a `select!`.
fn cancelled_by_signals(fault: Fault, style: Style) -> io::Result<CancellationToken> {
    let token = CancellationToken::new();
    let hangup = (style == Style::Hardened).then(SignalKind::hangup);
    let kinds = [SignalKind::terminate(), SignalKind::interrupt()];
    for kind in kinds.into_iter().chain(hangup) {
        let (mut signals, token) = (signal(kind)?, token.clone());
        let may_exit = style == Style::Hardened && kind == SignalKind::interrupt();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                if may_exit && token.is_cancelled() {
                    process::exit(1);
                }
                token.cancel();
            }
        });
    }
    if (fault, style) == (Fault::LosesSelect, Style::Hardened) {
        let cancel = token.clone().drop_guard();
        tokio::spawn(async move {
            tokio::time::sleep(OTHER_BRANCH).await;
            drop(cancel);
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

/// What is left of start-up once the clients are open.
async fn rest_of_start_up(fault: Fault) -> io::Result<()> {
    match fault {
        Fault::StartUpWaits => std::future::pending().await,
        Fault::StartUpFails => Err(io::Error::other("the third client cannot connect")),
        _ => Ok(()),
    }
}

/// The plain form has a `?`. The hardened one heeds the token, and goes on to close its clients.
async fn finishes_start_up(
    fault: Fault,
    style: Style,
    token: &CancellationToken,
) -> io::Result<bool> {
    if style == Style::Plain {
        return rest_of_start_up(fault).await.map(|()| true);
    }
    let result = token.run_until_cancelled(rest_of_start_up(fault)).await;
    let has_failed = result.is_some_and(|result| result.is_err());
    if has_failed {
        token.cancel();
    }
    Ok(!has_failed)
}

async fn blocking(style: Style) {
    match style {
        Style::Plain => hang(),
        Style::Hardened => drop(tokio::task::spawn_blocking(hang).await),
    }
}
