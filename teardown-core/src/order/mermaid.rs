//! An order as a Mermaid flowchart.

use super::tree::Order;

impl Order {
    /// A Mermaid flowchart, without a code fence. An arrow leads from each field to those that wait
    /// for it, and a nested struct is a subgraph. Unannotated and `drop_first` fields are left
    /// out.
    #[must_use]
    pub fn to_mermaid(&self) -> String {
        let mut text = "flowchart LR\n".to_owned();
        let title = escape(&self.heading());
        if self.staged().next().is_some() {
            write_group(self, "n", &title, "  ", &mut text);
        } else {
            text += &format!("  n[\"{title}\"]\n");
        }
        text
    }
}

fn write_group(order: &Order, id: &str, title: &str, indent: &str, text: &mut String) {
    *text += &format!("{indent}subgraph {id}[\"{title}\"]\n{indent}  direction LR\n");
    for (index, field) in order.staged() {
        let lines: Vec<_> = field.caption().iter().map(|line| escape(line)).collect();
        let node = format!("{id}_{index}");
        match field.group() {
            // Mermaid leaves room for one line above a subgraph.
            Some(inner) => write_group(
                inner,
                &node,
                &lines.join(", "),
                &format!("{indent}  "),
                text,
            ),
            None => *text += &format!("{indent}  {node}[\"{}\"]\n", lines.join("<br>")),
        }
        for earlier in field.after {
            *text += &format!("{indent}  {id}_{earlier} --> {node}\n");
        }
    }
    *text += &format!("{indent}end\n");
}

/// Labels are read as Markdown and as HTML, so all but harmless characters become entity codes.
fn escape(text: &str) -> String {
    let chars: Vec<_> = text.chars().collect();
    let is_letter = |at: Option<usize>| {
        at.and_then(|at| chars.get(at))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let mut escaped = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let is_harmless = match c {
            '_' => is_letter(at.checked_sub(1)) && is_letter(Some(at + 1)),
            // After a number at the start, these would begin a list.
            '.' | ')' => !chars[..at].iter().all(|c| c.is_ascii_digit() || *c == ' '),
            // Without the space it could be part of a link or an icon's name.
            ':' => at > 0 && chars.get(at + 1) == Some(&' '),
            ' ' | '(' | ',' | '=' | '?' => at > 0,
            _ => c.is_alphanumeric(),
        };
        if is_harmless {
            escaped.push(c);
        } else {
            escaped += &format!("#{};", u32::from(c));
        }
    }
    escaped
}
