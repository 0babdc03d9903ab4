//! The report as a table for a log.

use std::fmt;

use super::{Entry, Report, Status};
use crate::foundation::escape::Escaped;
use crate::foundation::time::{LONGEST, Nanos, Rounded};

const BAR_WIDTH: usize = 20;
/// A longer path pushes its own row aside rather than widening them all.
const WIDEST_PATH: usize = 48;
/// A longer run of completed entries shows its first few and a count.
const LONGEST_RUN: usize = 12;
const SHOWN_OF_RUN: usize = 3;

struct Row<'a> {
    label: String,
    status: Status,
    extent: Option<(Nanos, Nanos)>,
    entry: Option<&'a Entry>,
}

impl<'a> Row<'a> {
    fn of(entry: &'a Entry) -> Self {
        Self {
            label: entry.path().to_string(),
            status: entry.status(),
            extent: entry.extent(),
            entry: Some(entry),
        }
    }

    fn folding(entries: &[&Entry]) -> Self {
        let extents = entries.iter().filter_map(|entry| entry.extent());
        Self {
            label: format!("({} more)", entries.len()),
            status: Status::Completed,
            extent: extents.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            entry: None,
        }
    }
}

fn rows<'a>(entries: &[&'a Entry]) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    for run in entries.chunk_by(|a, b| a.error().is_none() && b.error().is_none()) {
        let is_long = run.len() > LONGEST_RUN;
        let (shown, folded) = run.split_at(if is_long { SHOWN_OF_RUN } else { run.len() });
        rows.extend(shown.iter().copied().map(Row::of));
        rows.extend(is_long.then(|| Row::folding(folded)));
    }
    rows
}

/// Marks the part of the whole teardown during which an entry ran.
fn bar(extent: Option<(Nanos, Nanos)>, whole: Nanos) -> String {
    let cell = |time: Nanos| {
        let cell = u128::from(time) * BAR_WIDTH as u128 / u128::from(whole.max(1));
        cell.min(BAR_WIDTH as u128 - 1) as usize
    };
    let filled = extent.map(|(start, end)| cell(start)..=cell(end));
    let is_filled = |at| filled.as_ref().is_some_and(|cells| cells.contains(&at));
    (0..BAR_WIDTH)
        .map(|at| if is_filled(at) { '█' } else { '·' })
        .collect()
}

impl Report {
    fn write_heading(&self, f: &mut fmt::Formatter<'_>, total: usize) -> fmt::Result {
        let record = &self.0;
        let (name, elapsed) = (Escaped(&record.name), Rounded(record.elapsed));
        let completed = total - record.troubled.len();
        write!(f, "teardown of {name}: ")?;
        write!(f, "{completed} of {total} completed in {elapsed}")?;
        if record.timeout < LONGEST {
            write!(f, " (timeout {})", Rounded(record.timeout))?;
        }
        if record.interrupted {
            f.write_str(", interrupted")?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> = self.entries().collect();
        self.write_heading(f, entries.len())?;

        let rows = rows(&entries);
        let widest = rows.iter().map(|row| row.label.chars().count()).max();
        let width = widest.unwrap_or(0).min(WIDEST_PATH);
        for row in &rows {
            let time = row.extent.map(|(start, end)| Rounded(end - start));
            let time = time.map_or_else(|| "-".to_owned(), |time| time.to_string());
            let bar = bar(row.extent, self.0.elapsed);
            let Row { label, status, .. } = row;
            write!(f, "\n  {label:width$}  {status:11} {time:>7}  {bar}")?;
            for failure in row.entry.into_iter().flat_map(Entry::failures) {
                write!(f, "\n    └ {failure}")?;
            }
        }
        Ok(())
    }
}
