//! The declared order of a teardown, for people to read.

#[expect(missing_docs, reason = "only the derive calls it")]
mod declared;
mod dot;
mod markdown;
mod mermaid;
mod text;
mod tree;

pub use self::declared::{Declared, describe};
pub use self::tree::{Order, Turn};
