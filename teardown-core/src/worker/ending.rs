//! Reads how a piece of work ended, and logs a failure when it happens.

use std::error::Error;
use std::fmt;

use crate::foundation::escape::Escaped;
use crate::foundation::unwind::{Panic, contain};
use crate::report::Status;
use crate::report::cause::{Cause, Source};
use crate::step::kind::StepKind;
use crate::step::outcome::Outcome;

/// Logs the work's error or panic, if it had one, and returns it.
pub(super) fn read_and_log(name: impl fmt::Display, end: Result<Outcome, Panic>) -> Option<Cause> {
    let cause = match end {
        // Not read as a wait's value, in which a timeout would mean that the work is still alive.
        Ok(outcome) => outcome.into_cause(StepKind::Shutdown)?,
        Err(panic) => panic.into(),
    };
    let verb = match cause.status {
        Status::Panicked => "panicked",
        _ => "failed",
    };
    log_error(name, format_args!("{verb}: {}", cause.detail));
    Some(cause)
}

pub(super) fn log_error(name: impl fmt::Display, text: impl fmt::Display) {
    // A subscriber that panics must not keep the failure from being counted.
    contain(|| tracing::error!(target: "teardown_core", "{}: {}", Escaped(name), Escaped(text)));
}

/// The outcome that a step reads as this cause.
pub(super) fn outcome_of(cause: Option<Cause>) -> Outcome {
    let Some(cause) = cause else {
        return Outcome::done();
    };
    match (cause.source, cause.status) {
        (Some(source), _) => Outcome::error(Unboxed(source)),
        (None, Status::Panicked) => Outcome::panic(Box::new(cause.detail)),
        (None, _) => Outcome::text(cause.detail),
    }
}

struct Unboxed(Source);

impl AsRef<dyn Error + Send + Sync> for Unboxed {
    fn as_ref(&self) -> &(dyn Error + Send + Sync + 'static) {
        (*self.0).as_ref()
    }
}
