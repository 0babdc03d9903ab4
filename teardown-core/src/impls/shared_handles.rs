//! The library's own types and tokio-util's that any clone can close.

use crate::derive_support::shared_handle::SharedHandle;
use crate::gate::Gate;
use crate::reaper::Reaper;
use crate::timer::TimerService;

impl<T: Send + Sync + 'static> SharedHandle for Gate<T> {}

impl SharedHandle for Reaper {}

impl SharedHandle for TimerService {}

#[cfg(feature = "tokio-util")]
impl SharedHandle for tokio_util::sync::CancellationToken {}

#[cfg(feature = "tokio-util")]
impl SharedHandle for tokio_util::task::TaskTracker {}
