//! What an editor needs of the expansion while a step is being typed.
//!
//! The rest follows from keeping steps as tokens: each reaches the output with its own span, whether
//! or not it parses.

use proc_macro2::TokenStream;

use crate::tokens::trees::{flatten, is_punct};

/// To complete a name, rust-analyzer expands the macro again with this at the cursor.
pub(crate) const CURSOR: &str = "raCompletionMarker";

/// A step's text, fit to be quoted in the docs. Those come before the code, and the two expansions
/// must be equally long up to the cursor.
pub(crate) fn without_cursor(text: &str) -> String {
    text.replace(CURSOR, "")
}

/// rustc reports a half-typed `db.` and reads on as if it were `db`. To check that value's type
/// would add a second error.
pub(crate) fn is_half_typed(expression: &TokenStream) -> bool {
    is_punct(flatten(expression).last(), '.')
}
