//! The pool of sqlx 0.8.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
#[path = "sqlx.rs"]
mod source;

use ::sqlx_0_8 as line;

use super::wait;
