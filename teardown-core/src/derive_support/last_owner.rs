//! `last_owner`: waits until a field's `Arc` has no other owner, and then tears its content down.

use std::future::pending;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::fields::empty;
use crate::api::nest::nest;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::foundation::time::deadline_after;
use crate::pool::timeout_at;

// An `Arc` tells nobody when a clone is dropped, so its count is polled.
const FIRST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// The type of a field with `last_owner`.
pub trait LastOwner {
    /// What the steps get.
    type Content;

    /// The `Arc`, if the field holds one.
    fn into_arc(self) -> Option<Arc<Self::Content>>;
}

impl<T> LastOwner for Arc<T> {
    type Content = T;

    fn into_arc(self) -> Option<Self> {
        Some(self)
    }
}

impl<T> LastOwner for Option<Arc<T>> {
    type Content = T;

    fn into_arc(self) -> Self {
        self
    }
}

/// The plan of the field. `close` is called on a worker, once the content is the teardown's alone.
pub fn last_owner<T: Send + Sync + 'static>(
    arc: Option<Arc<T>>,
    close: impl FnOnce(T) -> Plan + Send + 'static,
) -> Plan {
    let Some(arc) = arc else {
        return empty();
    };
    let weak = Arc::downgrade(&arc);
    let describe = move || {
        let others = weak.strong_count().checked_sub(1).filter(|&n| n > 0)?;
        let owners = if others == 1 { "owner" } else { "owners" };
        Some(format!(
            "the `Arc` has {others} other {owners}, so its content was not closed; \
             a field with no attribute, or with `skip`, is dropped only later"
        ))
    };
    Plan::after_wait("Arc", describe, async { close(unwrap(arc).await) })
}

async fn unwrap<T>(mut arc: Arc<T>) -> T {
    let mut pause = FIRST_PAUSE;
    loop {
        arc = match Arc::try_unwrap(arc) {
            Ok(content) => return content,
            Err(shared) => shared,
        };
        timeout_at(deadline_after(pause), pending::<()>()).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Finds what closes the content of a field that has `last_owner` and no steps.
pub fn content<T>(_: &T) -> WithTeardown<T> {
    WithTeardown(WithoutTeardown(PhantomData))
}

/// Has `plan` if `T` has a teardown, and else derefs to the one that drops it.
#[derive(Debug)]
pub struct WithTeardown<T>(WithoutTeardown<T>);

#[derive(Debug)]
pub struct WithoutTeardown<T>(PhantomData<T>);

impl<T: BoundedTeardown> WithTeardown<T> {
    pub fn plan(self, content: T) -> Plan {
        nest(content)
    }
}

impl<T> Deref for WithTeardown<T> {
    type Target = WithoutTeardown<T>;

    fn deref(&self) -> &WithoutTeardown<T> {
        &self.0
    }
}

impl<T: Send + 'static> WithoutTeardown<T> {
    pub fn plan(&self, content: T) -> Plan {
        let steps = BoundedShutdown::named("Arc");
        steps.shutdown(move || drop(content)).into_plan()
    }
}
