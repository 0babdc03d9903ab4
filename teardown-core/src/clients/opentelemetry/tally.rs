//! Counts what enters a processor and what its exporter delivers. The SDK discards the result of
//! most exports, and drops what does not fit its queue.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

use super::super::counted;
use super::super::sdk::error::{OTelSdkError, OTelSdkResult};

#[derive(Debug, Default)]
pub(super) struct Tally {
    accepted: AtomicUsize,
    /// The calls that are passing an item to the processor.
    passing: AtomicUsize,
    is_closed: AtomicBool,
    exports: Mutex<Exports>,
}

#[derive(Debug, Default)]
struct Exports {
    delivered: usize,
    failed: usize,
    last_error: Option<String>,
}

impl Tally {
    /// Counts an item and passes it on, unless the processor is shutting down.
    pub(super) fn accept(&self, pass_on: impl FnOnce()) {
        struct Passing<'a>(&'a AtomicUsize);
        impl Drop for Passing<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, SeqCst);
            }
        }
        // Not a read lock, since a processor may log, and so come here again.
        self.passing.fetch_add(1, SeqCst);
        let _passing = Passing(&self.passing);
        if !self.is_closed.load(SeqCst) {
            self.accepted.fetch_add(1, SeqCst);
            pass_on();
        }
    }

    /// Returns once every counted item has reached the processor, so that none misses the last export.
    pub(super) fn close(&self) {
        self.is_closed.store(true, SeqCst);
        while self.passing.load(SeqCst) > 0 {
            thread::sleep(Duration::from_millis(1));
        }
    }

    pub(super) fn record(&self, count: usize, result: &OTelSdkResult) {
        let mut exports = self.exports();
        match result {
            Ok(()) => exports.delivered += count,
            Err(error) => {
                exports.failed += count;
                exports.last_error = Some(error.to_string());
            }
        }
    }

    pub(super) fn describe(&self, noun: &str) -> String {
        let exports = self.exports();
        let ended = exports.delivered + exports.failed;
        let left = counted(self.accepted.load(SeqCst).saturating_sub(ended), noun);
        format!("waiting for the export of up to {left}")
    }

    /// What the provider's shutdown means, given the counts.
    pub(super) fn judge(&self, noun: &str, shutdown: OTelSdkResult) -> io::Result<()> {
        let (exports, accepted) = (self.exports(), self.accepted.load(SeqCst));
        let lost = accepted.saturating_sub(exports.delivered);
        if lost == 0 || shutdown.as_ref().is_err_and(is_timeout) {
            return shutdown.map_err(into_io);
        }
        let why = match (&exports.last_error, shutdown) {
            (Some(error), _) => format!("the last error was: {error}"),
            (None, Err(error)) => format!("the shutdown failed: {error}"),
            (None, Ok(())) => "the processor's queue was full".to_owned(),
        };
        let all = counted(accepted, noun);
        Err(io::Error::other(format!("lost {lost} of {all}; {why}")))
    }

    fn exports(&self) -> MutexGuard<'_, Exports> {
        self.exports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A provider hands on its processors' errors only as the `Debug` text of a list.
pub(super) fn is_timeout(error: &OTelSdkError) -> bool {
    match error {
        OTelSdkError::InternalFailure(list) => list.contains("Timeout("),
        _ => matches!(error, OTelSdkError::Timeout(_)),
    }
}

/// A timeout makes the entry `Incomplete`. `TeardownError::downcast_ref` still finds the SDK's error.
pub(super) fn into_io(error: OTelSdkError) -> io::Error {
    match is_timeout(&error) {
        true => io::Error::new(io::ErrorKind::TimedOut, error),
        false => io::Error::other(error),
    }
}
