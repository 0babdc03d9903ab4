use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};

use async_nats::{Client, ConnectOptions, Event};
use lapin::BasicProperties;
use lapin::options::{BasicGetOptions, BasicPublishOptions};
use teardown_core::BoundedTeardown;
use teardown_tests::PATIENCE;
use tokio::runtime::Runtime;

use super::{assert_clean, assert_failed};
use crate::process::eventually;
use crate::servers::{Server, connect_to_rabbit};

/// A client that has sent a message to a frozen server, and knows of a spare one.
struct Unread {
    client: Client,
    draining: Receiver<()>,
    frozen: Server,
    spare: Server,
    runtime: Runtime,
}

impl Unread {
    fn start() -> Self {
        let (frozen, spare, runtime) = (Server::nats(), Server::nats(), Runtime::new().unwrap());
        let (began, draining) = mpsc::channel();
        let options = ConnectOptions::new().retain_servers_order();
        let options = options.event_callback(move |event| {
            if event == Event::Draining {
                _ = began.send(());
            }
            async {}
        });
        let addresses = [frozen.address.as_str(), spare.address.as_str()];
        let client = runtime.block_on(options.connect(&addresses[..])).unwrap();
        frozen.process.freeze();
        runtime.block_on(async {
            client.publish("writes", "lost".into()).await.unwrap();
            client.flush().await.unwrap();
        });
        Self {
            client,
            draining,
            frozen,
            spare,
            runtime,
        }
    }
}

#[test]
fn nats_reports_a_reconnect_during_its_teardown() {
    let mut nats = Unread::start();
    let teardown = nats.client.start_teardown();
    nats.draining.recv_timeout(PATIENCE).unwrap();
    nats.frozen.process.kill();

    assert_failed(&teardown.close(), "messages may be lost");
    assert!(!nats.spare.contents().contains("lost"));
}

#[test]
fn looks_clean_nats_after_an_earlier_reconnect() {
    let mut nats = Unread::start();
    nats.frozen.process.kill();
    eventually(|| (nats.client.statistics().connects.load(Relaxed) == 2).then_some(())).unwrap();

    assert_clean(&nats.client.start_teardown().close());
    assert!(!nats.spare.contents().contains("lost"));
}

#[test]
fn looks_clean_nats_when_a_clone_wakes_the_draining_connection() {
    let nats = Unread::start();
    let teardown = nats.client.clone().start_teardown();
    nats.draining.recv_timeout(PATIENCE).unwrap();
    // The flush is refused, unless it comes so soon that it shares the drain's turn.
    eventually(|| nats.runtime.block_on(nats.client.flush()).err()).unwrap();

    assert_clean(&teardown.close());
}

#[test]
fn nats_is_closed_for_every_clone() {
    let (server, runtime) = (Server::nats(), Runtime::new().unwrap());
    let connecting = async_nats::connect(&server.address);
    let client = runtime.block_on(connecting).unwrap();

    assert_clean(&client.clone().start_teardown().close());
    assert_failed(&client.start_teardown().close(), "");
}

/// One test, since the broker takes long to start.
#[test]
fn lapin_proves_no_more_than_that_the_broker_confirmed_the_close() {
    let (mut server, runtime) = (Server::rabbit(), Runtime::new().unwrap());
    let address = server.address.clone();
    let connect = || runtime.block_on(connect_to_rabbit(&address));

    let (connection, channel) = connect();
    runtime.block_on(async {
        for (queue, text) in [("nowhere", "unroutable"), ("writes", "unacknowledged")] {
            let (options, properties) =
                (BasicPublishOptions::default(), BasicProperties::default());
            let sent = channel.basic_publish(
                "".into(),
                queue.into(),
                options,
                text.as_bytes(),
                properties,
            );
            drop(sent.await.unwrap());
        }
    });
    let get = || runtime.block_on(channel.basic_get("writes".into(), BasicGetOptions::default()));
    let _delivery = eventually(|| get().unwrap()).unwrap();
    assert_clean(&connection.start_teardown().close());
    server.assert_holds(&["unacknowledged".into()]);
    assert!(!server.contents().contains("unroutable"));

    let (closed, _channel) = connect();
    runtime.block_on(closed.close(200, "OK".into())).unwrap();
    assert_failed(&closed.start_teardown().close(), "Closed");

    let (connection, _channel) = connect();
    let status = connection.status().clone();
    server.process.freeze();
    let teardown = connection.start_teardown();
    eventually(|| status.closing().then_some(())).unwrap();
    server.process.kill();
    assert_failed(&teardown.close(), "");
}
