//! What a step says about how to find out where it is stuck.

use std::sync::Weak;

use crate::foundation::thread_state::OsThread;
use crate::report::StuckAt;

pub(crate) type Inspector = dyn Fn() -> Option<StuckAt> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Hint {
    /// Weak, because the inspector may hold the client.
    Ask(Weak<Inspector>),
    Thread(OsThread),
}
