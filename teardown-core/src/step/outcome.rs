//! What a step gave back, and what that means for its entry.

use std::any::Any;
use std::collections::TryReserveError;
use std::error::Error;
use std::sync::mpsc::RecvTimeoutError;
use std::{fmt, io};

use crate::foundation::unwind::{Panic, catch};
use crate::report::cause::{Cause, Source, chain, find};
use crate::report::{Fatal, Status};
use crate::step::kind::StepKind;

/// Any error that can cross threads.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// A step's value with its type erased.
pub struct Outcome(Value);

enum Value {
    Answer(bool),
    /// Boxed, since an outcome is moved many times and is nearly always an answer.
    Trouble(Box<Trouble>),
}

enum Trouble {
    Error(Source),
    Text(String),
    Panic(Panic),
}

impl Outcome {
    /// The step did its work.
    #[inline]
    pub fn done() -> Self {
        Self::answer(true)
    }

    /// Done, except that `false` from a wait means that the client has not terminated.
    #[inline]
    pub fn answer(terminated: bool) -> Self {
        Self(Value::Answer(terminated))
    }

    /// An error that keeps its type.
    pub fn error(error: impl AsRef<dyn Error + Send + Sync> + Send + Sync + 'static) -> Self {
        Self::trouble(Trouble::Error(Box::new(error)))
    }

    /// An error of which only a description can be kept.
    pub fn text(text: String) -> Self {
        Self::trouble(Trouble::Text(text))
    }

    /// A panic that the step met elsewhere, such as in a thread that it joined.
    pub fn panic(payload: Box<dyn Any + Send>) -> Self {
        Self::trouble(Trouble::Panic(Panic::from_payload(payload)))
    }

    /// Whether it is [`done`](Self::done), which is right for every step.
    #[cfg(any(feature = "tokio", all(test, teardown_model)))]
    pub(crate) fn is_done(&self) -> bool {
        matches!(self.0, Value::Answer(true))
    }

    fn trouble(trouble: Trouble) -> Self {
        Self(Value::Trouble(Box::new(trouble)))
    }

    /// Whether it is an error with an `E` in its chain. This calls into the client's error.
    pub(crate) fn is_caused_by<E: Error + 'static>(&self) -> bool {
        let Value::Trouble(trouble) = &self.0 else {
            return false;
        };
        let Trouble::Error(source) = &**trouble else {
            return false;
        };
        catch(|| chain((**source).as_ref()).any(<dyn Error>::is::<E>)).unwrap_or(false)
    }

    /// What went wrong, if anything. This calls into the client's error, so it is for workers.
    #[inline]
    pub(crate) fn into_cause(self, step: StepKind) -> Option<Cause> {
        let in_wait = step == StepKind::AwaitTermination;
        match self.0 {
            Value::Answer(false) if in_wait => Some(Cause::new(Status::Incomplete, "")),
            Value::Answer(_) => None,
            Value::Trouble(trouble) => trouble.into_cause(in_wait),
        }
    }
}

impl Trouble {
    #[cold]
    fn into_cause(self, in_wait: bool) -> Option<Cause> {
        match self {
            Self::Error(source) if in_wait && is_cancelled_task((*source).as_ref()) => None,
            Self::Error(source) => Some(read_error(source, in_wait)),
            Self::Text(text) => Some(Cause::new(Status::Failed, text)),
            Self::Panic(panic) => Some(panic.into()),
        }
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome").finish_non_exhaustive()
    }
}

fn read_error(source: Source, in_wait: bool) -> Cause {
    let error = (*source).as_ref();
    let anywhere = |test: fn(&(dyn Error + 'static)) -> bool| {
        catch(|| chain(error).any(test)).unwrap_or(false)
    };
    let fatal = anywhere(is_fatal);
    let status = if anywhere(is_panic) {
        Status::Panicked
    } else if in_wait && !fatal && anywhere(is_timeout) {
        Status::Incomplete
    } else {
        Status::Failed
    };
    // Taken now, so that printing a report runs no client code.
    let detail = catch(|| describe(error)).unwrap_or_else(|panic| {
        format!(
            "an error that panicked when shown: {}",
            panic.into_message()
        )
    });
    Cause {
        status,
        fatal,
        detail,
        source: Some(source),
    }
}

/// The error and its sources, less those that an outer one has already quoted.
fn describe(error: &(dyn Error + 'static)) -> String {
    let mut text = error.to_string();
    for source in chain(error).skip(1).map(ToString::to_string) {
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    text
}

fn is_io(error: &(dyn Error + 'static), kind: io::ErrorKind) -> bool {
    find::<io::Error>(error).is_some_and(|error| error.kind() == kind)
}

fn is_fatal(error: &(dyn Error + 'static)) -> bool {
    find::<Fatal>(error).is_some()
        || find::<TryReserveError>(error).is_some()
        || is_io(error, io::ErrorKind::OutOfMemory)
}

fn is_timeout(error: &(dyn Error + 'static)) -> bool {
    #[cfg(feature = "tokio")]
    if find::<tokio::time::error::Elapsed>(error).is_some() {
        return true;
    }
    is_io(error, io::ErrorKind::TimedOut) || find(error) == Some(&RecvTimeoutError::Timeout)
}

#[cfg(feature = "tokio")]
fn is_panic(error: &(dyn Error + 'static)) -> bool {
    find(error).is_some_and(tokio::task::JoinError::is_panic)
}

/// Waiting for an aborted task gives this. As the source of another error it is still a failure,
/// since there it says that a client lost a task that it needed.
#[cfg(feature = "tokio")]
fn is_cancelled_task(error: &(dyn Error + 'static)) -> bool {
    find(error).is_some_and(tokio::task::JoinError::is_cancelled)
}

#[cfg(not(feature = "tokio"))]
fn is_cancelled_task(_: &(dyn Error + 'static)) -> bool {
    false
}

#[cfg(not(feature = "tokio"))]
fn is_panic(_: &(dyn Error + 'static)) -> bool {
    false
}
