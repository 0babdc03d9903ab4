//! Cuts text to fit, and marks the cut.

use std::borrow::Cow;

const MARK: &str = "...";

/// At most `limit` bytes, which must have room for the mark.
pub(super) fn cut_to_bytes(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let end = (0..=limit - MARK.len()).rfind(|&end| text.is_char_boundary(end));
    format!("{}{MARK}", &text[..end.unwrap_or(0)]).into()
}
