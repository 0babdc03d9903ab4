//! The gate's fast path: one word that counts passes and says whether more may enter.

use std::fmt;
use std::sync::Arc;

use super::error::GateError;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::atomic::{AtomicU64, Ordering};

const DRAINING: u64 = 1;
const CLOSED: u64 = 2;
const FLAGS: u64 = DRAINING | CLOSED;
/// The other 62 bits count passes, which is too many to overflow even by leaking them.
const PASS: u64 = 4;

/// While a flag is set the count only falls. `CLOSED` is never cleared, and `DRAINING` is set
/// exactly while a drain has a caller.
pub(super) struct Passes {
    /// Flags and count share a word, so no pass can slip in after a flag is set.
    word: AtomicU64,
    /// Notified whenever something that a drain or the teardown waits for may have changed.
    pub(super) changed: Notifier,
}

impl Passes {
    pub(super) fn new() -> Self {
        Self {
            word: AtomicU64::new(0),
            changed: Notifier::new(),
        }
    }

    #[inline]
    pub(super) fn enter(self: &Arc<Self>) -> Result<Pass, GateError> {
        let admit = |word| (word & FLAGS == 0).then_some(word + PASS);
        // Acquire pairs with `reopen`, so a pass sees all that the last drain's closure did.
        // A refusal publishes nothing, so it is Relaxed.
        match self
            .word
            .fetch_update(Ordering::Acquire, Ordering::Relaxed, admit)
        {
            Ok(_) => Ok(Pass {
                passes: Arc::clone(self),
            }),
            Err(word) if word & CLOSED != 0 => Err(GateError::Closed),
            Err(_) => Err(GateError::Draining),
        }
    }

    pub(super) fn begin_drain(&self) {
        // Relaxed: only the order of changes to this word matters.
        self.word.fetch_or(DRAINING, Ordering::Relaxed);
    }

    pub(super) fn reopen(&self) {
        // Release publishes the closure's work to the passes that follow.
        self.word.fetch_and(!DRAINING, Ordering::Release);
    }

    pub(super) fn close(&self) {
        // Release, so whoever sees `is_closed` also sees what the closer did before.
        self.word.fetch_or(CLOSED, Ordering::Release);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.read() & CLOSED != 0
    }

    pub(super) fn is_draining(&self) -> bool {
        self.read() & FLAGS == DRAINING
    }

    pub(super) fn in_flight(&self) -> usize {
        usize::try_from(self.read() / PASS).unwrap_or(usize::MAX)
    }

    fn read(&self) -> u64 {
        // Acquire pairs with a pass's drop, so whoever reads zero sees all the passes' work.
        self.word.load(Ordering::Acquire)
    }
}

/// Stands for one piece of work in flight, from [`Gate::try_enter`](super::Gate::try_enter) until
/// it is dropped.
///
/// It borrows nothing, so it can travel with the work to another thread or task.
///
/// # Examples
///
/// ```
/// use teardown_core::gate::Gate;
///
/// let gate = Gate::<()>::new();
/// let pass = gate.try_enter()?;
/// assert_eq!(gate.in_flight(), 1);
///
/// std::thread::spawn(move || drop(pass)).join().unwrap();
/// assert_eq!(gate.in_flight(), 0);
/// # Ok::<(), teardown_core::gate::GateError>(())
/// ```
#[must_use = "the work counts as in flight only while its pass is held"]
pub struct Pass {
    passes: Arc<Passes>,
}

impl Drop for Pass {
    #[inline]
    fn drop(&mut self) {
        // Release publishes this pass's work to the drain.
        let before = self.passes.word.fetch_sub(PASS, Ordering::Release);
        if before & FLAGS != 0 && before & !FLAGS == PASS {
            self.passes.changed.notify();
        }
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pass").finish_non_exhaustive()
    }
}
