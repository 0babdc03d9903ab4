use std::future::Future;

use super::RuntimeGone;
use crate::engine::plan::Options;

#[derive(Clone)]
pub(crate) struct Runtime;

impl Runtime {
    pub(crate) fn current() -> Self {
        Self
    }

    pub(crate) fn overridden(self, _: &mut Options) -> Self {
        self
    }

    pub(crate) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        body()
    }

    pub(crate) async fn while_alive<F: Future>(&self, future: F) -> Result<F::Output, RuntimeGone> {
        Ok(future.await)
    }

    pub(crate) fn is_gone(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub(crate) struct StallProbe {}

impl StallProbe {
    pub(crate) fn send() -> Option<Self> {
        None
    }

    pub(crate) fn explanation(&self) -> &'static str {
        ""
    }
}

pub(crate) fn waiting_would_stall(_has_async_steps: bool) -> bool {
    false
}
