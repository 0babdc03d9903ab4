//! The plan of a numbered collection.
//!
//! Its items are often alike: each is one client, or a struct with one. Those that follow each other
//! become one batch, and so cost no more than the items of an `each`.

use std::borrow::Cow;

use super::batch::{Batch, BatchKind, Labels};
use super::{Content, Member, Plan};
use crate::report::Segment;

pub(crate) struct Sequence {
    members: Vec<Member>,
    len: usize,
    /// How many items are expected in all.
    capacity: usize,
}

impl Sequence {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self {
            members: Vec::new(),
            len: 0,
            capacity,
        }
    }

    /// The plan of a collection whose items are the batch's clients.
    #[cfg(feature = "tokio")]
    pub(crate) fn plan_of_batch(name: &'static str, batch: Batch) -> Plan {
        let items = (batch.len > 0).then(|| numbered(batch, 0, None));
        Plan::of_members(name, Vec::from_iter(items))
    }

    // Apart from its caller, whose frame is on the stack for each level of a recursive type.
    #[inline(never)]
    pub(crate) fn push(&mut self, mut item: Plan) {
        let (first, expected) = (self.len, self.capacity.saturating_sub(self.len));
        self.len += 1;
        let Some((batch, field)) = only_client(&mut item) else {
            return self
                .members
                .push(Member::new(Some(Segment::Index(first)), item));
        };
        if let Some(Content::Batch(last)) = self.last_batch() {
            let has_same_paths =
                matches!(last.labels, Labels::Indexes { field: it, .. } if it == field);
            if has_same_paths && last.append(batch, expected) {
                return;
            }
        }
        self.members.push(numbered(batch.take(), first, field));
    }

    pub(crate) fn into_plan(self, name: &'static str) -> Plan {
        Plan::of_members(name, self.members)
    }

    fn last_batch(&mut self) -> Option<&mut Content> {
        let last = self
            .members
            .last_mut()
            .filter(|last| last.segment.is_none());
        last.map(|last| &mut last.plan.content)
    }
}

/// The batch as the items from `first` on.
fn numbered(mut batch: Batch, first: usize, field: Option<&'static str>) -> Member {
    batch.labels = Labels::Indexes { first, field };
    Member::new(None, Plan::of_batch("", batch))
}

/// The plan's one client and the field that holds it, if nothing else about the plan matters.
fn only_client(plan: &mut Plan) -> Option<(&mut Batch, Option<&'static str>)> {
    if plan.settings.is_some() {
        return None;
    }
    let members = match &mut plan.content {
        Content::Batch(batch) => return is_one_client(batch).then_some((batch, None)),
        Content::Members(members) => &mut members.0,
    };
    let mut others = members.iter_mut().filter(|member| !member.plan.is_empty());
    let (Some(only), None) = (others.next(), others.next()) else {
        return None;
    };
    let field = match only.segment {
        Some(Segment::Field(Cow::Borrowed(field))) => Some(field),
        None => None,
        Some(_) => return None,
    };
    match (&only.settings, &only.plan.settings, &mut only.plan.content) {
        (None, None, Content::Batch(batch)) if is_one_client(batch) => {
            batch.location = batch.location.or(only.location);
            Some((batch, field))
        }
        _ => None,
    }
}

fn is_one_client(batch: &Batch) -> bool {
    matches!(
        (&batch.kind, &batch.labels),
        (BatchKind::Clients, Labels::None)
    )
}
