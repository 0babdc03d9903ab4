//! Time for futures, on any executor.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use super::{Alarm, AlarmKey, pool};
use crate::foundation::sync::now;

/// Ready once the instant has passed.
#[derive(Debug)]
pub(crate) struct Sleep {
    deadline: Instant,
    alarm: Option<AlarmKey>,
}

impl Sleep {
    pub(crate) fn until(deadline: Instant) -> Self {
        Self {
            deadline,
            alarm: None,
        }
    }

    fn cancel(&mut self) {
        if let Some(key) = self.alarm.take() {
            pool().cancel_alarm(key);
        }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.cancel();
        if now() >= self.deadline {
            return Poll::Ready(());
        }
        self.alarm = Some(pool().set_alarm(self.deadline, Arc::new(cx.waker().clone())));
        pool().kick();
        stand_in_for_launcher(cx);
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl Alarm for Waker {
    fn ring(self: Arc<Self>) {
        self.wake_by_ref();
    }
}

/// For a future that is about to wait for an alarm. While the OS refuses the launcher its thread,
/// being polled again is the only way left to notice the time.
pub(crate) fn stand_in_for_launcher(cx: &Context<'_>) {
    if !pool().keeps_time() {
        pool().kick();
        crate::foundation::sync::yield_now();
        cx.waker().wake_by_ref();
    }
}
