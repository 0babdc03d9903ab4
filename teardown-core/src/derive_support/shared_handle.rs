//! Marks the clients that any clone can close.

use crate::api::BoundedTeardown;

/// A handle whose teardown closes the client for every clone, as a pool's does. Such a type works
/// as a bare `#[teardown]` field in an `in_arc` struct, where a clone of it is torn down.
///
/// It is wrong for a type whose teardown relies on dropping the last handle, such as a channel's
/// sender: a clone would be torn down and reported as closed. `into_plan` alone must change nothing,
/// since the plan may be dropped unrun. For a client that has no clones, implement
/// [`CloseByReference`](crate::CloseByReference).
///
/// ```
/// use std::sync::Arc;
/// use teardown_core::{BoundedShutdown, BoundedTeardown, Plan, SharedHandle};
/// # #[derive(Clone)] struct Cache;
/// # impl Cache { fn close(&self) {} }
///
/// impl BoundedTeardown for Cache {
///     fn into_plan(self) -> Plan {
///         BoundedShutdown::new("Cache").shutdown(move || self.close()).into_plan()
///     }
/// }
///
/// impl SharedHandle for Cache {}
///
/// #[derive(BoundedTeardown)]
/// #[teardown(in_arc)]
/// struct State {
///     #[teardown]
///     cache: Cache,
/// }
///
/// assert!(Arc::new(State { cache: Cache }).start_teardown().close().is_clean());
/// ```
pub trait SharedHandle: BoundedTeardown + Clone + Send + Sync + 'static {}
