//! A client of async-nats 0.51 that knows whether the server refused a message.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
#[path = "async_nats.rs"]
mod source;

use ::async_nats_0_51 as line;

pub use self::source::WatchedClient;
use super::wait;
