//! The recipe for rumqttc, with mosquitto.

use std::time::Duration;

use rumqttc::{AsyncClient, Event, EventLoop, MqttOptions, Packet, QoS};
use rustix::process::Signal;
use teardown_core::worker::Task;
use teardown_writer_tests::recipes::mqtt::drive;
use tokio::time::{sleep, timeout};

use crate::servers::Server;
use crate::support::*;

const MESSAGES: usize = 1000;

fn client(name: &str, port: u16) -> (AsyncClient, EventLoop) {
    let mut options = MqttOptions::new(name, "127.0.0.1", port);
    // mosquitto disconnects a client that has more messages of QoS 2 in flight.
    options.set_inflight(20);
    AsyncClient::new(options, 2 * MESSAGES)
}

async fn publish(client: &AsyncClient, qos: QoS, count: usize) {
    for _ in 0..count {
        client.publish("data", qos, false, [7; 100]).await.unwrap();
    }
}

async fn until(events: &mut EventLoop, mut is_it: impl FnMut(Packet) -> bool) {
    let polling = async {
        loop {
            let Event::Incoming(packet) = events.poll().await.unwrap() else {
                continue;
            };
            if is_it(packet) {
                break;
            }
        }
    };
    timeout(PATIENCE, polling).await.unwrap();
}

/// Publishes over a slow link, to a topic that it also reads, and gives what another client got.
async fn arrivals(qos: QoS, drive: fn(AsyncClient, EventLoop) -> Task) -> usize {
    let broker = Server::mosquitto();
    let (reader, mut arriving) = client("reader", broker.port);
    reader.subscribe("#", QoS::AtMostOnce).await.unwrap();
    until(&mut arriving, |it| matches!(it, Packet::SubAck(_))).await;

    let (writer, events) = client("writer", broker.behind_a_slow_link());
    writer.subscribe("data", QoS::AtLeastOnce).await.unwrap();
    publish(&writer, qos, MESSAGES).await;
    assert_clean(&start(drive(writer, events)).await);

    // What arrives after this message had not reached the broker at the end of the teardown.
    reader
        .publish("end", QoS::AtMostOnce, false, "")
        .await
        .unwrap();
    let mut count = 0;
    until(&mut arriving, |packet| match packet {
        Packet::Publish(message) => {
            count += usize::from(message.topic == "data");
            message.topic == "end"
        }
        _ => false,
    })
    .await;
    count
}

#[tokio::test]
async fn stopping_on_the_token_loses_messages() {
    let until_stopped = |_, mut events: EventLoop| {
        Task::spawn("mqtt", |stop| async move {
            while !stop.is_stopped() {
                events.poll().await.unwrap();
            }
        })
    };
    assert!(arrivals(QoS::AtLeastOnce, until_stopped).await < MESSAGES);
}

#[tokio::test]
async fn every_message_arrives() {
    for qos in [QoS::AtMostOnce, QoS::AtLeastOnce, QoS::ExactlyOnce] {
        assert_eq!(arrivals(qos, drive).await, MESSAGES, "{qos:?}");
    }
}

#[tokio::test]
async fn what_a_new_session_discarded_is_reported() {
    let broker = Server::mosquitto();
    let (writer, mut events) = client("writer", broker.port);
    publish(&writer, QoS::AtLeastOnce, 3).await;
    // The event loop does this when its connection breaks.
    events.clean();

    let text = "3 requests were never acknowledged";
    assert_failed(&start(drive(writer, events)).await, text);
}

#[tokio::test]
async fn a_broker_that_froze_or_died_is_reported() {
    for signal in [Signal::STOP, Signal::KILL] {
        let mut broker = Server::mosquitto();
        let (writer, mut events) = client("writer", broker.port);
        until(&mut events, |it| matches!(it, Packet::ConnAck(_))).await;
        broker.signal(signal);
        sleep(Duration::from_millis(100)).await;
        publish(&writer, QoS::AtMostOnce, 1).await;

        let report = start_within(SHORT, drive(writer, events)).await;
        assert!(!report.is_clean(), "{report}");
    }
}
