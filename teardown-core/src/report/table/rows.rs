//! Which entries get a row of their own, and which failures are told together.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;
use std::mem;
use std::time::Duration;

use crate::foundation::time::Nanos;
use crate::report::entry::Entry;
use crate::report::failure::Failure;
use crate::report::status::Status;

/// More like items than this show their first few and a count.
const LONGEST_RUN: usize = 12;
const SHOWN_OF_RUN: usize = 3;
/// This many of the slowest completed items are never folded, unless they were quicker than
/// [`NOTICEABLE`], below which the order among them is mostly chance.
const SLOWEST_SHOWN: usize = 5;
const NOTICEABLE: Duration = Duration::from_millis(10);

/// Rows, and the failures that are told below them, each with how often it happened.
pub(super) struct Block<'a> {
    pub(super) rows: Vec<Row>,
    pub(super) failures: Vec<(&'a Failure, usize)>,
}

pub(super) struct Row {
    pub(super) label: String,
    pub(super) status: Status,
    pub(super) extent: Option<(Nanos, Nanos)>,
}

impl Row {
    fn of(entry: &Entry) -> Self {
        Self {
            label: entry.path().to_string(),
            status: entry.status(),
            extent: entry.extent(),
        }
    }

    fn folding(entries: &[&Entry]) -> Option<Self> {
        let extents = entries.iter().filter_map(|entry| entry.extent());
        Some(Self {
            label: format!("({} more)", entries.len()),
            status: entries.first()?.status(),
            extent: extents.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
        })
    }
}

/// A block for each entry.
pub(super) fn unfolded<'a>(entries: &[&'a Entry]) -> Vec<Block<'a>> {
    let block = |entry: &&'a Entry| Block {
        rows: vec![Row::of(entry)],
        failures: entry.failures().map(|failure| (failure, 1)).collect(),
    };
    entries.iter().map(block).collect()
}

/// Items of one collection that failed alike share a block, and so do completed neighbours in it.
/// Whatever else has a name keeps its own.
pub(super) fn folded<'a>(entries: &[&'a Entry], has_await_chains: bool) -> Vec<Block<'a>> {
    let likeness = |failure: &'a Failure| failure.likeness(has_await_chains);
    let mut groups: Vec<Vec<&Entry>> = Vec::new();
    let (mut collection, mut group_by_failures) = (None, HashMap::new());
    for &entry in entries {
        let own_collection = collection_of(entry);
        if own_collection.is_none() || own_collection != collection {
            (collection, group_by_failures) = (own_collection, HashMap::new());
        }
        let failures = Vec::from_iter(entry.failures().map(likeness));
        let group = *group_by_failures.entry(failures).or_insert(groups.len());
        if group == groups.len() {
            groups.push(Vec::new());
            // A new kind of failure ends a run of completed items, so that it is seen in its place.
            if entry.error().is_some() {
                group_by_failures.remove(&Vec::new());
            }
        }
        groups[group].push(entry);
    }
    let slowest = slowest(entries);
    let block = |group: Vec<&'a Entry>| Block {
        rows: rows_of(&group, &slowest),
        failures: count_by(group.iter().flat_map(|entry| entry.failures()), likeness),
    };
    groups.into_iter().map(block).collect()
}

/// The path of the outermost collection that the entry is in.
fn collection_of(entry: &Entry) -> Option<String> {
    entry.path().is_in_collection().then(|| {
        let mut path = entry.path().raw();
        path.truncate(path.find('[').unwrap_or(path.len()));
        path
    })
}

fn slowest<'a>(entries: &[&'a Entry]) -> Vec<&'a Entry> {
    let is_slow = |entry: &&Entry| {
        entry.error().is_none() && entry.elapsed() >= NOTICEABLE && entry.path().is_in_collection()
    };
    let mut slow: Vec<_> = entries.iter().copied().filter(is_slow).collect();
    slow.sort_by_cached_key(|entry| Reverse(entry.elapsed()));
    slow.truncate(SLOWEST_SHOWN);
    slow
}

fn rows_of(group: &[&Entry], slowest: &[&Entry]) -> Vec<Row> {
    let shown = match group.len() {
        ..=LONGEST_RUN => group.len(),
        _ => SHOWN_OF_RUN,
    };
    let (mut rows, mut folded) = (Vec::new(), Vec::new());
    for (at, &entry) in group.iter().enumerate() {
        if at < shown || slowest.iter().any(|&slow| std::ptr::eq(slow, entry)) {
            rows.extend(Row::folding(&mem::take(&mut folded)));
            rows.push(Row::of(entry));
        } else {
            folded.push(entry);
        }
    }
    rows.extend(Row::folding(&folded));
    rows
}

/// The first of the items with each key, in order, and how many have that key.
fn count_by<T: Copy, K: Eq + Hash>(
    items: impl Iterator<Item = T>,
    key: impl Fn(T) -> K,
) -> Vec<(T, usize)> {
    let (mut counted, mut positions) = (Vec::new(), HashMap::new());
    for item in items {
        let position = *positions.entry(key(item)).or_insert(counted.len());
        if position == counted.len() {
            counted.push((item, 0));
        }
        counted[position].1 += 1;
    }
    counted
}
