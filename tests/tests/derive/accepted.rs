//! Realistic structs that the checks must let through. That this file compiles is the test.

#![expect(dead_code, reason = "the structs are only compiled")]

use std::collections::HashMap;
use std::fs::File;
use std::marker::PhantomData;
use std::process::Child;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, Weak, mpsc};
use std::thread;

use teardown_core::gate::Gate;
use teardown_core::reaper::Reaper;
use teardown_core::role::{HasRole, SharedClient};
use teardown_core::timer::TimerService;
use teardown_core::worker::{StopToken, Task, Worker};
use teardown_core::{BoundedShutdown, BoundedTeardown, Group, Plan};
use tokio::runtime::{Handle, Runtime};
use tokio::sync::{Notify, Semaphore, oneshot, watch};
use tokio::task::{AbortHandle, JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

struct Pool;

impl BoundedTeardown for Pool {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new("pool").into_plan()
    }
}

impl HasRole for Pool {
    type Role = SharedClient;
}

struct Config;

/// Plain data, handles that close nothing, and a runtime that is dropped last.
#[derive(BoundedTeardown)]
struct PlainFields {
    #[teardown]
    http: Task,
    config: Arc<Config>,
    cache: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    requests: Arc<AtomicU64>,
    on_event: Box<dyn Fn(&str) + Send>,
    name: Arc<str>,
    changes: watch::Receiver<bool>,
    stop: StopToken,
    pool: Weak<Pool>,
    handle: Handle,
    runtime: Runtime,
    shared_runtime: Option<Arc<Runtime>>,
}

/// What only signals must not wait for the work that it stops.
#[derive(BoundedTeardown)]
struct Signals {
    #[teardown]
    token: CancellationToken,
    #[teardown(shutdown = drop(jobs))]
    jobs: mpsc::Sender<u8>,
    #[teardown]
    once: Option<oneshot::Sender<()>>,
    #[teardown(shutdown = running.store(false, SeqCst))]
    running: Arc<AtomicBool>,
    #[teardown(shutdown = wake.notify_waiters())]
    wake: Arc<Notify>,
    #[teardown(shutdown = permits.close())]
    permits: Arc<Semaphore>,
    #[teardown(shutdown = stopped.1.notify_all())]
    stopped: Arc<(Mutex<bool>, Condvar)>,
    #[teardown(drop_first)]
    results: tokio::sync::mpsc::Sender<u8>,
    #[teardown]
    threads: Vec<thread::JoinHandle<()>>,
    #[teardown]
    tasks: JoinSet<()>,
}

/// Work needs no order against other work, nor against what nobody shares.
#[derive(BoundedTeardown)]
struct Unshared {
    #[teardown]
    poller: Worker,
    #[teardown]
    timers: TimerService,
    #[teardown]
    converter: Child,
    #[teardown]
    refresh: AbortHandle,
    #[teardown]
    reaper: Reaper,
    #[teardown]
    plugins: Group,
    #[teardown(shutdown = journal.sync_all())]
    journal: File,
    #[teardown(shutdown = drop(lock_file))]
    lock_file: File,
}

/// Each of the ways to give an order.
#[derive(BoundedTeardown)]
struct Ordered {
    #[teardown]
    acceptor: Task,
    #[teardown(after = acceptor)]
    handlers: TaskTracker,
    #[teardown(after = handlers)]
    indirectly: Pool,
    #[teardown(before = acceptor)]
    stops_the_work: Pool,
    #[teardown(last)]
    logs: Pool,
    #[teardown(release = channel.sync_all())]
    channel: Arc<File>,
    #[teardown(last_owner)]
    store: Arc<File>,
    #[teardown(shutdown = ())]
    let_go: Arc<Pool>,
    #[teardown(shutdown = ())]
    detached: JoinHandle<u8>,
    #[teardown(skip)]
    borrowed: Pool,
}

/// A part that has ordered its own client needs no order against other work.
#[derive(BoundedTeardown)]
struct Parts {
    #[teardown]
    orders: Ordered,
    #[teardown]
    signals: Signals,
    #[teardown]
    cleaner: Task,
}

#[derive(BoundedTeardown)]
struct Lent {
    #[teardown(with = [token, events], shutdown = { token.cancel(); events.send(1) })]
    file: File,
    token: CancellationToken,
    events: mpsc::Sender<u8>,
}

#[derive(BoundedTeardown)]
#[teardown(in_arc)]
struct State {
    #[teardown]
    writes: Gate,
    #[teardown]
    sweeper: Mutex<Option<Task>>,
    #[teardown]
    converter: Mutex<Option<Child>>,
    #[teardown(shutdown = ready.store(false, SeqCst))]
    ready: AtomicBool,
    #[teardown(after = [writes, sweeper], shutdown = journal.sync_all())]
    journal: File,
    token: CancellationToken,
    events: tokio::sync::broadcast::Sender<u8>,
    parent: Weak<State>,
}

/// Work in one variant needs no order against a client in another.
#[derive(BoundedTeardown)]
enum Backend {
    Remote(#[teardown] Pool),
    Local(#[teardown] Worker),
}

#[derive(BoundedTeardown)]
struct Supervisor {
    #[teardown]
    children: Vec<Actor>,
}

#[derive(BoundedTeardown)]
struct Actor {
    #[teardown]
    task: Task,
    #[teardown]
    supervisor: Option<Box<Supervisor>>,
}

#[derive(BoundedTeardown)]
struct Generic<'a, T, S: Iterator, const N: usize> {
    #[teardown]
    hidden: T,
    #[teardown]
    tasks: [Task; N],
    #[teardown]
    sender: Option<mpsc::Sender<S::Item>>,
    #[teardown(drop_first)]
    borrowed: mpsc::Sender<&'a str>,
    #[teardown(drop_first)]
    local: Rc<S>,
    source: S,
    marker: PhantomData<Task>,
}
