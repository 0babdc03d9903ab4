//! [`AwaitChain`], without the feature `await-trace`. It stays empty.

use std::task::{Context, Waker};

#[derive(Debug, Clone)]
pub(crate) struct AwaitChain;

impl AwaitChain {
    pub(crate) const IS_ENABLED: bool = false;

    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn record<R>(&self, waker: &Waker, poll: impl FnOnce(&mut Context<'_>) -> R) -> R {
        poll(&mut Context::from_waker(waker))
    }

    pub(crate) fn is_empty(&self) -> bool {
        true
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        Vec::new()
    }
}
