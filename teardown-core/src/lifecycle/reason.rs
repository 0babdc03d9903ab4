use std::fmt;
use std::sync::Arc;

use crate::foundation::escape::Escaped;
use crate::signal::Signal;

/// Why the shutdown was requested.
///
/// It is shown on one line, with control characters escaped: as the signal's name, as the text of
/// the request, or as ``critical task `consumer` panicked``.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reason {
    origin: Origin,
    text: Arc<str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Signal(Signal),
    Request,
    Failure,
}

impl Reason {
    pub(super) fn new(origin: Origin, text: impl fmt::Display) -> Self {
        let text = Escaped(text).to_string().into();
        Self { origin, text }
    }

    pub(super) fn of_signal(signal: Signal, name: impl fmt::Display) -> Self {
        Self::new(Origin::Signal(signal), name)
    }

    /// The signal that requested the shutdown, or `None` if the program did.
    ///
    /// On Windows, Ctrl-C is `Interrupt`, the console's closing is `Hangup`, and Ctrl-Break and the
    /// system's shutdown are `Terminate`.
    pub fn signal(&self) -> Option<Signal> {
        match self.origin {
            Origin::Signal(signal) => Some(signal),
            Origin::Request | Origin::Failure => None,
        }
    }

    /// Whether it came from [`request_failure`](super::Lifecycle::request_failure) or from the end
    /// of a [`Critical`](super::Critical) task. The exit code is then 1.
    pub fn is_failure(&self) -> bool {
        self.origin == Origin::Failure
    }

    pub(super) fn origin(&self) -> Origin {
        self.origin
    }

    /// The first line of what is written about a shutdown.
    pub(super) fn heading(&self) -> String {
        match self.origin {
            Origin::Signal(_) => format!("shutdown on {self}"),
            Origin::Request => format!("shutdown on request: {self}"),
            Origin::Failure => format!("shutdown on a failure: {self}"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
