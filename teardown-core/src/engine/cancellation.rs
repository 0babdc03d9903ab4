//! How a pending step is dropped from outside the future that runs it.

use std::cell::Cell;
use std::future::{Future, poll_fn};
use std::pin::Pin;
use std::task::Poll;

use crate::foundation::sync::thread_local;

thread_local! {
    /// Set during a poll that is to drop the pending step.
    static IS_CANCELLING: Cell<bool> = const { Cell::new(false) };
}

/// The step's output, or `None` if it is cancelled. That happens only after a first poll.
pub(super) fn unless_cancelled<F: Future + Unpin>(
    mut step: F,
) -> impl Future<Output = Option<F::Output>> {
    poll_fn(move |cx| match IS_CANCELLING.with(Cell::take) {
        true => Poll::Ready(None),
        false => Pin::new(&mut step).poll(cx).map(Some),
    })
}

/// Has the first [`unless_cancelled`] that `poll` reaches end, and says whether there was one.
pub(super) fn cancel_during<R>(poll: impl FnOnce() -> R) -> (R, bool) {
    IS_CANCELLING.with(|flag| flag.set(true));
    (poll(), !IS_CANCELLING.with(Cell::take))
}
