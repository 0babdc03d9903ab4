//! Where work runs: detached worker threads, and one clock thread that adds them and rings alarms.
//!
//! `README.md` in this folder explains the protocol.

mod offload;
mod process;
mod request;
mod sleep;
mod state;
mod threads;

pub(crate) use process::pool;
pub(crate) use request::{Demand, Lane, Request, Service};
pub(crate) use sleep::{poll_again_without_clock, timeout_at};
pub(crate) use state::{Alarm, AlarmKey};
pub(crate) use threads::{Pool, current_worker};
