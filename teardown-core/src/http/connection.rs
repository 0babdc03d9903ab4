//! One connection's socket and what is under way on it, shared by all that use or watch it.

use std::fmt;
use std::io;
use std::mem;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use hyper::Method;
use slab::Slab;
use tokio::time::Instant;

use super::listener::UNIX_PEER;
use super::phase::{Phase, SharedPhase};
use super::stream::Stream;
use crate::foundation::sync::{Mutex, MutexGuard};

/// The bytes of a method and of a path that are kept. A caller chooses both.
const LONGEST_METHOD: usize = 20;
const LONGEST_PATH: usize = 100;

pub(super) struct Connection {
    pub(super) peer: SocketAddr,
    pub(super) phase: Arc<SharedPhase>,
    /// Locked for one system call at a time, none of which blocks.
    stream: Mutex<Stream>,
    activity: Mutex<Activity>,
}

/// What keeps a connection open.
pub(super) struct Activity {
    /// The requests whose handler or response still exists.
    requests: Slab<Record>,
    /// The request that upgraded the connection, or else the last one that ended.
    last: Option<Record>,
    /// Whether a request turned the connection, or one of its streams, over to another protocol.
    is_upgraded: bool,
    /// Whether the last write has to wait, so that hyper or TLS still holds some of a response.
    is_write_blocked: bool,
    output: Output,
    /// Whether the [`Socket`](super::socket::Socket) was dropped.
    pub(super) is_released: bool,
    /// The accept, the end of the last response, or the GOAWAY.
    pub(super) idle_since: Instant,
    /// The first input after `idle_since`.
    pub(super) first_byte: Option<Instant>,
    /// Wakes the connection's task.
    pub(super) waker: Option<Waker>,
}

/// What is known of the bytes that the kernel has taken.
#[derive(Clone, Copy, PartialEq)]
enum Output {
    /// Some were written since the kernel was last asked.
    Unknown,
    Unsent,
    Sent,
}

/// A request, as the report names it.
#[derive(Clone)]
pub(super) struct Record {
    label: String,
    pub(super) began: Instant,
}

impl Connection {
    pub(super) fn new(stream: Stream, peer: SocketAddr, phase: Arc<SharedPhase>) -> Self {
        let activity = Activity {
            requests: Slab::new(),
            last: None,
            is_upgraded: false,
            is_write_blocked: false,
            output: Output::Sent,
            is_released: false,
            idle_since: Instant::now(),
            first_byte: None,
            waker: None,
        };
        Self {
            peer,
            phase,
            stream: Mutex::new(stream),
            activity: Mutex::new(activity),
        }
    }

    pub(super) fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock()
    }

    pub(super) fn stream(&self) -> MutexGuard<'_, Stream> {
        self.stream.lock()
    }

    /// Fails after the give-up, so that the owner of an upgraded connection sees no orderly end.
    pub(super) fn check_not_cut(&self) -> io::Result<()> {
        if self.phase.get() == Phase::Cut {
            let why = "the server's teardown ran out of time and cut the connection";
            return Err(io::Error::new(io::ErrorKind::ConnectionAborted, why));
        }
        Ok(())
    }

    pub(super) fn wake(&self) {
        let waker = self.activity().waker.clone();
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    /// Returns the request's key.
    pub(super) fn begin_request(&self, method: &Method, path: &str) -> usize {
        let mut activity = self.activity();
        let is_upgraded = activity.is_upgraded;
        // Its allocation serves again.
        let last = activity.last.take_if(|_| !is_upgraded);
        let label = last.map(|last| last.label).unwrap_or_default();
        activity.requests.insert(Record::new(label, method, path))
    }

    pub(super) fn end_request(&self, key: usize) {
        let mut activity = self.activity();
        let record = activity.requests.remove(key);
        if !activity.is_upgraded {
            activity.last = Some(record);
        }
        self.restart_idle_time(activity);
    }

    pub(super) fn note_upgrade(&self, key: usize) {
        let mut activity = self.activity();
        activity.last = Some(activity.requests[key].clone());
        activity.is_upgraded = true;
    }

    pub(super) fn note_go_away(&self) {
        self.restart_idle_time(self.activity());
    }

    pub(super) fn note_input(&self) {
        self.activity().first_byte.get_or_insert_with(Instant::now);
    }

    pub(super) fn note_write(&self, is_blocked: bool) {
        let mut activity = self.activity();
        if activity.output == Output::Sent {
            activity.output = Output::Unknown;
        }
        if mem::replace(&mut activity.is_write_blocked, is_blocked) && !is_blocked {
            self.restart_idle_time(activity);
        }
    }

    /// Ready once the kernel has sent all that was written. A response ends only then.
    pub(super) fn poll_sent(&self, cx: &mut Context<'_>) -> Poll<()> {
        let activity = self.activity();
        if activity.output == Output::Sent || !activity.has_served() {
            return Poll::Ready(());
        }
        drop(activity);
        let sent = self.stream().poll_sent(cx);
        let mut activity = self.activity();
        if sent.is_pending() {
            activity.output = Output::Unsent;
        } else if mem::replace(&mut activity.output, Output::Sent) == Output::Unsent {
            self.restart_idle_time(activity);
        }
        sent
    }

    /// The request with that key, as in "GET /orders from 10.0.0.7:51234".
    pub(super) fn name_request(&self, key: usize) -> String {
        self.name(&self.activity().requests[key])
    }

    pub(super) fn name(&self, record: &Record) -> String {
        format!("{} from {}", record.label, Peer(self.peer))
    }

    fn restart_idle_time(&self, mut activity: MutexGuard<'_, Activity>) {
        (activity.idle_since, activity.first_byte) = (Instant::now(), None);
        drop(activity);
        // Until then the task looks now and again, which spares each request a timer.
        if self.phase.get() > Phase::Serving {
            self.wake();
        }
    }
}

impl Activity {
    pub(super) fn has_served(&self) -> bool {
        self.last.is_some() || !self.requests.is_empty()
    }

    pub(super) fn is_upgraded(&self) -> bool {
        self.is_upgraded
    }

    /// Whether nothing is under way in this process. The kernel may still have bytes to send.
    pub(super) fn is_idle(&self) -> bool {
        let is_writing = self.is_write_blocked && self.has_served();
        self.requests.is_empty() && !self.is_upgraded && !is_writing
    }

    pub(super) fn under_way(&self) -> impl Iterator<Item = &Record> {
        let has_unsent = self.output == Output::Unsent;
        let last_goes_on = self.requests.is_empty() && (!self.is_idle() || has_unsent);
        let requests = self.requests.iter().map(|(_, record)| record);
        requests.chain(self.last.as_ref().filter(|_| last_goes_on))
    }
}

impl Record {
    fn new(mut label: String, method: &Method, path: &str) -> Self {
        label.clear();
        push_shortened(&mut label, method.as_str(), LONGEST_METHOD);
        label.push(' ');
        push_shortened(&mut label, path, LONGEST_PATH);
        let began = Instant::now();
        Self { label, began }
    }
}

fn push_shortened(label: &mut String, text: &str, longest: usize) {
    if text.len() <= longest {
        return label.push_str(text);
    }
    label.extend((0..=longest).rev().find_map(|end| text.get(..end)));
    label.push('…');
}

pub(super) struct Peer(pub(super) SocketAddr);

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            UNIX_PEER => f.write_str("a Unix socket"),
            address => address.fmt(f),
        }
    }
}
