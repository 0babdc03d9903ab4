//! Keeps a panic in foreign code from unwinding through ours.

use std::any::Any;
use std::future::{Future, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

/// What a panic said.
#[derive(Debug)]
#[expect(
    clippy::box_collection,
    reason = "so that the result of a caught call fits in registers"
)]
pub(crate) struct Panic(Box<String>);

impl Panic {
    pub(crate) fn from_payload(payload: Box<dyn Any + Send>) -> Self {
        let message = match payload.downcast_ref::<&str>() {
            Some(text) => text,
            None => (payload.downcast_ref::<String>()).map_or("(no message)", String::as_str),
        };
        let panic = Self(Box::new(message.to_owned()));
        // A payload's own `Drop` may panic, with another such payload.
        if let Err(next) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
            std::mem::forget(next);
        }
        panic
    }

    pub(crate) fn into_message(self) -> String {
        *self.0
    }
}

#[inline]
pub(crate) fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Panic> {
    catch_unwind(AssertUnwindSafe(body)).map_err(Panic::from_payload)
}

/// Catches a panic in a poll. The future is not dropped during the panic, since a second one would
/// abort.
pub(crate) fn catching<F: Future + Unpin>(
    mut future: F,
) -> impl Future<Output = Result<F::Output, Panic>> + Unpin {
    poll_fn(move |cx| poll_caught(Pin::new(&mut future), cx, Panic::from_payload))
}

pub(crate) fn catch_async<F: Future>(future: F) -> impl Future<Output = Result<F::Output, Panic>> {
    catch_async_as(future, Panic::from_payload)
}

/// Like [`catch_async`], with `read` making the error from the panic's payload.
pub(crate) async fn catch_async_as<F: Future, E>(
    future: F,
    read: impl Fn(Box<dyn Any + Send>) -> E,
) -> Result<F::Output, E> {
    let mut future = pin!(future);
    poll_fn(move |cx| poll_caught(future.as_mut(), cx, &read)).await
}

#[inline]
fn poll_caught<F: Future, E>(
    future: Pin<&mut F>,
    cx: &mut Context<'_>,
    read: impl FnOnce(Box<dyn Any + Send>) -> E,
) -> Poll<Result<F::Output, E>> {
    match catch_unwind(AssertUnwindSafe(|| future.poll(cx))) {
        Ok(poll) => poll.map(Ok),
        Err(payload) => Poll::Ready(Err(read(payload))),
    }
}

/// For code whose panic has no entry to go to. The panic hook has already printed it.
pub(crate) fn contain(body: impl FnOnce()) {
    _ = catch(body);
}
