//! What the clients' waits share.

use std::error::Error;
use std::io;

pub(super) type BoxError = Box<dyn Error + Send + Sync>;

/// Makes a wait's error `Incomplete`. `TeardownError::downcast_ref` still finds what is inside.
pub(super) fn timed_out(error: impl Into<BoxError>) -> BoxError {
    io::Error::new(io::ErrorKind::TimedOut, error).into()
}

/// "1 connection", "2 connections".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
