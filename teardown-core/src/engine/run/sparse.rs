/// What only some of a teardown's nodes or tracks have, by their number. It costs nothing until the
/// first one does.
pub(crate) struct Sparse<T>(Vec<Option<T>>);

impl<T> Sparse<T> {
    pub(crate) const fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn get(&self, id: usize) -> Option<&T> {
        self.0.get(id)?.as_ref()
    }

    pub(crate) fn slot(&mut self, id: usize) -> &mut Option<T> {
        if id >= self.0.len() {
            self.0.resize_with(id + 1, || None);
        }
        &mut self.0[id]
    }

    pub(crate) fn remove(&mut self, id: usize) -> Option<T> {
        self.0.get_mut(id)?.take()
    }
}
