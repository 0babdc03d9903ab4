//! Counts the errors and panics of long-lived work that came after its teardown had started.
//!
//! The work learns of that start only at its turn, which may be much later. So until then it keeps
//! the times of its latest failures.

use std::collections::VecDeque;
use std::error::Error;
use std::time::Instant;
use std::{fmt, mem};

use super::ending::read_and_log;
use crate::foundation::sync::{Mutex, now};
use crate::foundation::unwind::{Panic, catch};
use crate::report::Status;
use crate::report::cause::{Cause, Source};
use crate::step::outcome::Outcome;

/// With more failures than this between a teardown's start and the work's turn, the count is given
/// as "at least".
const MOST_RECENT: usize = 1024;

#[derive(Default)]
pub(crate) struct Failures(Mutex<State>);

#[derive(Default)]
struct State {
    tally: Tally,
    /// The latest failure of each `ErrorKind`.
    examples: Vec<(Instant, Cause)>,
    /// Until it is set, only an error's text is kept, since the error may own a job or a client.
    keeps_errors: bool,
}

enum Tally {
    /// No teardown has reached the work. Each failure has its time and its number of jobs.
    Recent(VecDeque<(Instant, usize)>),
    SinceStart {
        count: usize,
        is_lower_bound: bool,
    },
}

impl Default for Tally {
    fn default() -> Self {
        Self::Recent(VecDeque::new())
    }
}

impl Failures {
    /// Logs the end of `count` pieces of work and counts it, unless it was a success. Gives the text
    /// of a failure.
    #[inline]
    pub(super) fn record<N: fmt::Display>(
        &self,
        name: impl FnOnce() -> N,
        count: usize,
        end: Result<Outcome, Panic>,
    ) -> Option<String> {
        if end.as_ref().is_ok_and(Outcome::is_done) {
            return None;
        }
        // The error's `Drop` is the user's code.
        catch(|| self.record_failure(&name(), count, end)).ok()?
    }

    #[cold]
    fn record_failure(
        &self,
        name: &dyn fmt::Display,
        count: usize,
        end: Result<Outcome, Panic>,
    ) -> Option<String> {
        let mut cause = read_and_log(name, end)?;
        cause.detail = format!("{name}: {}", cause.detail);
        let text = cause.detail.clone();
        super::total::add(count, &text);
        let mut state = self.0.lock();
        let time = now();
        match &mut state.tally {
            Tally::SinceStart { count: total, .. } => *total += count,
            Tally::Recent(recent) => {
                if recent.len() == MOST_RECENT {
                    recent.pop_front();
                }
                recent.push_back((time, count));
            }
        }
        let unkept = cause.source.take_if(|_| !state.keeps_errors);
        let same_kind = (state.examples.iter()).position(|(_, it)| it.kind() == cause.kind());
        let replaced = same_kind.map(|at| state.examples.swap_remove(at));
        state.examples.push((time, cause));
        drop(state);
        drop((unkept, replaced));
        Some(text)
    }

    /// From now on errors are kept whole, so that a report can be searched for their type.
    pub(super) fn keep_errors(&self) {
        self.0.lock().keeps_errors = true;
    }

    /// Forgets the failures from before a teardown's start. Only the first call counts.
    pub(super) fn count_from(&self, start: Instant) {
        let mut state = self.0.lock();
        let Tally::Recent(recent) = &state.tally else {
            return;
        };
        let since_start = recent.iter().filter(|(time, _)| *time >= start);
        state.tally = Tally::SinceStart {
            is_lower_bound: since_start.clone().count() == MOST_RECENT,
            count: since_start.map(|(_, count)| count).sum(),
        };
        let examples = mem::take(&mut state.examples).into_iter();
        let earlier: Vec<_>;
        (state.examples, earlier) = examples.partition(|(time, _)| *time >= start);
        drop(state);
        drop(earlier);
    }

    /// The count since [`count_from`](Self::count_from), with the most serious failure as its cause.
    pub(super) fn cause(&self, noun: &str) -> Option<Cause> {
        let mut state = self.0.lock();
        let Tally::SinceStart {
            count,
            is_lower_bound,
        } = state.tally
        else {
            return None;
        };
        let examples = state.examples.iter_mut().map(|(_, cause)| cause);
        let seriousness = |cause: &&mut Cause| (cause.fatal, cause.status == Status::Panicked);
        let worst = examples.max_by_key(seriousness)?;
        let text = format!(
            "{}{} failed during the shutdown{} {}",
            if is_lower_bound { "at least " } else { "" },
            Count(count, noun),
            if count == 1 { ":" } else { ", such as" },
            worst.detail,
        );
        let counted = |source| -> Source {
            let text = text.clone();
            Box::new(Box::<dyn Error + Send + Sync>::from(Counted {
                text,
                source,
            }))
        };
        Some(Cause {
            source: worst.source.take().map(counted),
            ..Cause::new(worst.status, text)
        })
    }
}

/// A number with its noun, whose plural ends in `s`.
pub(super) struct Count<'a>(pub(super) usize, pub(super) &'a str);

impl fmt::Display for Count<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(count, noun) = *self;
        write!(f, "{count} {noun}{}", if count == 1 { "" } else { "s" })
    }
}

/// One of the errors, under a text that counts them all.
struct Counted {
    text: String,
    source: Source,
}

impl fmt::Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

// By hand, because thiserror cannot reach a source that lies behind `AsRef`.
impl Error for Counted {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some((*self.source).as_ref())
    }
}
