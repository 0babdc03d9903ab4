//! Compiled once for each line of rdkafka.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures_lite::future::block_on;
use teardown_core::{BoundedTeardown, Status};
use teardown_tests::PATIENCE;

use super::line::error::{KafkaError, RDKafkaErrorCode};
use super::line::mocking::MockCluster;
use super::line::producer::{
    BaseRecord, DefaultProducerContext, DeliveryFuture, DeliveryResult, FutureProducer,
    FutureRecord, Producer, ProducerContext, ThreadedProducer,
};
use super::line::types::{RDKafkaApiKey, RDKafkaRespErr};
use super::line::{ClientConfig, ClientContext};
use super::wrappers::CountingContext;
use crate::claims::{assert_clean, assert_failed, in_a_hurry, patiently};
use crate::servers::{Server, texts};

fn config(address: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", address);
    config
}

fn cluster() -> (MockCluster<'static, DefaultProducerContext>, ClientConfig) {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("writes", 1, 1).unwrap();
    let config = config(&cluster.bootstrap_servers());
    (cluster, config)
}

fn counting(config: &ClientConfig, texts: &[String]) -> ThreadedProducer<CountingContext> {
    let producer: ThreadedProducer<_> =
        (config.create_with_context(CountingContext::default())).unwrap();
    for text in texts {
        let record = BaseRecord::<(), _>::to("writes").payload(text);
        producer.send(record).unwrap();
    }
    producer
}

fn send(producer: &FutureProducer) -> DeliveryFuture {
    let record = FutureRecord::<(), _>::to("writes").payload("text");
    producer.send_result(record).unwrap()
}

#[test]
fn messages_that_expired_are_counted() {
    let kafka = Server::producer();
    kafka.process.freeze();
    let mut config = config(&kafka.address);
    let producer = counting(config.set("message.timeout.ms", "500"), &texts("late", 3));

    assert_failed(&patiently(producer), "3 messages could not be delivered");
}

#[test]
fn a_message_that_was_rejected_before_the_teardown_is_counted_and_passed_on() {
    struct Telling(mpsc::Sender<bool>);
    impl ClientContext for Telling {}
    impl ProducerContext for Telling {
        type DeliveryOpaque = ();
        fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
            self.0.send(result.is_ok()).unwrap();
        }
    }
    let ((cluster, config), (tell, told)) = (cluster(), mpsc::channel());
    let refusal = RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    cluster.request_errors(RDKafkaApiKey::Produce, &[refusal]);
    let context = CountingContext::new(Telling(tell));
    let producer: ThreadedProducer<_> = config.create_with_context(context).unwrap();
    (producer.send(BaseRecord::<(), _>::to("writes").payload("text"))).unwrap();
    assert_eq!(told.recv_timeout(PATIENCE), Ok(false));

    assert_failed(&patiently(producer), "TopicAuthorizationFailed");
}

#[test]
fn a_fatal_error_is_reported() {
    let (cluster, mut config) = cluster();
    let fatal = RDKafkaRespErr::RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER;
    cluster.request_errors(RDKafkaApiKey::Produce, &[fatal]);
    let producer: FutureProducer = config.set("enable.idempotence", "true").create().unwrap();
    assert!(block_on(send(&producer)).unwrap().is_err());

    assert_failed(&patiently(producer), "fatal error");
}

#[test]
fn an_open_transaction_is_reported_and_a_committed_one_is_not() {
    let (_cluster, mut config) = cluster();
    let mut in_a_transaction = |name| {
        let producer: FutureProducer = config.set("transactional.id", name).create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        producer.begin_transaction().unwrap();
        drop(send(&producer));
        producer
    };
    let (open, committed) = (in_a_transaction("open"), in_a_transaction("committed"));
    committed.commit_transaction(PATIENCE).unwrap();

    assert_failed(&patiently(open), "a transaction was open");
    assert_clean(&patiently(committed));
}

#[test]
fn the_flush_overrides_a_long_linger() {
    let (mut kafka, texts) = (Server::producer(), texts("lingering", 500));
    let mut config = config(&kafka.address);
    let producer = counting(config.set("linger.ms", "200000"), &texts);

    let options = teardown_core::Options::new().timeout(Duration::from_secs(10));
    assert_clean(&producer.start_teardown_with(options).close());

    kafka.assert_holds(&texts);
}

#[test]
fn looks_clean_a_future_producer_whose_delivery_future_is_dropped() {
    let kafka = Server::producer();
    kafka.process.freeze();
    let mut config = config(&kafka.address);
    let producer = config.set("message.timeout.ms", "500").create().unwrap();
    drop(send(&producer));

    assert_clean(&patiently(producer));
}

#[test]
fn looks_clean_a_producer_whose_clone_goes_on_sending() {
    let (_cluster, config) = cluster();
    let producer: FutureProducer = config.create().unwrap();

    assert_clean(&patiently(producer.clone()));

    drop(send(&producer));
}

#[test]
fn a_threaded_producer_in_an_arc_sends_its_queue() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        producer: ThreadedProducer<CountingContext>,
    }
    let (mut kafka, texts) = (Server::producer(), texts("threaded", 500));
    let producer = counting(config(&kafka.address).set("linger.ms", "200"), &texts);
    let state = Arc::new(State { producer });

    assert_clean(&patiently(state.clone()));

    // This would discard whatever had not been sent.
    drop(state);
    kafka.assert_holds(&texts);
}

#[test]
fn a_producer_that_runs_out_of_time_fails_its_delivery_futures() {
    let kafka = Server::producer();
    kafka.process.freeze();
    let producer: FutureProducer = config(&kafka.address).create().unwrap();
    let delivery = send(&producer);

    let report = in_a_hurry(producer.clone());

    assert!(report.elapsed() > Duration::from_millis(1_800), "{report}");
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
