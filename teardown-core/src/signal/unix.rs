use std::collections::VecDeque;
use std::sync::{Arc, PoisonError};
use std::{fmt, io, thread};

use signal_hook::consts::SIGINT;

use super::kind::Signal;
use crate::api::Interrupter;
use crate::engine::plan::Options;
use crate::engine::plan::options::StartHook;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;

/// Everyone who hears signals, or `None` until the listening thread has started.
///
/// Handlers belong to the process, so this is a static with a std lock, outside any model.
static INBOXES: std::sync::Mutex<Option<Vec<Arc<Inbox>>>> = std::sync::Mutex::new(None);

/// Keeps each SIGTERM and SIGINT until a wait consumes it.
///
/// It catches no other signal. Clones share the signals kept. Each [`install`](Self::install) hears
/// every signal separately.
///
/// # Examples
///
/// ```
/// use teardown_core::signal::Signals;
/// use teardown_core::{BoundedShutdown, BoundedTeardown, Options};
///
/// let signals = Signals::install()?;
/// let service = BoundedShutdown::new("service").shutdown(|| println!("flushing"));
/// # signal_hook::low_level::raise(signal_hook::consts::SIGTERM)?;
///
/// let signal = signals.wait();
/// println!("{signal}: shutting down");
/// let report = service.start_teardown_with(Options::new().interrupt_on(&signals)).close();
/// assert!(report.is_clean());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Signals {
    inbox: Arc<Inbox>,
}

impl Signals {
    /// Starts to catch SIGTERM and SIGINT. Call it early in `main`.
    ///
    /// From then on neither signal ends the process, even after this value is dropped. Handlers
    /// that were installed before, such as tokio's, still run. The first call starts one thread,
    /// which does not hold up the process's exit.
    ///
    /// # Errors
    ///
    /// If the OS refuses that thread or its socket pair. The signals then act as before.
    pub fn install() -> io::Result<Self> {
        let mut inboxes = INBOXES.lock().unwrap_or_else(PoisonError::into_inner);
        if inboxes.is_none() {
            start_listening()?;
        }
        let inboxes = inboxes.get_or_insert_default();
        inboxes.retain(|inbox| Arc::strong_count(inbox) > 1 || inbox.has_teardowns());
        let inbox = Arc::new(Inbox::new());
        inboxes.push(Arc::clone(&inbox));
        Ok(Self { inbox })
    }

    /// Blocks until there is a signal, and consumes it. One that came before the call counts.
    ///
    /// A signal ends all the waits that are under way. As ever on Unix, two of the same kind sent
    /// at almost the same instant may arrive as one.
    pub fn wait(&self) -> Signal {
        let wait = Wait::begin(&self.inbox);
        self.inbox.changed.wait(|| wait.poll())
    }

    /// The async form of [`wait`](Self::wait), for any executor.
    ///
    /// # Cancel safety
    ///
    /// A signal is consumed only in the poll that returns it. If the future is dropped first, the
    /// signal stays for the next wait, and interrupts the teardowns that asked for that.
    pub async fn wait_async(&self) -> Signal {
        let wait = Wait::begin(&self.inbox);
        self.inbox.changed.wait_async(|| wait.poll()).await
    }
}

impl fmt::Debug for Signals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kept = self.inbox.state.lock().kept.clone();
        f.debug_struct("Signals").field("kept", &kept).finish()
    }
}

impl Options {
    /// Interrupts the teardown on the first signal that no wait consumes, such as a second Ctrl-C.
    ///
    /// That signal may have come before the start. Interrupting does not consume it, so it also
    /// interrupts later teardowns that have this option, until a wait does. It has no effect in the
    /// options of a [`Guard`](crate::Guard) that is nested in another value.
    pub fn interrupt_on(mut self, signals: &Signals) -> Self {
        let inbox = Arc::clone(&signals.inbox);
        self.on_start = Some(StartHook(Arc::new(move |run| {
            inbox.update(|state| {
                state.teardowns.retain(Interrupter::is_live);
                state.teardowns.push(Interrupter::new(run));
            });
        })));
        self
    }
}

fn start_listening() -> io::Result<()> {
    // A handler cannot be taken back, so they go in last, once all else has worked.
    let mut signals = signal_hook::iterator::Signals::new::<_, i32>([])?;
    let handle = signals.handle();
    thread::Builder::new()
        .name("teardown-signals".to_owned())
        .spawn(move || {
            for number in &mut signals {
                let signal = if number == SIGINT {
                    Signal::Interrupt
                } else {
                    Signal::Terminate
                };
                let inboxes = INBOXES
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .clone();
                inboxes
                    .iter()
                    .flatten()
                    .for_each(|inbox| inbox.deliver(signal));
            }
        })?;
    [Signal::Terminate, Signal::Interrupt]
        .into_iter()
        .try_for_each(|signal| handle.add_signal(signal.to_os().as_raw()))
        .inspect_err(|_| handle.close())
}

struct Inbox {
    state: Mutex<State>,
    changed: Notifier,
}

#[derive(Default)]
struct State {
    kept: VecDeque<Signal>,
    /// How many signals were consumed, and the last of them.
    consumed: u64,
    last: Option<Signal>,
    /// The waits that the next signal will end.
    waits: usize,
    teardowns: Vec<Interrupter>,
}

impl Inbox {
    fn new() -> Self {
        Self {
            state: Mutex::new(State::default()),
            changed: Notifier::new(),
        }
    }

    fn deliver(&self, signal: Signal) {
        self.update(|state| state.kept.push_back(signal));
        self.changed.notify();
    }

    fn has_teardowns(&self) -> bool {
        self.state.lock().teardowns.iter().any(Interrupter::is_live)
    }

    /// Makes a change, then interrupts if a signal is left that no wait is about to consume.
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        if state.kept.len() > usize::from(state.waits > 0) {
            let teardowns = std::mem::take(&mut state.teardowns);
            drop(state);
            teardowns.iter().for_each(Interrupter::interrupt);
        }
    }
}

/// One wait under way.
struct Wait<'a> {
    inbox: &'a Inbox,
    consumed_before: u64,
}

impl<'a> Wait<'a> {
    fn begin(inbox: &'a Inbox) -> Self {
        let mut state = inbox.state.lock();
        state.waits += 1;
        Self {
            inbox,
            consumed_before: state.consumed,
        }
    }

    fn poll(&self) -> Option<Signal> {
        let mut state = self.inbox.state.lock();
        if state.consumed == self.consumed_before {
            state.last = Some(state.kept.pop_front()?);
            state.consumed += 1;
            state.waits = 0;
        }
        state.last
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.inbox.update(|state| {
            if state.consumed == self.consumed_before {
                state.waits -= 1;
            }
        });
    }
}
