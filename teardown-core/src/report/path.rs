use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::{array, fmt, iter};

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
    /// The field that follows the index in each item's path, as in `[7].socket`.
    AfterIndex(&'static str),
    /// The rest of a path from another report.
    Tail(String),
}

impl EntryPath {
    /// The outermost value. Its name is part of no other path.
    pub(crate) fn root(name: impl Into<Name>) -> Self {
        Self::new(None, Segment::Field(name.into()))
    }

    pub(crate) fn join(&self, segment: Segment) -> Self {
        Self::new(Some(self.clone()), segment)
    }

    pub(crate) fn item(&self, index: u32) -> Self {
        let place = Arc::clone(&self.place);
        let index = Some(index);
        Self { place, index }
    }

    /// The path that this one becomes when its outermost value is put at `base`.
    pub(crate) fn rebase(&self, base: &Self) -> Self {
        match (self.is_root(), base.is_root()) {
            (_, true) => self.clone(),
            (true, false) => base.clone(),
            (false, false) => base.join(Segment::Tail(self.tail())),
        }
    }

    /// The path that this one would have if the value at `base`, which it is inside, were outermost.
    pub(crate) fn relative_to(&self, base: &Self) -> Self {
        let root = Self::root(base.raw());
        match self.tail().get(base.tail().len()..) {
            None | Some("") => root,
            Some(rest) => root.join(Segment::Tail(rest.to_owned())),
        }
    }

    /// Whether it is, or is inside, an item of a collection.
    #[allow(dead_code)]
    pub(crate) fn is_in_collection(&self) -> bool {
        iter::successors(Some(self), |path| path.place.parent.as_ref()).any(|path| {
            path.index.is_some()
                || matches!(path.place.segment, Segment::Index(_) | Segment::Key(_))
        })
    }

    pub(crate) fn is_root(&self) -> bool {
        self.place.parent.is_none() && self.index.is_none()
    }

    /// The text with nothing escaped.
    pub(crate) fn raw(&self) -> String {
        match &self.place.segment {
            Segment::Field(name) if self.is_root() => name.to_string(),
            _ => self.text_below_root(""),
        }
    }

    fn shown(&self) -> String {
        Escaped(self.raw()).to_string()
    }

    fn new(parent: Option<Self>, segment: Segment) -> Self {
        let place = Arc::new(Place { parent, segment });
        Self { place, index: None }
    }

    /// Everything below the root, with its leading separator.
    fn tail(&self) -> String {
        self.text_below_root(".")
    }

    /// `first_dot` stands in for a dot at the very beginning.
    fn text_below_root(&self, first_dot: &str) -> String {
        let mut text = String::with_capacity(32);
        self.for_each_from_root(&mut |path| {
            let dot = |text: &String| if text.is_empty() { first_dot } else { "." };
            match &path.place.segment {
                Segment::Field(_) if path.place.parent.is_none() => {}
                Segment::Field(name) => text.extend([dot(&text), name]),
                Segment::Index(index) => _ = write!(text, "[{index}]"),
                Segment::Key(key) => text.extend(["[", key, "]"]),
                Segment::Tail(tail) => match tail.strip_prefix('.') {
                    Some(rest) => text.extend([dot(&text), rest]),
                    None => text.push_str(tail),
                },
                Segment::AfterIndex(_) => {}
            }
            if let Some(index) = path.index {
                _ = write!(text, "[{index}]");
            }
            if let Segment::AfterIndex(field) = path.place.segment {
                text.extend([dot(&text), field]);
            }
        });
        text
    }

    fn for_each_from_root(&self, visit: &mut dyn FnMut(&Self)) {
        // The innermost few need no allocation, and a path can be too deep for recursion.
        let mut upwards = iter::successors(Some(self), |path| path.place.parent.as_ref());
        let inner: [_; 4] = array::from_fn(|_| upwards.next());
        let mut outer = Vec::new();
        for path in upwards {
            outer.push(path);
        }
        while let Some(path) = outer.pop() {
            visit(path);
        }
        inner.into_iter().rev().flatten().for_each(visit);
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
        let (mut path, mut text) = (EntryPath::root("Root").item(0), "[0]".to_owned());
        for depth in 1..10 {
            path = path.join(Segment::Field(format!("f{depth}").into()));
            text += &format!(".f{depth}");
            assert_eq!(path.to_string(), text);
        }
    }
}
