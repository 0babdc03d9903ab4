//! The report as a table for a log.

mod rows;

use std::cmp::Reverse;
use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::entry::Entry;
use super::failure::{EarlyGiveUp, Failure};
use super::record::Report;
use crate::foundation::escape::Escaped;
use crate::foundation::time::{LONGEST, Nanos, Rounded, nanos};

use self::rows::{Block, folded, unfolded};

const BAR_WIDTH: usize = 20;
/// A longer path pushes its own row aside rather than widening them all.
const WIDEST_PATH: usize = 48;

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

/// A table for people, whose wording may change. The items of a large collection are folded to a
/// count, apart from the slowest, and like failures are told once. `{:#}` folds nothing.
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
            write!(f, " (timeout {}", Rounded(nanos(report.timeout())))?;
            if let Some(source) = report.timeout_source() {
                write!(f, ", from {source}")?;
            }
            f.write_str(")")?;
        }
        if report.was_interrupted() {
            f.write_str(", interrupted")?;
        }
        Ok(())
    }

    fn write_failures(&self, f: &mut fmt::Formatter<'_>, block: &Block<'_>) -> fmt::Result {
        for &(failure, count) in &block.failures {
            f.write_str("\n    └ ")?;
            if count > 1 {
                write!(f, "{count} × ")?;
            }
            write!(f, "{}", failure.in_table())?;
            let stuck_at = failure.stuck_at().filter(|_| self.has_await_chains);
            for line in stuck_at.iter().flat_map(|stuck_at| stuck_at.await_chain()) {
                write!(f, "\n        {}", Escaped(line))?;
            }
        }
        Ok(())
    }

    /// Says so if work was given up to keep time for other fields, and they left most of it unused.
    fn write_unused_reserve(&self, f: &mut fmt::Formatter<'_>, entries: &[&Entry]) -> fmt::Result {
        let end = nanos(self.report.elapsed());
        let unused_after = |entry: &Entry, failure: &Failure| {
            let Some(&EarlyGiveUp::Reserve(kept, _)) = failure.early() else {
                return None;
            };
            let given_up_at = entry.began_at(failure.step)? + failure.waited;
            let unused = (given_up_at + kept).saturating_sub(end);
            (unused > kept / 2).then_some((unused, kept))
        };
        let candidates = entries.iter().filter_map(|entry| {
            let found = entry.failures().find_map(|it| unused_after(entry, it))?;
            Some((found, entry.path()))
        });
        match candidates.min_by_key(|((unused, _), _)| Reverse(*unused)) {
            Some(((unused, kept), path)) if !self.report.was_interrupted() => write!(
                f,
                "\n  {} of the {} that was kept from {path} went unused; a smaller `reserve` on \
                 the fields after it would give it that time",
                Rounded(unused),
                Rounded(kept),
            ),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> = self.report.entries().collect();
        self.write_heading(f, &entries)?;

        let blocks = match f.alternate() {
            true => unfolded(&entries),
            false => folded(&entries, self.has_await_chains),
        };
        let rows = blocks.iter().flat_map(|block| &block.rows);
        let widest = rows.map(|row| row.label.width()).max();
        let width = widest.unwrap_or(0).min(WIDEST_PATH);
        for block in &blocks {
            for row in &block.rows {
                let time = row.extent.map(|(start, end)| Rounded(end - start));
                let time = time.map_or_else(|| "-".to_owned(), |time| time.to_string());
                let bar = bar(row.extent, nanos(self.report.elapsed()));
                let (label, status) = (&row.label, row.status);
                // Not `{label:width$}`, which counts characters and not columns.
                let padding = width.saturating_sub(label.width());
                write!(
                    f,
                    "\n  {label}{:padding$}  {status:11} {time:>7}  {bar}",
                    ""
                )?;
            }
            self.write_failures(f, block)?;
        }
        self.write_unused_reserve(f, &entries)
    }
}
