use std::collections::VecDeque;
use std::sync::{Arc, PoisonError};
use std::{fmt, io};

use super::hangup;
use super::heard::Heard;
use super::kind::Signal;
use super::listener;
use crate::api::Interrupter;
use crate::engine::plan::Options;
use crate::engine::plan::options::StartHook;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;

/// Everyone who hears signals, or `None` until the first has subscribed to the listener.
///
/// Handlers belong to the process, so this is a static with a std lock, outside any model.
static INBOXES: std::sync::Mutex<Option<Vec<Arc<Inbox>>>> = std::sync::Mutex::new(None);

/// Keeps each SIGTERM and SIGINT until a wait consumes it.
///
/// Clones share the signals kept. Each [`install`](Self::install) hears every signal separately.
/// Once one has come, SIGHUP no longer ends the process.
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
    /// which does not hold up the process's exit. If the launcher left them blocked, it unblocks them.
    ///
    /// # Errors
    ///
    /// If the OS refuses that thread or its socket pair. The signals then act as before.
    pub fn install() -> io::Result<Self> {
        let mut inboxes = INBOXES.lock().unwrap_or_else(PoisonError::into_inner);
        match *inboxes {
            Some(_) => listener::restart_after_fork()?,
            None => listener::subscribe(&listener::STOP_SIGNALS, deliver_to_all)?,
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
    /// signal stays for the next wait, and a SIGINT interrupts the teardowns that asked for that.
    pub async fn wait_async(&self) -> Signal {
        let wait = Wait::begin(&self.inbox);
        self.inbox.changed.wait_async(|| wait.poll()).await
    }
}

impl fmt::Debug for Signals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.inbox.state.lock();
        let kept: Vec<_> = state.kept.iter().map(|heard| heard.signal).collect();
        drop(state);
        f.debug_struct("Signals").field("kept", &kept).finish()
    }
}

impl Options {
    /// Interrupts the teardown on a SIGINT that no wait consumes, such as a second Ctrl-C. SIGTERM
    /// interrupts nothing. If a wait has consumed a Ctrl-C from the process's own terminal, every
    /// `delay` is skipped. If it has consumed any signal, a child process may have ended on that too.
    ///
    /// The SIGINT may have come before the start. Interrupting does not consume it, so it also
    /// interrupts later teardowns that have this option, until a wait does. It has no effect in the
    /// options of a [`Guard`](crate::Guard) that is nested in another value.
    pub fn interrupt_on(mut self, signals: &Signals) -> Self {
        let inbox = Arc::clone(&signals.inbox);
        let consumed = inbox.state.lock().last;
        self.skips_delays |= consumed.is_some_and(Heard::skips_delays);
        self.stopped_by_signal |= consumed.is_some();
        self.on_start = Some(StartHook(Arc::new(move |run| {
            inbox.update(|state| {
                state.teardowns.retain(Interrupter::is_live);
                state.teardowns.push(Interrupter::new(run));
            });
        })));
        self
    }
}

fn deliver_to_all(heard: Heard) {
    hangup::survive();
    let inboxes = (INBOXES.lock().unwrap_or_else(PoisonError::into_inner)).clone();
    for inbox in inboxes.iter().flatten() {
        inbox.deliver(heard);
    }
}

struct Inbox {
    state: Mutex<State>,
    changed: Notifier,
}

#[derive(Default)]
struct State {
    kept: VecDeque<Heard>,
    /// How many signals were consumed, and the last of them.
    consumed: u64,
    last: Option<Heard>,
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

    fn deliver(&self, heard: Heard) {
        self.update(|state| state.kept.push_back(heard));
        self.changed.notify();
    }

    fn has_teardowns(&self) -> bool {
        self.state.lock().teardowns.iter().any(Interrupter::is_live)
    }

    /// Makes a change, then interrupts if a SIGINT is left that no wait is about to consume.
    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        let mut unconsumed = state.kept.iter().skip(usize::from(state.waits > 0));
        if unconsumed.any(|heard| heard.may_interrupt()) {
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
        if let Err(error) = listener::restart_after_fork() {
            tracing::error!(target: "teardown_core", "cannot hear signals after a fork: {error}");
        }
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
        state.last.map(|heard| heard.signal)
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
