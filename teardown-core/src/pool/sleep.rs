//! Time for futures, on any executor.

use std::future::{Future, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use super::process::pool;
use super::state::{Alarm, AlarmKey};
use crate::foundation::sync::{now, yield_now};

/// The future's output, or `None` once the deadline has passed. It polls the future at least once.
pub(crate) async fn timeout_at<F: Future>(deadline: Instant, future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    let mut alarm = None;
    poll_fn(|cx| {
        if let Poll::Ready(output) = future.as_mut().poll(cx) {
            return Poll::Ready(Some(output));
        }
        if now() >= deadline {
            return Poll::Ready(None);
        }
        let key = pool().set_alarm(deadline, Arc::new(WakeAlarm(cx.waker().clone())));
        drop(alarm.replace(CancelOnDrop(key)));
        pool().dispatch();
        poll_again_without_clock(cx);
        Poll::Pending
    })
    .await
}

struct CancelOnDrop(AlarmKey);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        pool().cancel_alarm(self.0);
    }
}

struct WakeAlarm(Waker);

impl Alarm for WakeAlarm {
    fn ring(self: Arc<Self>) {
        // The pool held the only reference.
        if let Some(alarm) = Arc::into_inner(self) {
            pool().wake(alarm.0);
        }
    }
}

/// For a future that is about to wait for an alarm. While the OS refuses the clock thread, being
/// polled again is the only way left to notice the time.
pub(crate) fn poll_again_without_clock(cx: &Context<'_>) {
    if !pool().has_timekeeper() {
        yield_now();
        cx.waker().wake_by_ref();
    }
}
