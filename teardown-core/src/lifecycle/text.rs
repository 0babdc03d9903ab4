//! Cuts text to fit, and marks the cut.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

const MARK: &str = "...";

/// At most `limit` bytes, which must have room for the mark.
pub(super) fn cut_to_bytes(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let end = (0..=limit - MARK.len()).rfind(|&end| text.is_char_boundary(end));
    format!("{}{MARK}", &text[..end.unwrap_or(0)]).into()
}

/// Exactly `columns` wide on a terminal: cut, or padded with spaces.
pub(super) fn fit_to_columns(text: &str, columns: usize) -> String {
    let mut fitted = text.to_owned();
    if text.width() > columns {
        let mark = &MARK[..MARK.len().min(columns)];
        // Each beginning is measured whole, since an emoji's width is not the sum of its parts'.
        let ends = text.char_indices().map(|(end, _)| end);
        let fitting = ends.take_while(|&end| text[..end].width() + mark.len() <= columns);
        fitted = format!("{}{mark}", &text[..fitting.last().unwrap_or(0)]);
    }
    let padding = columns.saturating_sub(fitted.width());
    fitted + &" ".repeat(padding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_exactly_as_wide_as_the_terminal() {
        assert_eq!(fit_to_columns("queue", 7), "queue  ");
        assert_eq!(fit_to_columns("queue", 5), "queue");
        assert_eq!(fit_to_columns("queue", 4), "q...");
        assert_eq!(fit_to_columns("queue", 1), ".");
        assert_eq!(fit_to_columns("注文の列", 6), "注... ");
        assert_eq!(fit_to_columns(&"❤\u{fe0f}".repeat(9), 7).width(), 7);
    }
}
