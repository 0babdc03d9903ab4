use std::sync::Arc;

use rdkafka::consumer::{CommitMode, Consumer, StreamConsumer};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::OwnedMessage;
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

/// A commit is `Ok` if it succeeds for any partition, so it is repeated until none is left.
pub fn commit_and_close(consumer: StreamConsumer) -> KafkaResult<()> {
    loop {
        match consumer.commit_consumer_state(CommitMode::Sync) {
            Ok(()) => {}
            Err(KafkaError::ConsumerCommit(RDKafkaErrorCode::NoOffset)) => return Ok(()),
            Err(error) => return Err(error),
        }
    }
}
