//! Reads and rewrites the user's expressions as tokens. Tokens rather than syntax trees, so that the
//! arguments of macros such as `join!` and `println!` are seen too.

pub(crate) mod awaits;
mod declarations;
pub(crate) mod idioms;
pub(crate) mod mentions;
pub(crate) mod precedence;
pub(crate) mod print;
pub(crate) mod trees;
