use std::sync::Arc;

use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::{error::KafkaError, message::OwnedMessage};
use teardown_core::worker::Task;

/// The consumer must have `enable.auto.offset.store` set to `false`.
pub fn read<F>(consumer: Arc<StreamConsumer>, process: fn(OwnedMessage) -> F) -> Task
where
    F: Future<Output = ()> + Send + 'static,
{
    Task::spawn("reader", async move |stop| {
        loop {
            let received = tokio::select! {
                biased;
                () = stop.stopped() => return Ok(()),
                received = consumer.recv() => received,
            };
            match received {
                Ok(message) => {
                    process(message.detach()).await;
                    if let Err(error) = consumer.store_offset_from_message(&message) {
                        tracing::warn!(%error, "the message will be delivered again");
                    }
                }
                Err(error @ KafkaError::MessageConsumptionFatal(_)) => return Err(error),
                Err(error) => tracing::warn!(%error, "the consumer will try again"),
            }
        }
    })
}
