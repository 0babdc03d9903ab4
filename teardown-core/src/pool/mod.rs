//! Where work runs: detached worker threads, and one clock thread that adds them and rings alarms.
//!
//! tokio can do neither job. One blocked step can stall its timer, its blocking pool stops at 512
//! threads, and a runtime's drop waits for that pool.

mod clock;
mod hand_over;
mod process;
mod request;
mod sleep;
mod state;
mod threads;

pub(crate) use process::pool;
pub(crate) use request::{Lane, Request, Service, Share};
pub(crate) use sleep::{poll_again_without_clock, timeout_at};
pub(crate) use state::{Alarm, AlarmKey, RETRY};
pub(crate) use threads::{Pool, current_worker};
