use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{Manager, Object, Pool};

use super::wait::{await_described, counted, describing};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::derive_support::role::{HasRole, SharedClient};
use crate::derive_support::shared_handle::SharedHandle;
use crate::engine::plan::body::Body;
use crate::engine::plan::{OnGiveUp, Plan};
use crate::foundation::sync::now;
use crate::pool::timeout_at;

/// The pool announces no returns, so it is polled.
const PAUSE: Duration = Duration::from_millis(5);

/// Closes the pool for every clone, and waits until every object is back.
///
/// A clean entry proves that no object is in use or being created. It does not prove that their
/// connections have closed, since the pool only drops them, and it does not cover an object that
/// `Object::take` removed.
///
/// `get` fails at once, so put the pool `after` whatever serves requests.
impl<M, W> BoundedTeardown for Pool<M, W>
where
    M: Manager + 'static,
    W: From<Object<M>> + 'static,
{
    fn into_plan(self) -> Plan {
        let pool = Arc::new(self);
        let describe = describing(&pool, |pool| {
            format!("waiting for {} in use", counted(in_use(pool), "object"))
        });
        let wait = Body::of_async(|context| {
            let on_tokio_clock = context.inherited_options().follows_tokio_clock;
            await_described(context, describe, async move {
                pool.close();
                while drop_idle_and_count(&pool) > 0 {
                    pause(on_tokio_clock).await;
                }
            })
        });
        BoundedShutdown::named("Pool")
            .await_with(wait)
            .on_give_up(OnGiveUp::Cancel)
            .into_plan()
    }
}

impl<M: Manager, W: From<Object<M>>> HasRole for Pool<M, W> {
    type Role = SharedClient;
}

impl<M, W> SharedHandle for Pool<M, W>
where
    M: Manager + 'static,
    W: From<Object<M>> + 'static,
{
}

/// A paused clock would jump past a real pause. Elsewhere the runtime may have no timers.
async fn pause(on_tokio_clock: bool) {
    if on_tokio_clock {
        #[cfg(feature = "tokio")]
        return tokio::time::sleep(PAUSE).await;
    }
    timeout_at(now() + PAUSE, std::future::pending::<()>()).await;
}

/// An object that came back while `close` ran can stay in the pool for good.
fn drop_idle_and_count<M: Manager, W: From<Object<M>>>(pool: &Pool<M, W>) -> usize {
    drop(pool.retain(|_, _| false));
    in_use(pool)
}

/// A `get` that is still connecting counts as `waiting`, and will have its object despite the close.
fn in_use<M: Manager, W: From<Object<M>>>(pool: &Pool<M, W>) -> usize {
    let status = pool.status();
    status.size + status.waiting
}
