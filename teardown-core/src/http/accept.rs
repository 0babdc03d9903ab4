//! The task that accepts connections, and starts a task for each.

use std::future::poll_fn;
use std::io;
use std::mem;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::time::sleep;

use super::listener::{Backlog, Listener, concerns_one_caller};
use super::phase::Phase;
use super::registry::Registry;
use super::serve;
use super::service::MakeService;
use super::settings::Settings;
use super::stream::Stream;
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::catch_async;
use crate::worker::unowned;

/// The pause after a failed accept. The usual cause is a lack of descriptors, and the listener stays
/// readable all that while.
const PAUSE: Duration = Duration::from_millis(50);

/// The listener, where both the task and the teardown can reach it.
pub(super) struct Intake(Mutex<State>);

enum State {
    /// The waker is the task's.
    Open(Listener, Option<Waker>),
    /// The teardown has emptied the accept queue, and the task has yet to serve what was in it.
    Closing(Backlog),
    Closed,
}

impl Intake {
    pub(super) fn new(listener: Listener) -> Self {
        Self(Mutex::new(State::Open(listener, None)))
    }

    pub(super) fn close(&self) {
        let mut state = self.0.lock();
        match mem::replace(&mut *state, State::Closed) {
            State::Open(listener, waker) => {
                *state = State::Closing(listener.close());
                drop(state);
                if let Some(waker) = waker {
                    waker.wake();
                }
            }
            unchanged => *state = unchanged,
        }
    }

    /// Closes the listener, and resets whoever has not been served.
    pub(super) fn abandon(&self) {
        let state = mem::replace(&mut *self.0.lock(), State::Closed);
        if let State::Open(_, Some(waker)) = state {
            waker.wake();
        }
    }

    /// `None` once the intake is no longer open.
    fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<Option<io::Result<(Stream, SocketAddr)>>> {
        let State::Open(listener, waker) = &mut *self.0.lock() else {
            return Poll::Ready(None);
        };
        waker.get_or_insert_with(|| cx.waker().clone());
        listener.poll_accept(cx).map(Some)
    }

    fn take_backlog(&self) -> Option<Backlog> {
        match mem::replace(&mut *self.0.lock(), State::Closed) {
            State::Closing(backlog) => Some(backlog),
            State::Open(..) | State::Closed => None,
        }
    }
}

pub(super) struct Acceptor {
    intake: Arc<Intake>,
    registry: Arc<Registry>,
    settings: Arc<Settings>,
    _unowned: Arc<unowned::Registration>,
    has_ended: bool,
}

impl Acceptor {
    pub(super) fn new(
        intake: Arc<Intake>,
        registry: Arc<Registry>,
        settings: Settings,
        unowned: Arc<unowned::Registration>,
    ) -> Self {
        Self {
            intake,
            registry,
            settings: Arc::new(settings),
            _unowned: unowned,
            has_ended: false,
        }
    }

    pub(super) async fn run<M: MakeService>(mut self, make: M) {
        if let Err(panic) = catch_async(self.accept(make)).await {
            let why = panic.into_message();
            self.registry.fail(format!("it stopped accepting: {why}"));
        }
        self.has_ended = true;
    }

    async fn accept<M: MakeService>(&self, make: M) {
        // On a runtime without timers this panics here, and not in every connection.
        drop(sleep(PAUSE));
        let start = move |(stream, peer)| {
            let registration = self.registry.add(stream, peer);
            serve::spawn(registration, Arc::clone(&self.settings), make.clone());
        };

        let mut is_failing = false;
        while let Some(accepted) = poll_fn(|cx| self.intake.poll_accept(cx)).await {
            match accepted {
                Ok(accepted) => {
                    is_failing = false;
                    start(accepted);
                }
                Err(error) if concerns_one_caller(&error) => {}
                Err(error) => {
                    if !mem::replace(&mut is_failing, true) {
                        tracing::warn!(target: "teardown_core", "Server: callers must wait, since it cannot accept: {error}");
                    }
                    sleep(PAUSE).await;
                }
            }
        }

        let mut backlog = self.intake.take_backlog();
        while let Some(Backlog { queued, unfinished }) = backlog {
            for queued in queued {
                match queued.register() {
                    Ok(accepted) => start(accepted),
                    Err(error) => self.registry.fail(format!("it dropped a caller: {error}")),
                }
            }
            if unfinished.is_some() {
                // The connections that close meanwhile free their descriptors.
                sleep(PAUSE).await;
            }
            let unfinished = unfinished.filter(|_| self.registry.phase.get() < Phase::Cut);
            backlog = unfinished.map(Listener::close);
        }
    }
}

impl Drop for Acceptor {
    fn drop(&mut self) {
        if !self.has_ended {
            self.registry.note_runtime_gone();
        }
        self.intake.abandon();
        self.registry.end_accepting();
    }
}
