//! The report as a table for a log.

use std::fmt;
use std::time::Duration;

use super::entry::Entry;
use super::failure::Failure;
use super::record::Report;
use super::status::Status;
use crate::foundation::escape::Escaped;
use crate::foundation::time::{LONGEST, Nanos, Rounded, nanos};

const BAR_WIDTH: usize = 20;
/// A longer path pushes its own row aside rather than widening them all.
const WIDEST_PATH: usize = 48;
/// A longer run of completed entries shows its first few and a count.
const LONGEST_RUN: usize = 12;
const SHOWN_OF_RUN: usize = 3;
/// This many of the slowest completed entries are never folded, unless they were quicker than
/// [`NOTICEABLE`], below which the order among them is mostly chance.
const SLOWEST_SHOWN: usize = 5;
const NOTICEABLE: Duration = Duration::from_millis(10);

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

    fn folding(entries: &[&Entry]) -> Option<Self> {
        let extents = entries.iter().filter_map(|entry| entry.extent());
        (!entries.is_empty()).then(|| Self {
            label: format!("({} more)", entries.len()),
            status: Status::Completed,
            extent: extents.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            entry: None,
        })
    }
}

/// The positions of the completed entries that must stay in view.
fn slowest(entries: &[&Entry]) -> Vec<usize> {
    let is_slow =
        |at: &usize| entries[*at].error().is_none() && entries[*at].elapsed() >= NOTICEABLE;
    let mut slow: Vec<_> = (0..entries.len()).filter(is_slow).collect();
    slow.sort_by_cached_key(|&at| std::cmp::Reverse(entries[at].elapsed()));
    slow.truncate(SLOWEST_SHOWN);
    slow
}

fn folded_rows<'a>(entries: &[&'a Entry]) -> Vec<Row<'a>> {
    let slowest = slowest(entries);
    let mut rows = Vec::new();
    let mut start = 0;
    for run in entries.chunk_by(|a, b| a.error().is_none() && b.error().is_none()) {
        let shown = if run.len() > LONGEST_RUN {
            SHOWN_OF_RUN
        } else {
            run.len()
        };
        let mut folded = Vec::new();
        for (at, &entry) in run.iter().enumerate() {
            if at < shown || slowest.contains(&(start + at)) {
                rows.extend(Row::folding(&std::mem::take(&mut folded)));
                rows.push(Row::of(entry));
            } else {
                folded.push(entry);
            }
        }
        rows.extend(Row::folding(&folded));
        start += run.len();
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

struct Table<'a> {
    report: &'a Report,
    has_await_chains: bool,
}

impl Report {
    /// The table, without the wait for the symbols of await chains.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn display_without_await_chains(&self) -> impl fmt::Display {
        Table {
            report: self,
            has_await_chains: false,
        }
    }
}

/// A table for people, whose wording may change. Long runs of completed entries are folded to a
/// count, apart from the slowest; `{:#}` folds nothing.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = Table {
            report: self,
            has_await_chains: true,
        };
        table.fmt(f)
    }
}

impl Table<'_> {
    fn write_heading(&self, f: &mut fmt::Formatter<'_>, entries: &[&Entry]) -> fmt::Result {
        let report = self.report;
        let (name, elapsed) = (Escaped(report.name()), Rounded(nanos(report.elapsed())));
        let completed = entries.iter().filter(|entry| entry.error().is_none());
        write!(f, "teardown of {name}: ")?;
        write!(
            f,
            "{} of {} completed in {elapsed}",
            completed.count(),
            entries.len()
        )?;
        if nanos(report.timeout()) < LONGEST {
            write!(f, " (timeout {})", Rounded(nanos(report.timeout())))?;
        }
        if report.was_interrupted() {
            f.write_str(", interrupted")?;
        }
        Ok(())
    }

    fn write_failure(&self, f: &mut fmt::Formatter<'_>, failure: &Failure) -> fmt::Result {
        write!(f, "\n    └ {}", failure.in_table())?;
        let stuck_at = failure.stuck_at().filter(|_| self.has_await_chains);
        for line in stuck_at.iter().flat_map(|stuck_at| stuck_at.await_chain()) {
            write!(f, "\n        {}", Escaped(line))?;
        }
        Ok(())
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> = self.report.entries().collect();
        self.write_heading(f, &entries)?;

        let rows = match f.alternate() {
            true => entries.iter().copied().map(Row::of).collect(),
            false => folded_rows(&entries),
        };
        let widest = rows.iter().map(|row| row.label.chars().count()).max();
        let width = widest.unwrap_or(0).min(WIDEST_PATH);
        for row in &rows {
            let time = row.extent.map(|(start, end)| Rounded(end - start));
            let time = time.map_or_else(|| "-".to_owned(), |time| time.to_string());
            let bar = bar(row.extent, nanos(self.report.elapsed()));
            let Row { label, status, .. } = row;
            write!(f, "\n  {label:width$}  {status:11} {time:>7}  {bar}")?;
            for failure in row.entry.into_iter().flat_map(Entry::failures) {
                self.write_failure(f, failure)?;
            }
        }
        Ok(())
    }
}
