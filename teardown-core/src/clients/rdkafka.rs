use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rdkafka::ClientContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{
    FutureProducer, Partitioner, Producer, ProducerContext, PurgeConfig, ThreadedProducer,
};
use rdkafka::util::AsyncRuntime;

use super::wait::{blocking, counted, describing, timed_out};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, SharedClient};
use crate::derive_support::shared_handle::SharedHandle;
use crate::engine::plan::Plan;
use crate::step::outcome::BoxError;

/// Flushes the producer. If time runs out the rest is purged, which fails its delivery futures.
///
/// A clean entry proves that no message was left queued or in flight. It does not prove that they
/// were delivered: one that expired or was rejected leaves the queue too, and only its delivery
/// future says so.
///
/// A producer cannot be closed, so its clones still accept messages, and nothing flushes those.
impl<C, R, Part> BoundedTeardown for FutureProducer<C, R, Part>
where
    C: ClientContext + 'static,
    R: AsyncRuntime,
    Part: Partitioner + Send + Sync + 'static,
{
    fn into_plan(self) -> Plan {
        flush_or_purge("FutureProducer", self)
    }
}

impl<C: ClientContext + 'static, R: AsyncRuntime> SharedHandle for FutureProducer<C, R> {}

/// As for a `FutureProducer`. The context's `delivery` gets the result of each message.
impl<C, Part> BoundedTeardown for ThreadedProducer<C, Part>
where
    C: ProducerContext<Part> + 'static,
    Part: Partitioner + Send + Sync + 'static,
{
    fn into_plan(self) -> Plan {
        flush_or_purge("ThreadedProducer", self)
    }
}

impl<C: ClientContext + 'static, R, Part: Partitioner> HasRole for FutureProducer<C, R, Part> {
    type Role = SharedClient;
}

impl<C: ProducerContext<Part> + 'static, Part: Partitioner> HasRole for ThreadedProducer<C, Part> {
    type Role = SharedClient;
}

impl<C: ProducerContext + 'static> SharedHandle for ThreadedProducer<C> {}

fn flush_or_purge<P, C, Part>(name: &'static str, producer: P) -> Plan
where
    P: Producer<C, Part> + Send + Sync + 'static,
    C: ProducerContext<Part>,
    Part: Partitioner,
{
    let producer = Arc::new(producer);
    let flushed = Arc::new(AtomicBool::new(false));
    let describe = describing(&producer, |producer| {
        let count = usize::try_from(producer.in_flight_count()).unwrap_or(0);
        let messages = counted(count, "message");
        format!("waiting for the brokers to acknowledge {messages}")
    });
    let flush = blocking(describe, {
        let (producer, flushed) = (Arc::clone(&producer), Arc::clone(&flushed));
        move |remaining| {
            producer.flush(remaining).map_err(|error| match error {
                KafkaError::Flush(RDKafkaErrorCode::OperationTimedOut) => timed_out(error),
                _ => error.into(),
            })?;
            flushed.store(true, Ordering::Relaxed);
            Ok::<_, BoxError>(())
        }
    });
    BoundedShutdown::named(name)
        .await_with(flush)
        .release(move || {
            // After a full flush, a purge could only destroy what a clone has sent since.
            if !flushed.load(Ordering::Relaxed) {
                producer.purge(PurgeConfig::default().queue().inflight());
            }
        })
        .into_plan()
}
