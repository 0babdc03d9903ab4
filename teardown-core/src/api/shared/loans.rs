use std::fmt;
use std::future::poll_fn;
use std::ops::Deref;
use std::sync::Arc;
use std::task::{Poll, Waker};

use crate::foundation::sync::Mutex;

#[derive(Default)]
pub(super) struct Loans(Mutex<Tally>);

#[derive(Default)]
struct Tally {
    out: usize,
    teardown: Option<Waker>,
}

impl Loans {
    pub(super) fn lend<T>(self: &Arc<Self>, value: &Arc<T>) -> SharedRef<T> {
        self.0.lock().out += 1;
        SharedRef {
            value: Arc::clone(value),
            loan: Loan(Arc::clone(self)),
        }
    }

    pub(super) async fn all_back(&self) {
        poll_fn(|cx| {
            let mut tally = self.0.lock();
            if tally.out == 0 {
                return Poll::Ready(());
            }
            tally.teardown = Some(cx.waker().clone());
            Poll::Pending
        })
        .await;
    }

    pub(super) fn describe(&self) -> Option<String> {
        match self.0.lock().out {
            0 => None,
            1 => Some("1 loan was still out; the steps run when it comes back".to_owned()),
            out => Some(format!(
                "{out} loans were still out; the steps run when the last comes back"
            )),
        }
    }
}

/// A loan of a [`SharedTeardown`](crate::SharedTeardown)'s value. The steps wait until every loan,
/// and every clone of one, has been dropped.
pub struct SharedRef<T> {
    // Dropped first, so that the value has no other owner by the time the loan counts as back.
    value: Arc<T>,
    loan: Loan,
}

struct Loan(Arc<Loans>);

impl Drop for Loan {
    fn drop(&mut self) {
        let mut tally = self.0.0.lock();
        tally.out -= 1;
        let was_last = tally.out == 0;
        let teardown = tally.teardown.take_if(|_| was_last);
        drop(tally);
        if let Some(teardown) = teardown {
            teardown.wake();
        }
    }
}

impl<T> Deref for SharedRef<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Clone for SharedRef<T> {
    fn clone(&self) -> Self {
        self.loan.0.lend(&self.value)
    }
}

impl<T: fmt::Debug> fmt::Debug for SharedRef<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
