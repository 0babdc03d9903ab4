//! The one stream of events that a teardown emits, and the sinks that take them.
//!
//! A sink is foreign code, and may be slow, get stuck or panic. So each has a [queue](Sinks)
//! of its own, which one worker at a time empties, and the schedule bounds every wait for it.

mod event;
mod listener;
mod log;
mod sinks;
mod spans;

pub(crate) use event::{LateEnd, Sink, TeardownEvent};
pub(crate) use listener::ListenerSink;
pub(crate) use log::LogSink;
pub(crate) use sinks::{Delivery, Sinks};
pub(crate) use spans::{SafeSpan, Subscriber};
