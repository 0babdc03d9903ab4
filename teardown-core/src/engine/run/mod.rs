//! A started teardown: its state behind a lock, driven by the clock and by workers.

mod completion;
mod handle;
mod host;
mod inspect;
mod late_steps;
mod observer;
mod start;
mod teardown;
mod worker;

pub(crate) use handle::RunHandle;
#[cfg(feature = "lifecycle")]
pub(crate) use late_steps::given_up_steps_are_running;
#[cfg(feature = "lifecycle")]
pub(crate) use observer::observe_teardowns;
pub(crate) use teardown::Run;
