use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use futures_lite::future::block_on;
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{
    BaseRecord, DefaultProducerContext, FutureProducer, FutureRecord, ThreadedProducer,
};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use teardown_core::{BoundedTeardown, Status};
use teardown_tests::PATIENCE;
use tokio::runtime::Runtime;

use super::{assert_clean, in_a_hurry};
use crate::alone::Alone;
use crate::outcome::{ABANDONED, Outcome};
use crate::process::{Process, eventually, role};
use crate::recipes;
use crate::servers::{Server, texts};

fn config(address: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", address);
    config
}

#[test]
fn looks_clean_a_producer_whose_messages_expire() {
    let kafka = Server::producer();
    kafka.process.freeze();

    let mut program = role("alone");
    program.args(["producer", "undelivered"]);
    program
        .env("producer", &kafka.address)
        .env("message_timeout_ms", "500");

    Outcome::of(&mut Process::spawn(&mut program)).assert_blames(&[]);
}

#[test]
fn looks_clean_a_producer_whose_clone_goes_on_sending() {
    let kafka = Server::producer();
    kafka.process.freeze();
    let producer: FutureProducer = config(&kafka.address).create().unwrap();

    assert_clean(&producer.clone().start_teardown().close());

    let record = FutureRecord::<(), _>::to("writes").payload("accepted");
    assert!(producer.send_result(record).is_ok());
}

#[test]
fn a_threaded_producer_in_an_arc_sends_its_queue() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        producer: ThreadedProducer<DefaultProducerContext>,
    }
    let (mut kafka, texts) = (Server::producer(), texts("threaded", 500));
    let producer = config(&kafka.address).set("linger.ms", "200").create();
    let state = Arc::new(State {
        producer: producer.unwrap(),
    });
    for text in &texts {
        let record = BaseRecord::<(), _>::to("writes").payload(text);
        state.producer.send(record).unwrap();
    }

    assert_clean(&state.clone().start_teardown().close());

    // This would discard whatever had not been sent.
    drop(state);
    kafka.assert_holds(&texts);
}

#[test]
fn a_producer_that_runs_out_of_time_fails_its_delivery_futures() {
    let kafka = Server::producer();
    kafka.process.freeze();
    let producer: FutureProducer = config(&kafka.address).create().unwrap();
    let record = FutureRecord::<(), _>::to("writes").payload("undelivered");
    let delivery = producer.send_result(record).unwrap();

    let report = in_a_hurry(producer.clone());

    let status = report.entry("FutureProducer").unwrap().status();
    assert!(matches!(status, Status::Incomplete | Status::Abandoned));
    let (sender, delivered) = mpsc::channel();
    std::thread::spawn(move || sender.send(block_on(delivery).is_ok_and(|sent| sent.is_ok())));
    assert_eq!(delivered.recv_timeout(PATIENCE), Ok(false));
    if status == Status::Incomplete {
        let timeout = KafkaError::Flush(RDKafkaErrorCode::OperationTimedOut);
        let error = report.into_result().unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&timeout));
    }
}

#[test]
fn a_consumer_reads_on_after_a_passing_error() {
    static PROCESSED: AtomicBool = AtomicBool::new(false);
    let (cluster, runtime) = (MockCluster::new(1).unwrap(), Runtime::new().unwrap());
    let _context = runtime.enter();
    cluster.create_topic("writes", 1, 1).unwrap();
    let mut config = config(&cluster.bootstrap_servers());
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
    let mut servers = [Server::consumer(&["finished".into(), "poison".into()])];
    let mut program = Alone::hurried("consumer", &servers);
    program.process.await_line("consumed poison");

    program
        .terminate()
        .assert_blames(&[("client.reader", ABANDONED)]);

    assert_eq!(servers[0].contents(), "finished");
}
