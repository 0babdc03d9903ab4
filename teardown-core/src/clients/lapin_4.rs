//! A connection of lapin 4 that knows whether the broker has discarded messages.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

use futures_lite::{StreamExt, stream};
use lapin::options::ChannelFlowOptions;
use lapin::{Channel, Connection, ConnectionStatus, Error, ErrorKind, Event};
use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{
    ArcField, BoundedShutdown, BoundedTeardown, CloseByReference, Plan, SharedHandle,
};

use super::wait::{BoxError, counted, timed_out};

const REPLY_SUCCESS: u16 = 200;

/// Waits for the channel's publisher confirms, if it has them, and closes it for every clone.
///
/// A clean entry means that the broker took what was published on the channel. It is `Failed` if the
/// broker has closed the channel, or has returned a `mandatory` message whose confirm nobody read.
/// lapin tells of a negative confirm only through that message's `PublisherConfirm`.
///
/// Put the connection `after` its channels.
impl BoundedTeardown for Channel {
    fn into_plan(self) -> Plan {
        let status = self.status().clone();
        BoundedShutdown::new("Channel")
            .describe(move || {
                match status.connected() {
                    true => "waiting for the broker to confirm what was published",
                    false => "waiting for the broker to confirm the close",
                }
                .to_owned()
            })
            .await_termination_async(async move |_| close_channel(&self).await)
            .into_plan()
    }
}

impl HasRole for Channel {
    type Role = SharedClient;
}

impl SharedHandle for Channel {}

async fn close_channel(channel: &Channel) -> Result<(), BoxError> {
    let mut returned = channel.wait_for_confirms().await.map_err(classify)?;
    // A close that crosses the broker's own close is `Ok`. This request changes nothing, and its
    // answer comes after any error or returned message, with confirms or without.
    let flow = channel.channel_flow(ChannelFlowOptions { active: true });
    flow.await.map_err(classify)?;
    returned.extend(channel.wait_for_confirms().await.map_err(classify)?);
    let closed = channel.close(REPLY_SUCCESS, "OK".into()).await;
    closed.map_err(classify)?;
    let Some(first) = returned.first() else {
        return Ok(());
    };
    let (messages, why) = (counted(returned.len(), "message"), &first.reply_text);
    Err(format!("the broker returned {messages}; the first: {why}").into())
}

/// Closes the connection and all its channels, and waits for the broker to confirm that.
///
/// A clean entry means that the broker read what was published before. It is `Failed` if the broker
/// is seen to close a channel during the teardown, which discards that channel's messages; a
/// [`WatchedConnection`] also knows of earlier ones. The broker does not order its channels'
/// answers, so only the teardown of a `Channel` is sure to hear of an error in its last messages.
///
/// Deliveries that were not acknowledged go back to their queues, so put the connection `after` its
/// consumers. A connection that is already closed or broken is `Failed`.
impl BoundedTeardown for Connection {
    fn into_plan(self) -> Plan {
        WatchedConnection::new(self).into_plan()
    }
}

impl HasRole for Connection {
    type Role = SharedClient;
}

impl CloseByReference for Connection {
    fn plan(field: ArcField<Self>) -> Plan {
        let errors = Errors::of(&field);
        closing(field.status().clone(), async move {
            close_connection(&field, &errors).await
        })
    }
}

/// A [`Connection`] whose entry is also `Failed` if, at any time since [`new`](Self::new), the broker
/// closed one of its channels or the connection had to be recovered.
///
/// Either discards messages for which `basic_publish` had returned `Ok`. A failed passive
/// declaration also closes its channel, so make those before `new`.
#[derive(Clone, Debug)]
pub struct WatchedConnection(Arc<(Connection, Errors)>);

impl WatchedConnection {
    /// Begins to listen to the connection's events.
    pub fn new(connection: Connection) -> Self {
        let errors = Errors::of(&connection);
        Self(Arc::new((connection, errors)))
    }
}

impl Deref for WatchedConnection {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        let (connection, errors) = &*self.0;
        // lapin queues events without a limit. This empties the queue whenever a channel is made.
        errors.first();
        connection
    }
}

impl BoundedTeardown for WatchedConnection {
    fn into_plan(self) -> Plan {
        closing(self.status().clone(), async move {
            let (connection, errors) = &*self.0;
            close_connection(connection, errors).await
        })
    }
}

impl HasRole for WatchedConnection {
    type Role = SharedClient;
}

impl SharedHandle for WatchedConnection {}

/// A connection's unread events, and the first error among those that were read.
struct Errors(Mutex<(stream::Boxed<Event>, Option<Error>)>);

impl Errors {
    fn of(connection: &Connection) -> Self {
        Self(Mutex::new((connection.events_listener().boxed(), None)))
    }

    fn first(&self) -> Option<Error> {
        let (events, first) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut context = Context::from_waker(Waker::noop());
        while let Poll::Ready(Some(event)) = events.poll_next(&mut context) {
            if let Event::Error(error) = event {
                first.get_or_insert(error);
            }
        }
        first.clone()
    }
}

impl fmt::Debug for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Errors").field(&self.first()).finish()
    }
}

fn closing(
    status: ConnectionStatus,
    close: impl Future<Output = Result<(), BoxError>> + Send + 'static,
) -> Plan {
    BoundedShutdown::new("Connection")
        .describe(move || {
            match status.blocked() {
                true => "blocked by the broker, which is short of memory or disk",
                false => "waiting for the broker to confirm the close",
            }
            .to_owned()
        })
        .await_termination_async(|_| close)
        .into_plan()
}

async fn close_connection(connection: &Connection, errors: &Errors) -> Result<(), BoxError> {
    // lapin tells of a channel's error only once it has answered it, which a close can forestall.
    // So a round trip comes first. If it fails for a reason that matters, the close fails too.
    let _round_trip = connection.create_channel().await;
    let closed = connection.close(REPLY_SUCCESS, "OK".into()).await;
    closed.map_err(classify)?;
    match errors.first() {
        Some(error) => Err(format!("messages may be lost, after this error: {error}").into()),
        None => Ok(()),
    }
}

fn classify(error: Error) -> BoxError {
    match error.kind() {
        ErrorKind::MissingHeartbeatError => timed_out(error),
        _ => error.into(),
    }
}
