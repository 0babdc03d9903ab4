//! What the derive expands to. None of it is public API.

#[expect(missing_docs, reason = "hidden, and each item is a context long")]
mod check;
mod clients;
#[expect(missing_docs, reason = "hidden, and each item is a context long")]
mod expansion;
mod fields;
mod listing;
pub(crate) mod missing_field;
#[expect(missing_docs, reason = "hidden, and each item is a context long")]
mod partial;
mod value;

pub use core::result::Result::Ok;

pub use check::*;
pub use clients::Clients;
pub use expansion::*;
pub use fields::{Field, Fields, empty};
pub use listing::{Collected, Listing, collect};
pub use partial::{debug_parts, present, required, take};
pub use value::{read, read_wait};

pub use crate::api::nest::nest;
pub use crate::engine::plan::batch::BoxFuture;
pub use crate::engine::run::{StepContext, StepResult};
pub use crate::order::{Declared, Turn, describe};
pub use crate::step::kind::StepKind;
pub use crate::step::outcome::{BoxError, Outcome};
