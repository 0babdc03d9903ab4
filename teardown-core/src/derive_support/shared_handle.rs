//! Marks the clients that any clone can close.

use crate::api::BoundedTeardown;

/// A handle whose teardown closes the client for every clone, so that it works as a bare
/// `#[teardown]` in an `in_arc` type.
///
/// It is wrong for a type whose teardown relies on dropping the last handle, such as a channel's
/// sender: a copy would be torn down and reported as closed. `into_plan` alone must change nothing,
/// since the plan may be dropped unrun.
pub trait SharedHandle: BoundedTeardown + Clone + Send + Sync + 'static {}
