//! Writes the docs of the impl: the settings, a picture of the order and a table of the stages.
//!
//! All of it is one line of HTML. Markdown does not look inside that, so no name or step can turn
//! into a link, a table cell or a doctest.

use super::escape::{code, prose};
use super::outline::{Outline, Row, Table, Turn};
use super::svg;

/// What the runtime gives a teardown that sets no `timeout`.
pub(crate) const DEFAULT_TIMEOUT: &str = "25s";

pub(crate) fn page(outline: &Outline) -> String {
    let mut page = budget(outline);
    for one in &outline.tables {
        page += &variant_heading(one);
        page += &svg::picture(&one.rows);
        page += &table(&one.rows);
    }
    format!("<div>{page}</div>")
}

fn variant_heading(table: &Table) -> String {
    let Some(name) = &table.variant else {
        return String::new();
    };
    let mut heading = format!("Variant {}", code(name));
    for setting in &table.settings {
        heading += &format!(", {}", assignment(setting));
    }
    if table.rows.is_empty() {
        heading += ": nothing to tear down";
    }
    let heading = format!("{heading}. {}", prose(&table.summary));
    format!("<p>{}</p>", heading.trim_end())
}

fn budget(outline: &Outline) -> String {
    let (timeout, others): (Vec<_>, Vec<_>) = outline
        .settings
        .iter()
        .partition(|(key, _)| key == "timeout");
    let timeout = match timeout.first() {
        Some((_, value)) => code(value),
        None => format!(
            "{} by default, or that of the struct it is nested in",
            code(DEFAULT_TIMEOUT)
        ),
    };
    let others: Vec<_> = others.into_iter().map(assignment).collect();
    match others.is_empty() {
        true => format!("<p>Teardown timeout: {timeout}.</p>"),
        false => format!(
            "<p>Teardown timeout: {timeout}. Also {}.</p>",
            others.join(", ")
        ),
    }
}

fn table(rows: &[Row]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let has_summaries = rows.iter().any(|row| !row.summary.is_empty());
    let columns = 4 + usize::from(has_summaries);
    let line = |tag: &str, cells: [String; 5]| {
        let cells = cells[..columns]
            .iter()
            .map(|cell| format!("<{tag}>{cell}</{tag}>"));
        format!("<tr>{}</tr>", cells.collect::<String>())
    };
    let head = ["Stage", "Field", "Steps", "Waits for", "About"].map(str::to_owned);
    let body = rows.iter().map(|row| line("td", cells(rows, row)));
    format!(
        "<div style=\"overflow-x:auto\"><table><thead>{}</thead><tbody>{}</tbody></table></div>",
        line("th", head),
        body.collect::<String>(),
    )
}

fn cells(rows: &[Row], row: &Row) -> [String; 5] {
    let after: Vec<_> = row.after.iter().map(|&at| code(&rows[at].name)).collect();
    let (stage, action, waits) = match row.turn {
        Turn::First => (
            "first".to_owned(),
            Some("dropped by the caller"),
            String::new(),
        ),
        Turn::Stage(number) => {
            let action = match row.keys.iter().any(|(key, _)| key == "last_owner") {
                true => "its content's teardown, or else its drop",
                false => "its own teardown",
            };
            let action = row.is_nested.then_some(action);
            (number.to_string(), action, after.join(", "))
        }
        Turn::Last => ("last".to_owned(), Some("dropped"), "every stage".to_owned()),
        Turn::WithLastClone => {
            let action = Some("dropped with the last clone");
            ("last".to_owned(), action, "every stage".to_owned())
        }
    };
    let action = action.map(str::to_owned).into_iter();
    // A hanging indent tells a step that wraps from the next one.
    let hang = |step| format!("<div style=\"padding-left:1em;text-indent:-1em\">{step}</div>");
    let steps = action.chain(row.keys.iter().map(assignment)).map(hang);
    [
        stage,
        code(&row.name),
        steps.collect(),
        waits,
        prose(&row.summary),
    ]
}

fn assignment((key, value): &(String, String)) -> String {
    match value.is_empty() {
        true => code(key),
        false => code(&format!("{key} = {value}")),
    }
}
