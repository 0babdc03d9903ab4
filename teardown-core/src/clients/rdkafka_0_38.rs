//! A producer's context for rdkafka 0.38 that counts failed deliveries.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
#[path = "rdkafka.rs"]
mod source;

use ::rdkafka_0_38 as line;

pub use self::source::CountingContext;
use super::wait;
