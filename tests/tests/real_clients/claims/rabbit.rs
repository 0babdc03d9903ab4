use lapin::options::{BasicGetOptions, BasicPublishOptions, ConfirmSelectOptions};
use lapin::{BasicProperties, Channel, Connection};
use teardown_core::BoundedTeardown;
use teardown_core::clients::lapin_4::WatchedConnection;
use tokio::runtime::Runtime;

use super::{assert_clean, assert_failed, patiently};
use crate::process::eventually;
use crate::relay::Relay;
use crate::servers::{Server, connect_to_rabbit, texts};

struct Broker {
    server: Server,
    relay: Relay,
    runtime: Runtime,
}

impl Broker {
    fn connect(&self) -> (Connection, Channel) {
        (self.runtime).block_on(connect_to_rabbit(&self.relay.address))
    }

    fn connect_with_confirms(&self) -> (Connection, Channel) {
        let (connection, channel) = self.connect();
        let selecting = channel.confirm_select(ConfirmSelectOptions::default());
        self.runtime.block_on(selecting).unwrap();
        (connection, channel)
    }

    /// Publishes as `mandatory`, and reads no confirm.
    fn publish(&self, channel: &Channel, exchange: &str, queue: &str, text: &str) {
        let options = BasicPublishOptions {
            mandatory: true,
            ..BasicPublishOptions::default()
        };
        let (exchange, queue, text) = (exchange.into(), queue.into(), text.as_bytes());
        let sent =
            channel.basic_publish(exchange, queue, options, text, BasicProperties::default());
        drop(self.runtime.block_on(sent).unwrap());
    }

    /// The broker answers this by closing the channel. The link needs a while for the first message,
    /// so the teardown begins before that.
    fn publish_to_a_missing_exchange(&self, channel: &Channel) {
        self.publish(channel, "", "writes", &"x".repeat(20_000));
        self.publish(channel, "missing", "writes", "discarded");
    }
}

/// One test, since the broker takes long to start.
#[test]
fn lapin_reports_what_the_broker_did_not_take() {
    let server = Server::rabbit();
    let broker = &mut Broker {
        relay: Relay::to(&server.address, 50_000),
        runtime: Runtime::new().unwrap(),
        server,
    };
    a_channel_waits_for_its_backlog(broker);
    a_channel_reports_a_returned_message(broker);
    a_channel_reports_that_the_broker_closed_it(broker);
    a_connection_reports_a_channel_closed_during_the_teardown(broker);
    a_watched_connection_reports_a_channel_closed_earlier(broker);
    a_connection_gives_back_what_was_not_acknowledged(broker);
    a_closed_or_broken_connection_fails(broker);
}

fn a_channel_waits_for_its_backlog(broker: &mut Broker) {
    let ((connection, channel), texts) = (broker.connect_with_confirms(), texts("backlog", 500));
    for text in &texts {
        broker.publish(&channel, "", "writes", text);
    }

    assert_clean(&patiently(channel));

    let contents = broker.server.contents();
    assert!(texts.iter().all(|text| contents.contains(text)));
    assert_clean(&patiently(WatchedConnection::new(connection)));
}

fn a_channel_reports_a_returned_message(broker: &Broker) {
    for (_connection, channel) in [broker.connect(), broker.connect_with_confirms()] {
        broker.publish(&channel, "", "nowhere", "unroutable");
        assert_failed(&patiently(channel), "1 message; the first: NO_ROUTE");
    }
}

fn a_channel_reports_that_the_broker_closed_it(broker: &Broker) {
    for (_connection, channel) in [broker.connect(), broker.connect_with_confirms()] {
        broker.publish_to_a_missing_exchange(&channel);
        assert_failed(&patiently(channel.clone()), "no exchange 'missing'");
        assert_failed(&patiently(channel), "");
    }
}

fn a_connection_reports_a_channel_closed_during_the_teardown(broker: &Broker) {
    for _ in 0..5 {
        let (connection, channel) = broker.connect();
        broker.publish_to_a_missing_exchange(&channel);
        assert_failed(&patiently(connection), "no exchange 'missing'");
    }
}

fn a_watched_connection_reports_a_channel_closed_earlier(broker: &mut Broker) {
    let (connection, channel) = broker.connect();
    let connection = WatchedConnection::new(connection);
    broker.publish_to_a_missing_exchange(&channel);
    eventually(|| (!channel.status().connected()).then_some(())).unwrap();
    drop(
        broker
            .runtime
            .block_on(connection.create_channel())
            .unwrap(),
    );

    assert_failed(&patiently(connection), "no exchange 'missing'");
    assert!(!broker.server.contents().contains("discarded"));
}

fn a_connection_gives_back_what_was_not_acknowledged(broker: &mut Broker) {
    let (connection, channel) = broker.connect();
    broker.publish(&channel, "", "writes", "unacknowledged");
    let get = || channel.basic_get("writes".into(), BasicGetOptions::default());
    let _delivery = eventually(|| broker.runtime.block_on(get()).unwrap()).unwrap();

    assert_clean(&patiently(connection));

    broker.server.assert_holds(&["unacknowledged".into()]);
}

fn a_closed_or_broken_connection_fails(broker: &mut Broker) {
    let (closed, _channel) = broker.connect();
    (broker.runtime.block_on(closed.close(200, "OK".into()))).unwrap();
    assert_failed(&patiently(closed), "invalid connection state: Clos");

    let (connection, _channel) = broker.connect();
    broker.server.process.freeze();
    let teardown = connection.start_teardown();
    broker.server.process.kill();
    assert_failed(&teardown.close(), "");
}
