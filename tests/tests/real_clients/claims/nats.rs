//! Compiled once for each line of async-nats.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;

use teardown_core::{BoundedTeardown, Options, Report};
use teardown_tests::PATIENCE;
use tokio::runtime::Runtime;

use super::line::{Client, ConnectOptions, Event};
use super::wrappers::WatchedClient;
use crate::claims::{assert_clean, assert_failed, in_a_hurry, patiently, stragglers};
use crate::process::eventually;
use crate::relay::Relay;
use crate::servers::Server;

const BACKLOG: usize = 2_000;
/// The backlog takes about two seconds.
const BYTES_A_SECOND: u32 = 200_000;
const WITHOUT_INBOXES: &str = "publish: [writes, chatter], subscribe: [writes, chatter]";

/// A server behind a slow link, and a second client that keeps publishing to `chatter`.
struct SlowLink {
    runtime: Runtime,
    relay: Relay,
    other: Client,
    server: Server,
}

impl SlowLink {
    fn to(server: Server, chatter_every: Duration) -> Self {
        let runtime = Runtime::new().unwrap();
        let connecting = ConnectOptions::new().connect(&server.address);
        let other = runtime.block_on(connecting).unwrap();
        let chatter = other.clone();
        runtime.spawn(async move {
            while chatter.publish("chatter", "hello".into()).await.is_ok() {
                tokio::time::sleep(chatter_every).await;
            }
        });
        let relay = Relay::to(&server.address, BYTES_A_SECOND);
        Self {
            runtime,
            relay,
            other,
            server,
        }
    }

    fn connect(&self, options: ConnectOptions) -> Client {
        let connecting = options.connect(&self.relay.address);
        self.runtime.block_on(connecting).unwrap()
    }

    /// Leaves `client` with a live subscription and a backlog, and tears down `value`.
    fn close(&self, client: &Client, value: impl BoundedTeardown, timeout: Duration) -> Report {
        let _subscription = self.runtime.block_on(client.subscribe("chatter")).unwrap();
        for _ in 0..BACKLOG {
            let sent = client.publish("writes", vec![b'x'; 200].into());
            self.runtime.block_on(sent).unwrap();
        }
        let options = Options::new().timeout(timeout);
        value.start_teardown_with(options).close()
    }

    #[track_caller]
    fn assert_delivers(&mut self, client: &Client, value: impl BoundedTeardown) {
        assert_clean(&self.close(client, value, PATIENCE));
        let arrived = self.server.contents().matches("MSG writes").count();
        assert_eq!(arrived, BACKLOG);
    }
}

#[test]
fn a_backlog_arrives_while_messages_come_in() {
    let mut link = SlowLink::to(Server::nats(), Duration::from_millis(1));
    let client = link.connect(ConnectOptions::new());
    link.assert_delivers(&client, client.clone());
}

#[test]
fn a_backlog_arrives_without_echo_while_another_client_hears_everything() {
    let mut link = SlowLink::to(Server::nats(), Duration::from_millis(50));
    let _everything = link.runtime.block_on(link.other.subscribe(">")).unwrap();
    let client = link.connect(ConnectOptions::new().no_echo());
    link.assert_delivers(&client, client.clone());
}

#[test]
fn a_backlog_arrives_from_an_account_that_is_barred_from_its_inbox() {
    let server = Server::nats_allowing(WITHOUT_INBOXES);
    let mut link = SlowLink::to(server, Duration::from_millis(50));
    let client = link.connect(ConnectOptions::new());
    link.assert_delivers(&client, client.clone());
}

#[test]
fn a_watched_client_takes_the_refusal_of_its_inbox_for_an_answer() {
    let server = Server::nats_allowing(WITHOUT_INBOXES);
    let mut link = SlowLink::to(server, Duration::from_millis(1));
    let connecting = WatchedClient::connect(&link.relay.address, ConnectOptions::new());
    let client = link.runtime.block_on(connecting).unwrap();
    link.assert_delivers(&client, client.clone());
}

