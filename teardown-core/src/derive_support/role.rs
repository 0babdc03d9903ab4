//! What a type is to the derive's checks.
//!
//! The derive refuses a struct in which a [`SharedClient`] and [`Work`] have no order. It knows the
//! library's own types and the supported clients, and works a derived struct's role out from its
//! fields. A type with a hand-written impl has no role unless it implements [`HasRole`].

/// Gives a type its role in the derive's checks. It changes nothing at run time.
///
/// A field of such a type needs a `#[teardown]` attribute.
pub trait HasRole {
    /// [`Work`], [`SharedClient`], [`SharedWork`] or [`Signal`].
    type Role: Role;
}

/// One of the roles in this module.
pub trait Role {}

/// Runs your code in the background, as a task or a server does.
#[derive(Debug)]
pub enum Work {}

/// Is closed while others can still use it, as a pool or a producer is.
#[derive(Debug)]
pub enum SharedClient {}

/// Is work that other work hands jobs to, as a queue is. A struct that holds one is both work and a
/// shared client.
#[derive(Debug)]
pub enum SharedWork {}

/// Only tells others to stop, as a cancellation token does. It needs no order.
#[derive(Debug)]
pub enum Signal {}

impl Role for Work {}
impl Role for SharedClient {}
impl Role for SharedWork {}
impl Role for Signal {}
