//! Which field waits for which. The run and the docs both take their order from here.

use super::field::Field;

/// The waits among the fields of one variant, by index. There is never a cycle.
pub(crate) struct Waits {
    /// For each field, those that it waits for: first the declared ones, then the implied ones.
    earlier: Vec<Vec<usize>>,
    /// For each field, how many of those `after` or `before` declared.
    declared: Vec<usize>,
    /// For each field, those that wait for it.
    later: Vec<Vec<usize>>,
    /// For each field, those that it needs no order against, whichever of the two said `beside`.
    beside: Vec<Vec<usize>>,
}

impl Waits {
    pub(crate) fn new(fields: usize) -> Self {
        Self {
            earlier: vec![Vec::new(); fields],
            declared: vec![0; fields],
            later: vec![Vec::new(); fields],
            beside: vec![Vec::new(); fields],
        }
    }

    /// Makes `field` wait for `earlier`. If that would close a cycle, changes nothing and returns the
    /// cycle's fields, from `earlier` to `field`.
    pub(crate) fn declare(&mut self, field: usize, earlier: usize) -> Result<(), Vec<usize>> {
        let reached_from = search(&self.later, &[field]);
        if reached_from[earlier].is_some() {
            return Err(std::iter::successors(Some(earlier), |&at| reached_from[at]).collect());
        }
        self.add(field, earlier);
        self.declared[field] = self.earlier[field].len();
        Ok(())
    }

    /// Notes that the two fields need no order.
    pub(crate) fn put_beside(&mut self, field: usize, other: usize) {
        self.beside[field].push(other);
        self.beside[other].push(field);
    }

    /// Adds the waits that `last` and release-only fields imply, once all are declared.
    pub(crate) fn add_implied(&mut self, fields: &[Field]) {
        let those = |is_wanted: &dyn Fn(usize, &Field) -> bool| -> Vec<usize> {
            let is_wanted = |&at: &usize| fields[at].is_scheduled() && is_wanted(at, &fields[at]);
            (0..fields.len()).filter(is_wanted).collect()
        };

        let last = those(&|_, field| field.key("last").is_some());
        let behind_last = search(&self.later, &last);
        let others = those(&|at, _| !last.contains(&at) && behind_last[at].is_none());
        for &field in &last {
            others.iter().for_each(|&earlier| self.add(field, earlier));
        }

        // A field with only a `release` is something the others run on, such as a channel or an
        // executor. Unless it says otherwise, it outlasts every field that does not wait for it.
        let users = those(&|_, field| !field.is_release_only());
        for field in those(&|_, field| field.is_release_only() && field.key("after").is_none()) {
            let behind = search(&self.later, &[field]);
            let earlier = users.iter().filter(|&&user| behind[user].is_none());
            earlier.for_each(|&earlier| self.add(field, earlier));
        }
    }

    /// The fields that `field` waits for.
    pub(crate) fn of(&self, field: usize) -> &[usize] {
        &self.earlier[field]
    }

    /// For each field, whether it is `field` itself, is beside it, or is ordered against it, even
    /// indirectly.
    pub(crate) fn settled_with(&self, field: usize) -> Vec<bool> {
        let (earlier, later) = (
            search(&self.earlier, &[field]),
            search(&self.later, &[field]),
        );
        let is_ordered = |(earlier, later): (Option<_>, _)| earlier.or(later).is_some();
        let mut settled = Vec::from_iter(earlier.into_iter().zip(later).map(is_ordered));
        for &other in self.beside[field].iter().chain([&field]) {
            settled[other] = true;
        }
        settled
    }

    /// The same as `of`, less the implied ones that another of them already waits for.
    pub(crate) fn worth_showing(&self, field: usize) -> Vec<usize> {
        let (declared, implied) = self.earlier[field].split_at(self.declared[field]);
        let mut shown = declared.to_vec();
        if !implied.is_empty() {
            let awaited = search(&self.earlier, &self.earlier[field]);
            shown.extend(implied.iter().filter(|&&at| awaited[at].is_none()));
        }
        shown
    }

    /// For each field, 1 if it starts at once, and otherwise one more than the last it waits for.
    pub(crate) fn stages(&self) -> Vec<usize> {
        let mut stages = vec![1; self.earlier.len()];
        let mut unplaced: Vec<_> = self.earlier.iter().map(Vec::len).collect();
        let mut placed: Vec<_> = (0..stages.len()).filter(|&at| unplaced[at] == 0).collect();
        while let Some(field) = placed.pop() {
            for &later in &self.later[field] {
                stages[later] = stages[later].max(stages[field] + 1);
                unplaced[later] -= 1;
                if unplaced[later] == 0 {
                    placed.push(later);
                }
            }
        }
        stages
    }

    fn add(&mut self, field: usize, earlier: usize) {
        if !self.earlier[field].contains(&earlier) {
            self.earlier[field].push(earlier);
            self.later[earlier].push(field);
        }
    }
}

/// For each field that one or more `edges` lead to from `starts`, the one before it on a shortest way.
fn search(edges: &[Vec<usize>], starts: &[usize]) -> Vec<Option<usize>> {
    let mut reached_from = vec![None; edges.len()];
    let (mut queue, mut visited) = (starts.to_vec(), 0);
    while let Some(&field) = queue.get(visited) {
        visited += 1;
        for &next in &edges[field] {
            if reached_from[next].is_none() {
                reached_from[next] = Some(field);
                queue.push(next);
            }
        }
    }
    reached_from
}
