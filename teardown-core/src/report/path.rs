use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::{fmt, iter};

use crate::foundation::escape::{Escaped, write_escaped};

pub(crate) type Name = Cow<'static, str>;

/// Where an entry sits in the value that was torn down, such as `brokers[eu].producer`.
///
/// It is shown with control characters escaped, and is compared and hashed as the text that it shows.
#[derive(Clone)]
pub struct EntryPath {
    place: Arc<Place>,
    /// The items of a collection share one place, so that an item costs no allocation.
    index: Option<u32>,
}

struct Place {
    parent: Option<EntryPath>,
    segment: Segment,
}

#[derive(Debug)]
pub(crate) enum Segment {
    Field(Name),
    Index(usize),
    Key(String),
    /// The rest of a path from another report.
    Tail(String),
}

impl EntryPath {
    /// The outermost value. Its name is part of no other path.
    pub(crate) fn root(name: impl Into<Name>) -> Self {
        Self::new(None, Segment::Field(name.into()))
    }

    pub(crate) fn join(&self, segment: Segment) -> Self {
        match segment {
            Segment::Index(index) if self.index.is_none() => Self {
                place: Arc::clone(&self.place),
                index: Some(index as u32),
            },
            _ => Self::new(Some(self.clone()), segment),
        }
    }

    /// What this path adds to `base`, which it must have been made from.
    pub(crate) fn segment_below(&self, base: &Self) -> Option<Segment> {
        let text = self.text_below(Some(base), ".");
        (!text.is_empty()).then_some(Segment::Tail(text))
    }

    /// The path that this one becomes when the value at `from`, which it is inside, is put at `to`.
    pub(crate) fn rebase(&self, from: &Self, to: &Self) -> Self {
        match self.segment_below(from) {
            Some(segment) => to.join(segment),
            None if to.is_root() => Self::root(self.raw()),
            None => to.clone(),
        }
    }

    /// Whether it is, or is inside, an item of a collection.
    pub(crate) fn is_in_collection(&self) -> bool {
        self.upwards().any(|path| match &path.place.segment {
            Segment::Field(_) => path.index.is_some(),
            Segment::Index(_) | Segment::Key(_) => true,
            Segment::Tail(tail) => path.index.is_some() || tail.contains('['),
        })
    }

    pub(crate) fn is_root(&self) -> bool {
        self.place.parent.is_none() && self.index.is_none()
    }

    /// The text with nothing escaped.
    pub(crate) fn raw(&self) -> String {
        match &self.place.segment {
            Segment::Field(name) if self.is_root() => name.to_string(),
            _ => self.text_below(None, ""),
        }
    }

    fn shown(&self) -> String {
        Escaped(self.raw()).to_string()
    }

    fn new(parent: Option<Self>, segment: Segment) -> Self {
        let place = Arc::new(Place { parent, segment });
        Self { place, index: None }
    }

    fn upwards(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |path| path.place.parent.as_ref())
    }

    /// The segments after `base`, or after the root. `first_dot` stands in for a dot at the very beginning.
    fn text_below(&self, base: Option<&Self>, first_dot: &str) -> String {
        let is_base = |path: &Self| base.is_some_and(|base| Arc::ptr_eq(&base.place, &path.place));
        let mut paths = Vec::with_capacity(4);
        for path in self.upwards() {
            paths.push(path);
            if is_base(path) {
                break;
            }
        }
        let mut text = String::with_capacity(32);
        for path in paths.into_iter().rev() {
            let dot = if text.is_empty() { first_dot } else { "." };
            match &path.place.segment {
                _ if is_base(path) || path.place.parent.is_none() => {}
                Segment::Field(name) => text.extend([dot, name]),
                Segment::Index(index) => _ = write!(text, "[{index}]"),
                Segment::Key(key) => text.extend(["[", key, "]"]),
                Segment::Tail(tail) => match tail.strip_prefix('.') {
                    Some(rest) => text.extend([dot, rest]),
                    None => text.push_str(tail),
                },
            }
            let is_in_base = is_base(path) && base.is_some_and(|base| base.index.is_some());
            if let Some(index) = path.index.filter(|_| !is_in_base) {
                _ = write!(text, "[{index}]");
            }
        }
        text
    }
}

impl Drop for Place {
    // In a loop, since a path can be deeper than the stack.
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(mut place) = parent.and_then(|path| Arc::into_inner(path.place)) {
            parent = place.parent.take();
        }
    }
}

impl fmt::Display for EntryPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (f.width(), f.precision()) {
            (None, None) => write_escaped(&self.raw(), f),
            _ => f.pad(&self.shown()),
        }
    }
}

impl fmt::Debug for EntryPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw().fmt(f)
    }
}

impl PartialEq for EntryPath {
    fn eq(&self, other: &Self) -> bool {
        self.shown() == other.shown()
    }
}

impl Eq for EntryPath {}

impl Hash for EntryPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.shown().hash(state);
    }
}

macro_rules! equal_to_text {
    ($($path:ty, $text:ty;)*) => {$(
        impl PartialEq<$text> for $path {
            fn eq(&self, text: &$text) -> bool {
                self.shown() == text[..]
            }
        }

        impl PartialEq<$path> for $text {
            fn eq(&self, path: &$path) -> bool {
                path == self
            }
        }
    )*};
}

equal_to_text! {
    EntryPath, str;
    EntryPath, &str;
    EntryPath, String;
    &EntryPath, String;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_are_in_order_at_every_depth() {
        let (mut path, mut text) = (
            EntryPath::root("Root").join(Segment::Index(0)),
            "[0]".to_owned(),
        );
        for depth in 1..10 {
            path = path.join(Segment::Field(format!("f{depth}").into()));
            text += &format!(".f{depth}");
            assert_eq!(path.to_string(), text);
        }
    }
}
