//! An order as an indented list.

use std::fmt;

use super::tree::{Order, Turn, assignments, visible};

/// An indented list of the fields in the order they start, with no line break at its end.
impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading())?;
        write_fields(f, self, "  ")
    }
}

fn write_fields(f: &mut fmt::Formatter<'_>, order: &Order, indent: &str) -> fmt::Result {
    for field in &order.fields {
        let label = field.label();
        let heading = match field.turn {
            Turn::First => format!("first: {label}"),
            Turn::Stage(number) => format!("stage {number}: {label}"),
            Turn::Last | Turn::WithLastClone => format!("last: {label}"),
            Turn::Variant => field.caption().concat(),
        };
        write!(f, "\n{indent}{heading}")?;
        for (position, &earlier) in field.after.iter().enumerate() {
            let joint = if position == 0 { ", after" } else { " and" };
            write!(f, "{joint} {}", visible(&order.fields[earlier].name))?;
        }
        if let Some(fate) = field.fate() {
            write!(f, ", {fate}")?;
        }
        if !field.summary.is_empty() {
            write!(f, "\n{indent}  // {}", visible(field.summary))?;
        }
        for line in assignments(field.keys) {
            write!(f, "\n{indent}  {line}")?;
        }
        match &field.inner {
            Some(inner) if field.turn == Turn::Variant => {
                write_fields(f, inner, &format!("{indent}  "))?;
            }
            Some(inner) => {
                write!(f, "\n{indent}  {}", inner.title())?;
                write_fields(f, inner, &format!("{indent}    "))?;
            }
            None => {}
        }
    }
    Ok(())
}
