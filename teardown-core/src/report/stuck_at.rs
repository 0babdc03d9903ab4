//! What a step was doing when it did not end.

use std::fmt;

use crate::foundation::await_chain::AwaitChain;
use crate::foundation::escape::Escaped;

/// What an entry that ran out of time was doing, such as `blocked in sendto on TCP 10.0.3.7:9092
/// with 3.7 MB unsent`.
///
/// It is shown on one line, with control characters escaped. The wording is for people, and may
/// change. Showing a chain of awaits looks up its symbols, which can take half a second the first
/// time.
#[derive(Clone)]
pub struct StuckAt(Finding);

#[derive(Clone)]
enum Finding {
    Described(String),
    Awaiting(AwaitChain),
}

impl StuckAt {
    /// `text` goes on from the step's name, as in "shutdown, *waiting for 3 tasks*".
    pub(crate) fn described(text: String) -> Self {
        Self(Finding::Described(text))
    }

    /// The chain may be recorded after this call.
    pub(crate) fn awaiting(chain: AwaitChain) -> Self {
        Self(Finding::Awaiting(chain))
    }

    pub(crate) fn is_await_chain(&self) -> bool {
        matches!(self.0, Finding::Awaiting(_))
    }

    /// False for a chain that has not been recorded.
    pub(crate) fn says_something(&self) -> bool {
        !matches!(&self.0, Finding::Awaiting(chain) if chain.is_empty())
    }

    /// `None` for a chain of awaits, which is too slow to show inside a deadline.
    pub(crate) fn description(&self) -> Option<&str> {
        match &self.0 {
            Finding::Described(text) => Some(text),
            Finding::Awaiting(_) => None,
        }
    }

    pub(super) fn await_chain(&self) -> Vec<String> {
        match &self.0 {
            Finding::Described(_) => Vec::new(),
            Finding::Awaiting(chain) => chain.lines(),
        }
    }

    /// The text with nothing escaped.
    pub(super) fn raw(&self) -> String {
        match (self.description(), &self.await_chain()[..]) {
            (Some(text), _) => text.to_owned(),
            (None, []) => "pending in an await for which the binary has no symbols".to_owned(),
            (None, lines) => lines
                .iter()
                .map(|line| line.trim())
                .collect::<Vec<_>>()
                .join(", "),
        }
    }
}

impl fmt::Display for StuckAt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(self.raw()).fmt(f)
    }
}

impl fmt::Debug for StuckAt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.description().unwrap_or("a chain of awaits");
        f.debug_tuple("StuckAt").field(&text).finish()
    }
}
