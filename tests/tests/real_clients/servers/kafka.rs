use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use teardown_tests::PATIENCE;

use super::{Condition, Server};
use crate::process::{Process, role};

impl Server {
    /// An empty mock cluster.
    pub fn producer() -> Self {
        Self::producer_that_is(Condition::Healthy)
    }

    pub fn producer_that_is(condition: Condition) -> Self {
        let (process, address, config) = cluster(&format!("{condition:?}"));
        let contents = Box::new(move || {
            let reader: BaseConsumer = config.create().unwrap();
            let (_, count) = reader.fetch_watermarks("writes", 0, PATIENCE).unwrap();
            reader.assign(&partition()).unwrap();
            let next = |_| {
                let message = reader.poll(PATIENCE).unwrap().unwrap();
                String::from_utf8_lossy(message.payload().unwrap()).into_owned()
            };
            (0..count).map(next).collect()
        });
        Self {
            name: "producer",
            address,
            process,
            contents,
        }
    }

    /// A mock cluster with `texts` to read. Its contents are those that the group has committed.
    pub fn consumer(texts: &[String], condition: Condition) -> Self {
        let (process, address, config) = match condition {
            Condition::Rejecting => cluster("RejectingCommits"),
            _ => cluster(&format!("{condition:?}")),
        };
        let producer: BaseProducer = config.create().unwrap();
        for text in texts {
            let record = BaseRecord::<(), _>::to("writes").payload(text);
            producer.send(record).unwrap();
        }
        producer.flush(PATIENCE).unwrap();

        let texts = texts.to_vec();
        let contents = Box::new(move || {
            let reader: BaseConsumer = config.create().unwrap();
            let committed = reader.committed_offsets(partition(), PATIENCE).unwrap();
            match committed.elements()[0].offset() {
                Offset::Offset(count) => texts[..count.try_into().unwrap()].concat(),
                _ => String::new(),
            }
        });
        Self {
            name: "consumer",
            address,
            process,
            contents,
        }
    }
}

fn cluster(condition: &str) -> (Process, String, ClientConfig) {
    let mut process = Process::spawn(role("kafka").arg(condition));
    let address = process.await_line("listening on ");
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", &address)
        .set("group.id", "service")
        .set("enable.auto.commit", "false");
    (process, address, config)
}

fn partition() -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    list.add_partition_offset("writes", 0, Offset::Beginning)
        .unwrap();
    list
}
