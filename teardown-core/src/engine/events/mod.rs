//! The one stream of events that a teardown emits, and the sinks that take them.
//!
//! A sink is foreign code, and may be slow, get stuck or panic. So each has a [queue](EventQueues)
//! of its own, which one worker at a time empties, and the schedule bounds every wait for it.

mod event;
mod listener;
mod log;
mod queue;
mod spans;

pub(crate) use event::{LateEnd, Sink, TeardownEvent};
pub(crate) use listener::ListenerSink;
pub(crate) use log::LogSink;
pub(crate) use queue::{Delivery, EventQueues};
pub(crate) use spans::{SafeSpan, Subscriber};
