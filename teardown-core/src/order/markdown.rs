//! An order as a Markdown table.

use super::tree::{Order, Turn, assignments, visible};

impl Order {
    /// A title line and a GitHub-flavoured Markdown table, with a row for each field in the order
    /// they start.
    ///
    /// A nested struct's fields follow it under their full paths: stage `2.1` is the first stage of
    /// a field in stage 2. Each variant of an enum has a row, and its fields follow that.
    #[must_use]
    pub fn to_markdown(&self) -> String {
        let mut rows = Vec::new();
        collect_rows(self, "", &self.subscripts, &mut rows);
        let mut text = format!("{}\n", code(&self.heading()));
        if rows.is_empty() {
            return text;
        }
        let has_summaries = rows.iter().any(|[.., summary]| !summary.is_empty());
        let head = ["Stage", "Field", "Steps", "Waits for", "About"].map(str::to_owned);
        let rule = ["---"; 5].map(str::to_owned);
        text.push('\n');
        for row in [head, rule].iter().chain(&rows) {
            let cells = row[..4 + usize::from(has_summaries)].iter();
            // Even inside a code span, a bar would end the cell.
            let cells: Vec<_> = cells.map(|cell| cell.replace('|', "\\|")).collect();
            text += &format!("| {} |\n", cells.join(" | "));
        }
        text
    }
}

fn collect_rows(order: &Order, outer_stage: &str, outer_path: &str, rows: &mut Vec<[String; 5]>) {
    let path = |name: String| match outer_path {
        "" => name,
        _ => format!("{outer_path}.{name}"),
    };
    for field in &order.fields {
        let earlier = |&index: &usize| code(&path(visible(&order.fields[index].name)));
        let waits: Vec<_> = field.after.iter().map(earlier).collect();
        let (stage, waits) = match field.turn {
            Turn::First => (format!("{outer_stage}first"), String::new()),
            Turn::Stage(number) => (format!("{outer_stage}{number}"), waits.join(", ")),
            Turn::Last | Turn::WithLastClone => {
                (format!("{outer_stage}last"), "every stage".to_owned())
            }
            Turn::Variant => (format!("{outer_stage}variant"), String::new()),
        };
        let mut steps = Vec::from_iter(field.fate().map(str::to_owned));
        if let (Turn::Variant, Some(variant)) = (field.turn, &field.inner) {
            let name = code(&variant.title());
            rows.push([stage, name, steps.concat(), waits, prose(field.summary)]);
            collect_rows(variant, outer_stage, outer_path, rows);
            continue;
        }
        steps.extend(field.inner.iter().map(|inner| code(&inner.title())));
        steps.extend(assignments(field.keys).iter().map(|line| code(line)));
        let path = match field.keeps_path {
            true => format!("{outer_path}{}", field.subscripts()),
            false => path(field.label()),
        };
        let shown = if path.is_empty() {
            field.label()
        } else {
            path.clone()
        };
        rows.push([
            stage.clone(),
            code(&shown),
            steps.join("<br>"),
            waits,
            prose(field.summary),
        ]);
        if let Some(inner) = &field.inner {
            collect_rows(inner, &format!("{stage}."), &path, rows);
        }
    }
}

/// A code span, fenced by more backticks than the text has in a row.
fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest_run.unwrap_or(0) + 1);
    let needs_padding = text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad = if needs_padding { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A line of a doc comment. Its code spans are kept, and any other Markdown is shown as typed.
fn prose(line: &str) -> String {
    let line = visible(line).replace("[`", "`").replace("`]", "`");
    if line.matches('`').count() % 2 == 1 || line.contains("``") {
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

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`*_[]<>&~$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
