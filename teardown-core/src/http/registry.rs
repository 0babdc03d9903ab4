//! A server's open connections, and what went wrong on them.

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;

use slab::Slab;

use super::connection::{Connection, Record};
use super::phase::{Phase, SharedPhase};
use super::stream::Stream;
use crate::foundation::escape::Escaped;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;
use crate::foundation::unwind::Panic;
use crate::worker::stop::StopToken;

const RUNTIME_GONE: &str = "its tokio runtime shut down while it was serving, which dropped its \
    requests; tear the server down before the runtime";

pub(super) struct Registry {
    pub(super) phase: Arc<SharedPhase>,
    pub(super) stop: StopToken,
    state: Mutex<State>,
    emptied: Notifier,
}

struct State {
    connections: Slab<Arc<Connection>>,
    /// Whether more connections may come.
    is_accepting: bool,
    /// The first thing that fails the entry, and how many followed it.
    failure: Option<(String, usize)>,
}

/// Keeps a connection in the registry. Its task has one, and so has each of its requests, since
/// HTTP/2 runs those on tasks of their own.
pub(super) struct Registration {
    pub(super) registry: Arc<Registry>,
    pub(super) connection: Arc<Connection>,
    key: usize,
}

impl Registry {
    pub(super) fn new() -> Self {
        let state = State {
            connections: Slab::new(),
            is_accepting: true,
            failure: None,
        };
        Self {
            phase: Arc::default(),
            stop: StopToken::new(),
            state: Mutex::new(state),
            emptied: Notifier::new(),
        }
    }

    pub(super) fn add(self: &Arc<Self>, stream: Stream, peer: SocketAddr) -> Registration {
        let connection = Arc::new(Connection::new(stream, peer, Arc::clone(&self.phase)));
        let key = (self.state.lock().connections).insert(Arc::clone(&connection));
        Registration {
            registry: Arc::clone(self),
            connection,
            key,
        }
    }

    pub(super) fn end_accepting(&self) {
        self.state.lock().is_accepting = false;
        self.emptied.notify();
    }

    /// Moves on to that phase, and has every connection act on it.
    pub(super) fn advance(&self, phase: Phase) {
        if !self.phase.advance(phase) {
            return;
        }
        for connection in self.connections() {
            // Done here, since the connection's task may be blocked in a handler.
            if phase == Phase::Cut {
                _ = connection.stream().cut();
            }
            connection.wake();
        }
    }

    /// Resolves once nothing is accepted any more, and every connection and handler is gone.
    pub(super) async fn emptied(&self) {
        let is_empty = || self.state.lock().is_empty().then_some(());
        self.emptied.wait_async(is_empty).await;
    }

    /// Logs the failure, and fails the entry with it.
    pub(super) fn fail(&self, why: String) {
        tracing::error!(target: "teardown_core", "Server: {}", Escaped(&why));
        match &mut self.state.lock().failure {
            Some((_, more)) => *more += 1,
            none => *none = Some((why, 0)),
        }
    }

    /// An earlier panic fails no entry, or every deploy of a long-lived service would fail.
    pub(super) fn note_panic(&self, of: impl Display, panic: Panic) {
        let why = format!("{of} panicked: {}", panic.into_message());
        if self.phase.get() == Phase::Serving {
            tracing::error!(target: "teardown_core", "Server: {}", Escaped(&why));
        } else {
            self.fail(why);
        }
    }

    /// Every task of the server finds this out, so it is told once.
    pub(super) fn note_runtime_gone(&self) {
        let failure = || (RUNTIME_GONE.to_owned(), 0);
        self.state.lock().failure.get_or_insert_with(failure);
    }

    pub(super) fn take_failure(&self) -> Option<String> {
        Some(match self.state.lock().failure.take()? {
            (first, 0) => first,
            (first, more) => format!("{first} (and {more} more)"),
        })
    }

    pub(super) fn open_connections(&self) -> usize {
        self.state.lock().connections.len()
    }

    /// Names the oldest request that is under way, and counts the rest.
    pub(super) fn describe(&self) -> String {
        let connections = self.connections();
        let mut oldest: Option<(Record, &Connection)> = None;
        let mut count = 0;
        for connection in &connections {
            for record in connection.activity().under_way() {
                count += 1;
                if (oldest.as_ref()).is_none_or(|(oldest, _)| record.began < oldest.began) {
                    oldest = Some((record.clone(), connection));
                }
            }
        }
        let Some((record, connection)) = oldest else {
            return match connections.len() {
                0 => "waiting to accept its last callers; its runtime is blocked, or no file \
                    descriptor is free"
                    .to_owned(),
                1 => "waiting for 1 connection to close".to_owned(),
                count => format!("waiting for {count} connections to close"),
            };
        };
        let (name, age) = (connection.name(&record), record.began.elapsed());
        let rest = match count - 1 {
            0 => String::new(),
            1 => ", and 1 more request".to_owned(),
            more => format!(", and {more} more requests"),
        };
        format!("waiting for {name}, {:.1}s old{rest}", age.as_secs_f64())
    }

    fn connections(&self) -> Vec<Arc<Connection>> {
        let state = self.state.lock();
        let connections = state.connections.iter();
        connections.map(|(_, it)| Arc::clone(it)).collect()
    }
}

impl State {
    fn is_empty(&self) -> bool {
        !self.is_accepting && self.connections.is_empty()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut state = self.registry.state.lock();
        state.connections.remove(self.key);
        if state.is_empty() {
            drop(state);
            self.registry.emptied.notify();
        }
    }
}
