//! Keeps text that came from users from forging a line or a colour.

use std::fmt::{self, Write};

/// Shows the value with its control characters escaped.
pub(crate) struct Escaped<T>(pub(crate) T);

impl<T: fmt::Display> fmt::Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(Escaper(f), "{}", self.0)
    }
}

pub(crate) fn write_escaped(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    Escaper(f).write_str(text)
}

struct Escaper<'a, 'b>(&'a mut fmt::Formatter<'b>);

impl Write for Escaper<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let is_printable_ascii = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        if is_printable_ascii || !text.contains(controls_layout) {
            return self.0.write_str(text);
        }
        text.chars().try_for_each(|c| {
            if controls_layout(c) {
                write!(self.0, "{}", c.escape_default())
            } else {
                self.0.write_char(c)
            }
        })
    }
}

fn controls_layout(c: char) -> bool {
    // Unicode's own line breaks, and the marks that reorder the text around them.
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
