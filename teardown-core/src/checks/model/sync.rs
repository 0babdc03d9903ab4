//! The primitives of `crate::sync`, under the model checker's scheduler and on a clock that moves
//! only when a test says so. A lost wake-up is then a deadlock, which no timeout can hide.

use std::io;
use std::sync::{LazyLock, PoisonError, TryLockError};
use std::time::{Duration, Instant};

pub(crate) use shuttle::sync::atomic;
pub(crate) use shuttle::thread::yield_now;
use shuttle::thread::{self, JoinHandle, Thread};
pub(crate) use shuttle::thread_local;

#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(shuttle::sync::Mutex<T>);

pub(crate) struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    guard: shuttle::sync::MutexGuard<'a, T>,
}

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        MutexGuard { mutex: self, guard }
    }

    pub(crate) fn is_held(&self) -> bool {
        matches!(self.0.try_lock(), Err(TryLockError::WouldBlock))
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> std::ops::Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> std::ops::DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

/// The model's own bookkeeping. Its lock is a real one, which the scheduler does not see.
#[derive(Default)]
struct World {
    elapsed: Duration,
    sleepers: Vec<Sleeper>,
    threads: Vec<JoinHandle<()>>,
    running: usize,
}

struct Sleeper {
    condvar: usize,
    deadline: Option<Instant>,
    thread: Thread,
}

shuttle::lazy_static! {
    static ref WORLD: std::sync::Mutex<World> = std::sync::Mutex::default();
}

fn world() -> std::sync::MutexGuard<'static, World> {
    WORLD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wake(mut is_due: impl FnMut(&Sleeper) -> bool) {
    let mut world = world();
    let sleepers = std::mem::take(&mut world.sleepers);
    let (due, others): (Vec<_>, _) = sleepers.into_iter().partition(|sleeper| is_due(sleeper));
    world.sleepers = others;
    drop(world);
    due.iter().for_each(|sleeper| sleeper.thread.unpark());
}

/// Not zero-sized, so that its address identifies it.
#[derive(Debug, Default)]
pub(crate) struct Condvar(#[allow(dead_code)] u8);

impl Condvar {
    pub(crate) const fn new() -> Self {
        Self(0)
    }

    pub(crate) fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.sleep(guard, None)
    }

    pub(crate) fn wait_until<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        deadline: Instant,
    ) -> MutexGuard<'a, T> {
        self.sleep(guard, Some(deadline))
    }

    pub(crate) fn notify_one(&self) {
        let mut is_first = true;
        wake(|sleeper| sleeper.condvar == self.id() && std::mem::take(&mut is_first));
    }

    pub(crate) fn notify_all(&self) {
        wake(|sleeper| sleeper.condvar == self.id());
    }

    fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn sleep<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        deadline: Option<Instant>,
    ) -> MutexGuard<'a, T> {
        let (mutex, thread) = (guard.mutex, thread::current());
        let me = thread.id();
        if deadline.is_none_or(|deadline| now() < deadline) {
            let condvar = self.id();
            world().sleepers.push(Sleeper {
                condvar,
                deadline,
                thread,
            });
        }
        drop(guard);
        while world()
            .sleepers
            .iter()
            .any(|sleeper| sleeper.thread.id() == me)
        {
            thread::park();
        }
        mutex.lock()
    }
}

pub(crate) fn now() -> Instant {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    *EPOCH + world().elapsed
}

/// Moves the clock, and ends the waits that are then due.
pub(crate) fn advance(by: Duration) {
    thread::sleep(Duration::ZERO);
    world().elapsed += by;
    let now = now();
    wake(|sleeper| sleeper.deadline.is_some_and(|deadline| deadline <= now));
}

pub(crate) fn spawn(name: String, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    world().running += 1;
    let thread = thread::Builder::new().name(name).spawn(|| {
        body();
        world().running -= 1;
    })?;
    world().threads.push(thread);
    Ok(())
}

pub(crate) fn spawn_with_stack(
    name: String,
    _: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    spawn(name, body)
}

pub(crate) fn sleep(_: Duration) {
    yield_now();
}

/// Lets every thread that the library started run until it sleeps or exits.
pub(crate) fn until_quiet() {
    let is_quiet = |world: &World| {
        let is_ours = |sleeper: &&Sleeper| {
            sleeper
                .thread
                .name()
                .is_some_and(|n| n.starts_with("teardown"))
        };
        world.sleepers.iter().filter(is_ours).count() >= world.running
    };
    while !is_quiet(&world()) {
        yield_now();
    }
}

/// Lets time pass until every thread that the library started has exited.
pub(super) fn wind_down() {
    for _ in 0..8 {
        until_quiet();
        advance(Duration::from_secs(60));
    }
    until_quiet();
    assert_eq!(world().running, 0, "a thread of the library never exits");
    let threads = std::mem::take(&mut world().threads);
    threads
        .into_iter()
        .for_each(|thread| thread.join().unwrap());
}
