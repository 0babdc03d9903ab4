//! Keeps names, steps and doc comments from becoming markup.

/// Code that may wrap after a `.` or `_` of a long word, so the table stays within the page.
pub(super) fn code(text: &str) -> String {
    const LONG: usize = 26;
    let word = |word: &str| match word.len() > LONG {
        true => escape(word).replace('_', "_<wbr>").replace('.', "<wbr>."),
        false => escape(word),
    };
    let words: Vec<_> = text.split(' ').map(word).collect();
    format!("<code>{}</code>", words.join(" "))
}

/// A line of a doc comment. Its code spans are kept, and any other Markdown is shown as typed.
pub(super) fn prose(line: &str) -> String {
    let line = line.replace("[`", "`").replace("`]", "`");
    if line.matches('`').count() % 2 == 1 {
        return escape(&line);
    }
    let part = |(at, part)| {
        if at % 2 == 0 {
            escape(part)
        } else {
            code(part)
        }
    };
    line.split('`').enumerate().map(part).collect()
}

pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in visible(text).chars() {
        match c {
            '&' | '<' | '>' | '"' | '`' => escaped.push_str(&format!("&#{};", u32::from(c))),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Spells out line breaks, which would end the HTML block, and characters that reorder text.
pub(crate) fn visible(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let spell = |c: char| match is_hidden(c) {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    text.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::visible;

    #[test]
    fn every_kind_of_line_break_is_spelled_out() {
        let spelled = visible("é\n\u{85}\u{2028}\u{2029}\u{202e}");
        assert_eq!(spelled, r"é\n\u{85}\u{2028}\u{2029}\u{202e}");
    }

    #[test]
    fn the_direction_marks_are_spelled_out() {
        assert_eq!(
            visible("\u{61c}\u{200e}\u{200f}"),
            r"\u{61c}\u{200e}\u{200f}"
        );
    }
}
