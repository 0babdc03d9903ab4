use deadpool::managed::{Manager, Object, Pool};
use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, SharedHandle, StepClock};

use super::wait::counted;

/// Waits until every object is back, drops them, and closes the pool for every clone.
///
/// A clean entry means that the `Drop` of every object has returned, except for those that
/// `Object::take` removed. The pool lends until then, so put it `after` whatever uses it.
impl<M, W> BoundedTeardown for Pool<M, W>
where
    M: Manager + 'static,
    W: From<Object<M>> + 'static,
{
    fn into_plan(self) -> Plan {
        let (described, released) = (self.clone(), self.clone());
        BoundedShutdown::new("Pool")
            .describe(move || match in_use(&described) {
                0 => "dropping its objects".to_owned(),
                count => format!("waiting for {} in use", counted(count, "object")),
            })
            .await_with_clock(async move |clock| close(&self, &clock).await)
            .release(move || released.close())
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

/// A closed pool stops counting a returned object before its borrower's thread drops it. So the
/// pool stays open until this step has taken the objects out itself.
async fn close<M: Manager, W: From<Object<M>>>(pool: &Pool<M, W>, clock: &StepClock) {
    let mut objects = Vec::new();
    let mut take_all = || {
        objects.extend(pool.retain(|_, _| false).removed);
        let status = pool.status();
        status.size + status.waiting == 0
    };
    clock.until(|| in_use(pool) == 0 && take_all()).await;
    pool.close();
    // A `get` may have begun just before the close.
    clock.until(take_all).await;
}

/// A `get` that is still connecting counts as `waiting`.
fn in_use<M: Manager, W: From<Object<M>>>(pool: &Pool<M, W>) -> usize {
    let status = pool.status();
    status.size - status.available + status.waiting
}
