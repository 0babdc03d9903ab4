//! Without the `tokio` feature there is no runtime, no probe of one, and no clock of its.

use std::future::Future;
use std::sync::Weak;

use crate::engine::plan::options::Options;
use crate::foundation::time::Nanos;
use crate::pool::Alarm;

#[derive(Clone)]
pub(crate) struct Runtime;

impl Runtime {
    pub(crate) fn has_handle(&self) -> bool {
        false
    }

    pub(crate) fn current() -> Self {
        Self
    }

    pub(crate) fn take_from(_: &mut Options) -> Option<Self> {
        None
    }

    pub(crate) fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        body()
    }

    pub(crate) async fn while_alive<F: Future>(&self, future: F) -> Option<F::Output> {
        Some(future.await)
    }

    pub(crate) fn is_gone(&self) -> bool {
        false
    }

    pub(crate) fn probe(&self) -> Option<RuntimeProbe> {
        None
    }
}

#[derive(Clone)]
pub(crate) enum RuntimeProbe {}

impl RuntimeProbe {
    pub(crate) fn send_to_own() -> Option<Self> {
        None
    }

    pub(crate) fn has_run(&self) -> bool {
        match *self {}
    }
}

pub(crate) enum TokioClock {}

impl TokioClock {
    pub(crate) fn of(_: &Runtime, _: Weak<dyn Alarm>) -> Option<Self> {
        None
    }

    pub(crate) fn read(&mut self, _: Nanos, _: Option<Nanos>) -> Nanos {
        match *self {}
    }

    pub(crate) fn real_time_of(&self, _: Nanos) -> Nanos {
        match *self {}
    }

    pub(crate) fn ring_at(&mut self, _: Option<Nanos>) {
        match *self {}
    }

    pub(crate) fn stop(&mut self) {
        match *self {}
    }

    pub(crate) fn let_run(&mut self) -> Option<Box<dyn FnOnce() + Send>> {
        match *self {}
    }
}

pub(crate) fn waiting_would_stall(_has_async_steps: bool) -> bool {
    false
}

pub(crate) async fn timeout_on_its_clock<F: Future>(
    _: std::time::Duration,
    future: F,
) -> Option<F::Output> {
    Some(future.await)
}
