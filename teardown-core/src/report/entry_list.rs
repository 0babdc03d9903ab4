//! A report's entries as the teardown kept them, so that making a report copies nothing.
//!
//! Their order and their index by path are worked out when they are first read.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use super::entry::Entry;
use super::path::EntryPath;
use crate::foundation::escape::Escaped;

#[derive(Default)]
pub(crate) struct EntryList {
    /// In declaration order, except for the ranges in `insertions`, which are at the end.
    all: Vec<Entry>,
    /// Ranges of `all`, each with the entry that it is listed after.
    insertions: Vec<(usize, Range<usize>)>,
    /// The paths of a shared value's later clones, each with the path that the value is listed under.
    aliases: Vec<(EntryPath, EntryPath)>,
    shown: OnceLock<Vec<u32>>,
    index: OnceLock<Index>,
}

/// Its keys are paths as they are shown.
struct Index {
    entries: HashMap<String, u32>,
    aliases: HashMap<String, String>,
}

impl EntryList {
    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn push(&mut self, entry: Entry) {
        self.all.push(entry);
    }

    pub(crate) fn get(&self, position: usize) -> Option<&Entry> {
        self.all.get(position)
    }

    pub(crate) fn get_mut(&mut self, position: usize) -> Option<&mut Entry> {
        self.all.get_mut(position)
    }

    /// Lists the latest entries after `anchor`, and after any that were listed there before.
    pub(crate) fn list_after(&mut self, anchor: usize, latest: Range<usize>) {
        self.insertions.push((anchor, latest));
    }

    pub(crate) fn add_alias(&mut self, other: EntryPath, listed: EntryPath) {
        self.aliases.push((other, listed));
    }

    pub(super) fn shown(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        (self.positions().iter()).map(|&position| &self.all[position as usize])
    }

    pub(super) fn find(&self, path: &str) -> Option<&Entry> {
        let (index, path) = (self.index(), Escaped(path).to_string());
        let position = (index.entries.get(&path)).or_else(|| index.find_through_aliases(&path))?;
        Some(&self.all[*position as usize])
    }

    fn positions(&self) -> &[u32] {
        self.shown.get_or_init(|| {
            let declared = self.insertions.first().map_or(self.len(), |it| it.1.start);
            let mut insertions = Vec::from_iter(&self.insertions);
            insertions.sort_by_key(|(anchor, _)| anchor);
            let (mut shown, mut unlisted) = (Vec::new(), Vec::new());
            unlisted.push(0..declared);
            while let Some(range) = unlisted.last_mut() {
                let Some(position) = range.next() else {
                    unlisted.pop();
                    continue;
                };
                shown.extend(self.all[position].is_shown().then_some(position as u32));
                let [first, end] =
                    [0, 1].map(|by| insertions.partition_point(|it| it.0 < position + by));
                unlisted.extend(insertions[first..end].iter().rev().map(|it| it.1.clone()));
            }
            shown
        })
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let keyed =
                |&position: &u32| (self.all[position as usize].path().to_string(), position);
            // The outermost value's name is part of no other path.
            let prefix = |path: &EntryPath| {
                if path.is_root() {
                    String::new()
                } else {
                    path.to_string()
                }
            };
            let aliases = self
                .aliases
                .iter()
                .map(|(other, listed)| (prefix(other), prefix(listed)));
            Index {
                entries: self.positions().iter().rev().map(keyed).collect(),
                aliases: aliases.filter(|(other, listed)| other != listed).collect(),
            }
        })
    }
}

impl Index {
    /// Reads the path a segment at a time, and goes on from where a value is listed whenever it has read
    /// the path of a later clone.
    fn find_through_aliases(&self, mut path: &str) -> Option<&u32> {
        let mut listed = String::new();
        while !path.is_empty() {
            let mut boundaries = path.match_indices(['.', '[']).map(|(at, _)| at);
            let segment;
            (segment, path) = path.split_at(boundaries.find(|&at| at > 0).unwrap_or(path.len()));
            listed += match listed.is_empty() {
                true => segment.trim_start_matches('.'),
                false => segment,
            };
            // A clone may hold another at the same path, and two may hold each other.
            for _ in 0..self.aliases.len() {
                match self.aliases.get(&listed) {
                    Some(next) => listed.clone_from(next),
                    None => break,
                }
            }
        }
        self.entries.get(&listed)
    }
}
