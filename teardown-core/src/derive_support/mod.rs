//! What the derive expands to. Only what the crate root exports of it is public API.

pub(crate) mod arc_field;
pub(crate) mod by_reference;
#[expect(missing_docs, reason = "hidden, and each item is a line long")]
mod check;
mod clients;
#[expect(missing_docs, reason = "hidden, and each item is a line long")]
mod expansion;
mod expression;
mod fields;
mod last_owner;
#[expect(missing_docs, reason = "hidden, and each item is a line long")]
pub mod lints;
mod listing;
mod locked;
pub(crate) mod missing_field;
mod pair;
#[expect(missing_docs, reason = "hidden, and each item is a line long")]
mod partial;
pub mod role;
pub(crate) mod shared_handle;
mod value;
mod via;

pub use core::future::pending;
pub use core::option::Option;
pub use core::result::Result::Ok;
pub use std::sync::Arc;

pub use arc_field::ArcField;
pub use by_reference::ArcFieldTeardown;
pub use check::*;
pub use clients::{Clients, Keyed};
pub use expansion::*;
pub use fields::{Field, Fields, empty, here};
pub use last_owner::{LastOwner, content, last_owner};
pub use listing::{Collected, Listing, collect};
pub use pair::{HeldPanic, KeyAndValue, Pair};
pub use partial::{debug_parts, present, required, take};
pub use value::{read, read_wait};
pub use via::{Handover, ViaValue, plan_of};

pub use crate::api::BoundedTeardown;
pub use crate::api::nest::nest;
pub use crate::engine::context::{StepContext, StepResult};
pub use crate::engine::plan::body::BoxFuture;
pub use crate::order::{Declared, Turn, describe};
pub use crate::step::kind::StepKind;
pub use crate::step::outcome::{BoxError, Outcome};
