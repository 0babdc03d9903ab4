//! Keeps a subscriber that panics or gets stuck from taking steps with it.

use std::sync::Arc;
use std::time::Instant;

use tracing::Span;

use crate::foundation::sync::{Mutex, now};
use crate::foundation::time::{Nanos, instant_at};
use crate::foundation::unwind::{catch, contain};

/// A teardown's calls into the subscriber. Once one is seen to be stuck, no step follows it in.
pub(crate) struct Calls {
    pub(crate) patience: Nanos,
    /// When each call that has not returned began, oldest first.
    under_way: Mutex<Vec<Instant>>,
}

impl Calls {
    pub(crate) fn new(patience: Nanos) -> Self {
        Self {
            patience,
            under_way: Mutex::default(),
        }
    }

    /// `None` if the call panicked.
    pub(crate) fn make<R>(&self, call: impl FnOnce() -> R) -> Option<R> {
        let mut under_way = self.under_way.lock();
        let began = now();
        under_way.push(began);
        drop(under_way);

        let result = catch(call).ok();
        let mut under_way = self.under_way.lock();
        if let Ok(position) = under_way.binary_search(&began) {
            under_way.remove(position);
        }
        result
    }

    pub(crate) fn unless_stuck<R>(&self, call: impl FnOnce() -> R) -> Option<R> {
        let oldest = self.under_way.lock().first().copied();
        let is_stuck = oldest.is_some_and(|began| now() >= instant_at(began, self.patience));
        if is_stuck { None } else { self.make(call) }
    }
}

/// A span whose entering, leaving and closing cannot unwind.
pub(crate) struct Scoped(Option<(Arc<Span>, Arc<Calls>)>);

impl Scoped {
    pub(crate) const NONE: Self = Self(None);

    pub(crate) fn new(span: Arc<Span>, calls: &Arc<Calls>) -> Self {
        Self(Some((span, Arc::clone(calls))))
    }

    #[inline]
    pub(crate) fn is_some(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub(crate) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        let Some((span, calls)) = &self.0 else {
            return body();
        };
        let entered = calls.unless_stuck(|| span.enter());
        let result = body();
        if let Some(entered) = entered {
            calls.make(|| drop(entered));
        }
        result
    }
}

impl Drop for Scoped {
    #[inline]
    fn drop(&mut self) {
        if let Some(span) = self.0.take() {
            contain(|| drop(span));
        }
    }
}
