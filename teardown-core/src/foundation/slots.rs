//! Values by number, for what only some of a teardown's items have.

use std::mem;

use super::number_map::NumberMap;

/// As quick as a `Vec` while a teardown runs, and as small as a map once it is
/// [shrunk](Self::shrink).
#[derive(Debug)]
pub(crate) enum Slots<T> {
    /// Only number 0 is in use, which costs no allocation.
    One(Option<T>),
    Dense(Vec<Option<T>>),
    Sparse(NumberMap<usize, T>),
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self::One(None)
    }
}

impl<T> Slots<T> {
    pub(crate) fn get(&self, number: usize) -> Option<&T> {
        match self {
            Self::One(value) => value.as_ref().filter(|_| number == 0),
            Self::Dense(values) => values.get(number)?.as_ref(),
            Self::Sparse(values) => values.get(&number),
        }
    }

    pub(crate) fn get_or_default(&mut self, number: usize) -> &mut T
    where
        T: Default,
    {
        if self.get(number).is_none() {
            self.insert(number, T::default());
        }
        let value = match self {
            Self::One(value) => value.as_mut(),
            Self::Dense(values) => values[number].as_mut(),
            Self::Sparse(values) => values.get_mut(&number),
        };
        value.expect("it has just been inserted")
    }

    /// Returns the value that it replaced.
    pub(crate) fn insert(&mut self, number: usize, value: T) -> Option<T> {
        match self {
            Self::One(slot) if number == 0 => slot.replace(value),
            Self::One(first) => {
                *self = Self::Dense(vec![first.take()]);
                self.insert(number, value)
            }
            Self::Dense(values) => {
                if number >= values.len() {
                    values.resize_with(number + 1, || None);
                }
                values[number].replace(value)
            }
            Self::Sparse(values) => values.insert(number, value),
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, number: usize) -> Option<T> {
        match self {
            Self::One(value) => value.take_if(|_| number == 0),
            Self::Dense(values) => values.get_mut(number)?.take(),
            Self::Sparse(values) => values.remove(&number),
        }
    }

    /// Frees the room of the numbers that have no value, and returns the values.
    pub(crate) fn shrink(&mut self) -> impl Iterator<Item = &T> {
        if let Self::Dense(values) = self {
            let numbered = mem::take(values).into_iter().enumerate();
            let left = numbered.filter_map(|(number, value)| Some((number, value?)));
            *self = Self::Sparse(left.collect());
        }
        let (one, many) = match self {
            Self::One(value) => (value.as_ref(), None),
            Self::Sparse(values) => (None, Some(values.values())),
            Self::Dense(_) => (None, None),
        };
        one.into_iter().chain(many.into_iter().flatten())
    }
}
