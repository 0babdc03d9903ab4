//! The pool of sqlx 0.9.

#[allow(clippy::duplicate_mod, reason = "it is compiled once for each line")]
#[path = "sqlx.rs"]
mod source;

use ::sqlx as line;

use super::wait;
