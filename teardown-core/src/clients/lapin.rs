use std::ops::Deref;
use std::sync::Arc;

use lapin::{Connection, ErrorKind};

use super::wait::{describing, pending, timed_out};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::arc_field::ArcField;
use crate::derive_support::by_reference::CloseByReference;
use crate::derive_support::role::{HasRole, SharedClient};
use crate::engine::plan::{OnGiveUp, Plan};
use crate::step::outcome::BoxError;

const REPLY_SUCCESS: u16 = 200;

/// Closes the connection and all its channels, and waits for the broker to confirm that.
///
/// A clean entry proves that the broker read what was published before. It does not prove that a
/// queue took a message or stored it; only publisher confirms do. Deliveries that were not
/// acknowledged go back to their queues, so put the connection `after` its consumers.
///
/// A connection that is already closed or broken is `Failed`.
impl BoundedTeardown for Connection {
    fn into_plan(self) -> Plan {
        closing(Box::new(self))
    }
}

impl HasRole for Connection {
    type Role = SharedClient;
}

impl CloseByReference for Connection {
    fn plan(field: ArcField<Self>) -> Plan {
        closing(field)
    }
}

fn closing(connection: impl Deref<Target = Connection> + Send + Sync + 'static) -> Plan {
    let connection = Arc::new(connection);
    let describe = describing(&connection, |connection| describe(connection));
    BoundedShutdown::named("Connection")
        .await_with(pending(describe, async move { close(&connection).await }))
        .on_give_up(OnGiveUp::Cancel)
        .into_plan()
}

async fn close(connection: &Connection) -> Result<(), BoxError> {
    let closed = connection.close(REPLY_SUCCESS, "OK".into()).await;
    closed.map_err(|error| match error.kind() {
        ErrorKind::MissingHeartbeatError => timed_out(error),
        _ => error.into(),
    })
}

fn describe(connection: &Connection) -> String {
    if connection.status().blocked() {
        "blocked by the broker, which is short of memory or disk"
    } else {
        "waiting for the broker to confirm the close"
    }
    .to_owned()
}
