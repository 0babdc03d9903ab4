//! Captures backtraces and looks up their symbols, so that a capture need not wait for a lookup.
//!
//! std's `Backtrace` waits for a lock that every lookup holds, as does a panic while it prints. The
//! `backtrace` crate has a lock of its own, which far less code takes. That one has no `try_lock`
//! either, so [`when_free`] has another thread wait for it.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::{env, mem, thread};

use backtrace::{Backtrace, BacktraceSymbol};

use super::frames::Frame;

/// More wait only if the crate's lock is never let go.
const MOST_WAITING: usize = 1024;

type Callback = Box<dyn FnOnce() + Send>;

/// Written during a lookup of ours, which a capture can thus be sure to avoid.
static LOOKUP: RwLock<()> = RwLock::new(());
/// The callbacks of [`when_free`]. Whoever adds the first one starts the thread that takes them all.
static WAITING: Mutex<Vec<Callback>> = Mutex::new(Vec::new());

/// Calls `callback` on another thread, as soon as that has found the crate's lock free. It is never
/// called if the OS refuses the thread.
pub(super) fn when_free(callback: impl FnOnce() + Send + 'static) {
    let mut callbacks = waiting();
    let is_first = callbacks.is_empty();
    if callbacks.len() < MOST_WAITING {
        callbacks.push(Box::new(callback));
    }
    drop(callbacks);

    let take_all = || mem::take(&mut *waiting());
    let wait = move || {
        let no_lookup = LOOKUP.read();
        backtrace::trace(|_| false);
        drop(no_lookup);
        take_all().into_iter().for_each(|callback| callback());
    };
    let builder = || thread::Builder::new().name("teardown-trace".to_owned());
    if is_first && builder().spawn(wait).is_err() {
        drop(take_all());
    }
}

fn waiting() -> MutexGuard<'static, Vec<Callback>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `None` during a lookup. Never inlined, because `frames` cuts each backtrace at this name.
#[inline(never)]
pub(super) fn capture_leaf() -> Option<Backtrace> {
    let _no_lookup = LOOKUP.try_read().ok()?;
    Some(Backtrace::new_unresolved())
}

/// The frames, innermost first, with one for each inlined call.
pub(super) fn look_up(backtrace: &Backtrace) -> Vec<Frame> {
    let mut backtrace = backtrace.clone();
    let lookup = LOOKUP.write();
    backtrace.resolve();
    drop(lookup);

    let current_dir = env::current_dir().unwrap_or_default();
    let symbols = backtrace.frames().iter().flat_map(|frame| frame.symbols());
    symbols.map(|symbol| frame(symbol, &current_dir)).collect()
}

fn frame(symbol: &BacktraceSymbol, current_dir: &Path) -> Frame {
    let location = symbol.filename().zip(symbol.lineno()).map(|(file, line)| {
        let file =
            (file.strip_prefix(current_dir)).map_or(file.into(), |it| Path::new(".").join(it));
        format!("{}:{line}", file.display()).replace('\\', "/")
    });
    // The alternate form leaves the hash out.
    let symbol = symbol.name().map(|name| format!("{name:#}"));
    Frame {
        symbol: symbol.unwrap_or_default(),
        location,
    }
}
