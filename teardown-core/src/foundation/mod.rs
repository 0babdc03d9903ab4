//! What every other layer stands on: locks and clocks, panic containment, escaping and the OS.

pub(crate) mod await_chain;
pub(crate) mod escape;
pub(crate) mod handler;
pub(crate) mod notifier;
pub(crate) mod number_map;
pub(crate) mod platform;
pub(crate) mod slots;
pub(crate) mod sync;
pub(crate) mod thread_limits;
pub(crate) mod thread_state;
pub(crate) mod time;
pub(crate) mod unwind;
