use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_nats::Client;
use async_nats::connection::State;
use futures_core::Stream;

use super::wait::{describing, pending};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, SharedClient};
use crate::derive_support::shared_handle::SharedHandle;
use crate::engine::plan::{OnGiveUp, Plan};
use crate::step::outcome::BoxError;

/// Flushes the client, drains it for every clone, and waits for its connection to close.
///
/// A clean entry proves that the socket took all that was buffered, with no reconnect meanwhile. It
/// does not prove that the server read it. The connection normally closes on the server's answer,
/// but other activity closes it too, and an earlier reconnect discarded whatever was buffered then.
///
/// To see the close, it subscribes to a new inbox. Tear down one clone only: for a second, the
/// connection has gone and the entry is `Failed`.
impl BoundedTeardown for Client {
    fn into_plan(self) -> Plan {
        let client = Arc::new(self);
        BoundedShutdown::named("Client")
            .await_with(pending(describing(&client, describe), async move {
                close(&client).await
            }))
            .on_give_up(OnGiveUp::Cancel)
            .into_plan()
    }
}

impl HasRole for Client {
    type Role = SharedClient;
}

impl SharedHandle for Client {}

async fn close(client: &Client) -> Result<(), BoxError> {
    let connects = || client.statistics().connects.load(Ordering::Relaxed);
    let connects_before = connects();

    // `drain` only queues a request. The end of a subscription shows that it was carried out.
    let mut inbox = client.subscribe(client.new_inbox()).await?;
    client.flush().await?;
    client.drain().await?;
    while (poll_fn(|cx| Pin::new(&mut inbox).poll_next(cx)).await).is_some() {}

    // A reconnect discards the write buffer, and then answers the flush as if it had been sent.
    if connects() != connects_before || client.connection_state() != State::Connected {
        return Err("the connection broke while it closed, so messages may be lost".into());
    }
    Ok(())
}

fn describe(client: &Client) -> String {
    match client.connection_state() {
        State::Connected => "waiting for the server to read what was sent",
        State::Pending | State::Disconnected => "disconnected, and trying to reach a server",
    }
    .to_owned()
}
