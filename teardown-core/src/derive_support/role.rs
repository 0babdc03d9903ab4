//! What a type is to the derive's checks.
//!
//! The derive refuses a struct in which a [`SharedClient`] and [`Work`] have no order. It knows the
//! library's own types and the supported clients, and works a derived struct's role out from its
//! fields. A type with a hand-written impl needs no order unless it implements [`HasRole`]:
//!
//! ```
//! use teardown_core::role::{HasRole, SharedClient};
//! use teardown_core::{BoundedShutdown, BoundedTeardown, Plan};
//! # #[derive(Clone)] struct Connection;
//! # impl Connection { fn close(&self) {} }
//!
//! #[derive(Clone)]
//! struct Store(Connection);
//!
//! impl BoundedTeardown for Store {
//!     fn into_plan(self) -> Plan {
//!         BoundedShutdown::new("store").shutdown(move || self.0.close()).into_plan()
//!     }
//! }
//!
//! impl HasRole for Store {
//!     type Role = SharedClient;
//! }
//! ```

use super::lints::facts::{Facts, leaves};

/// Gives a type its role in the derive's checks. It changes nothing at run time.
///
/// A field of such a type needs a `#[teardown]` attribute. On a derived struct, it replaces the role
/// that the fields would give.
pub trait HasRole {
    /// [`Work`], [`SharedClient`], [`SharedWork`] or [`Signal`].
    type Role: Role;
}

/// One of the roles in this module. It cannot be implemented elsewhere.
pub trait Role: Facts {}

leaves! {
    /// Runs your code in the background, as a task or a server does.
    Work: IsWork, IsMoreThanSignal, MustClose, DropLoses;
    /// Is closed while others can still use it, as a pool or a producer is.
    SharedClient: IsShared, IsClient, IsMoreThanSignal, MustClose, DropLoses;
    /// Is work that other work hands jobs to, as a queue is. A struct that holds one is both work
    /// and a shared client.
    SharedWork: IsWork, IsShared, TakesJobs, IsMoreThanSignal, MustClose, DropLoses;
    /// Only tells others to stop, as a cancellation token does. It needs no order.
    Signal: IsSignal, DropLoses;
}

impl Role for Work {}
impl Role for SharedClient {}
impl Role for SharedWork {}
impl Role for Signal {}
