use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use futures_lite::future::block_on;
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use teardown_core::BoundedTeardown;
use teardown_tests::PATIENCE;
use tokio::runtime::Runtime;

use super::assert_clean;
use crate::alone::Alone;
use crate::outcome::ABANDONED;
use crate::process::eventually;
use crate::recipes;
use crate::servers::{Condition, Server};

#[test]
fn a_consumer_reads_on_after_a_passing_error() {
    static PROCESSED: AtomicBool = AtomicBool::new(false);
    let (cluster, runtime) = (MockCluster::new(1).unwrap(), Runtime::new().unwrap());
    let _context = runtime.enter();
    cluster.create_topic("writes", 1, 1).unwrap();
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.bootstrap_servers());
    let producer: FutureProducer = config.create().unwrap();
    let record = FutureRecord::<(), _>::to("writes").payload("behind an error");
    block_on(producer.send(record, PATIENCE)).unwrap();
    let refusal = RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    cluster.request_errors(RDKafkaApiKey::Fetch, &[refusal]);
    config
        .set("group.id", "service")
        .set("enable.auto.offset.store", "false");
    let consumer: Arc<StreamConsumer> = Arc::new(config.create().unwrap());
    let mut partition = TopicPartitionList::new();
    partition
        .add_partition_offset("writes", 0, Offset::Beginning)
        .unwrap();
    consumer.assign(&partition).unwrap();

    let reader = recipes::consumer::read(consumer.clone(), |_| async {
        PROCESSED.store(true, SeqCst)
    });

    eventually(|| PROCESSED.load(SeqCst).then_some(())).expect("the reader has ended");
    assert_clean(&reader.start_teardown().close());
}

#[test]
fn a_consumer_does_not_commit_a_message_that_it_was_aborted_in() {
    let mut servers = [Server::consumer(
        &["finished".into(), "poison".into()],
        Condition::Healthy,
    )];
    let mut program = Alone::hurried("consumer", &servers);
    program.process.await_line("consumed poison");

    program
        .terminate()
        .assert_blames(&[("client.reader", ABANDONED)]);

    assert_eq!(servers[0].contents(), "finished");
}

#[test]
fn a_last_commit_that_is_rejected_is_reported() {
    let mut servers = [Server::consumer(&["read".into()], Condition::Rejecting)];
    let mut program = Alone::start("consumer", &[], &servers);
    program.process.await_line("consumed read");

    let outcome = program.terminate();

    outcome.assert_blames(&[("client.consumer", &["Failed"])]);
    assert_eq!(servers[0].contents(), "");
}