#[test]
fn a_backlog_that_outlasts_the_budget_uses_all_of_it() {
    let mut link = SlowLink::to(Server::nats(), Duration::from_millis(1));
    link.relay = Relay::to(&link.server.address, BYTES_A_SECOND / 100);
    let client = link.connect(ConnectOptions::new());

    let report = link.close(&client, client.clone(), Duration::from_secs(1));

    assert_eq!(stragglers(&report), ["Client Abandoned"]);
    assert!(report.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_watched_client_reports_a_message_that_the_server_refused() {
    let mut server = Server::nats_allowing("publish: { deny: writes }");
    let (runtime, (heard, events)) = (Runtime::new().unwrap(), mpsc::channel());
    let on_event = move |event| {
        _ = heard.send(event);
        async {}
    };
    let options = ConnectOptions::new();
    let connecting = WatchedClient::connect_with_callback(&server.address, options, on_event);
    let client = runtime.block_on(connecting).unwrap();
    (runtime.block_on(client.publish("writes", "lost".into()))).unwrap();

    assert_failed(&patiently(client), "refused a message");

    assert!(!server.contents().contains("lost"));
    assert!(events.try_iter().any(|event| event == Event::Closed));
}

/// A client of a frozen server, which knows of a spare one.
struct Stranded {
    client: Client,
    frozen: Server,
    spare: Server,
    runtime: Runtime,
}

impl Stranded {
    fn start() -> Self {
        let (frozen, spare, runtime) = (Server::nats(), Server::nats(), Runtime::new().unwrap());
        let options = ConnectOptions::new().retain_servers_order();
        let addresses = [frozen.address.as_str(), spare.address.as_str()];
        let client = runtime.block_on(options.connect(&addresses[..])).unwrap();
        frozen.process.freeze();
        Self {
            client,
            frozen,
            spare,
            runtime,
        }
    }

    fn publish(&self) {
        self.runtime.block_on(async {
            self.client.publish("writes", "lost".into()).await.unwrap();
            self.client.flush().await.unwrap();
        });
    }

    fn fail_over(&mut self) {
        self.frozen.process.kill();
        let statistics = self.client.statistics();
        eventually(|| (statistics.connects.load(Relaxed) == 2).then_some(())).unwrap();
    }

    /// The teardown's own message is the last that it sends before it waits.
    fn await_messages_sent(&self, count: u64) {
        let statistics = self.client.statistics();
        eventually(|| (statistics.out_messages.load(Relaxed) == count).then_some(())).unwrap();
    }
}

#[test]
fn a_reconnect_during_the_teardown_is_reported() {
    let mut nats = Stranded::start();
    nats.publish();
    let teardown = nats.client.clone().start_teardown();
    nats.await_messages_sent(2);
    nats.frozen.process.kill();

    assert_failed(&teardown.close(), "messages may be lost");
    assert!(!nats.spare.contents().contains("lost"));
}

#[test]
fn an_earlier_reconnect_is_reported() {
    let mut nats = Stranded::start();
    nats.publish();
    nats.fail_over();

    assert_failed(&patiently(nats.client), "messages may be lost");
    assert!(!nats.spare.contents().contains("lost"));
}

#[test]
fn a_reconnect_loses_nothing_of_a_client_that_never_published() {
    let mut nats = Stranded::start();
    nats.fail_over();
    assert_clean(&patiently(nats.client));
}

#[test]
fn a_busy_clone_does_not_end_the_wait_for_a_frozen_server() {
    let nats = Stranded::start();
    nats.publish();
    let clone = nats.client.clone();
    nats.runtime.spawn(async move {
        while clone.flush().await.is_ok() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    });

    assert_eq!(stragglers(&in_a_hurry(nats.client)), ["Client Abandoned"]);
}

#[test]
fn a_message_that_a_clone_sends_during_the_close_is_reported() {
    let nats = Stranded::start();
    let teardown = nats.client.clone().start_teardown();
    nats.await_messages_sent(1);
    nats.publish();
    nats.frozen.process.thaw();

    assert_failed(&teardown.close(), "1 message that a clone sent");
}

#[test]
fn the_client_is_closed_for_every_clone() {
    let (server, runtime) = (Server::nats(), Runtime::new().unwrap());
    let connecting = ConnectOptions::new().connect(&server.address);
    let client = runtime.block_on(connecting).unwrap();

    assert_clean(&patiently(client.clone()));
    assert_failed(&patiently(client), "");
}
