//! A plan in its place among its siblings.

use std::borrow::Cow;
use std::mem;

use super::batch::Batch;
use super::{Content, OnGiveUp, Plan};
use crate::foundation::time::Nanos;
use crate::report::{Counter, Segment};
use crate::step::locations::SourceLocation;

pub(crate) struct Member {
    /// `None` keeps the parent's path.
    pub(crate) segment: Option<Segment>,
    pub(crate) location: Option<SourceLocation>,
    /// Positions among its siblings. There must be no cycle.
    pub(crate) after: Cow<'static, [usize]>,
    pub(crate) settings: Option<Box<MemberSettings>>,
    pub(crate) plan: Plan,
}

/// The keys on a field. Its plan's own settings are further in, and so count first.
#[derive(Default)]
pub(crate) struct MemberSettings {
    pub(crate) timeout: Option<Nanos>,
    pub(crate) delay: Option<Nanos>,
    pub(crate) reserve: Option<Nanos>,
    pub(crate) counter: Option<Counter>,
    pub(crate) on_give_up: Option<OnGiveUp>,
    pub(crate) is_best_effort: bool,
}

impl Member {
    #[inline]
    pub(crate) fn new(segment: Option<Segment>, plan: Plan) -> Self {
        Self {
            segment,
            location: None,
            after: Cow::Borrowed(&[]),
            settings: None,
            plan,
        }
    }

    /// A value that is only dropped, after its siblings.
    pub(crate) fn plain<T: Send + 'static>(segment: Option<Segment>, value: T) -> Self {
        let plan = if mem::needs_drop::<T>() {
            Plan::of_batch("", Batch::unannotated(Box::new(value)))
        } else {
            Plan::empty("")
        };
        Self::new(segment, plan)
    }

    pub(crate) fn settings_mut(&mut self) -> &mut MemberSettings {
        self.settings.get_or_insert_default()
    }
}

#[derive(Default)]
pub(crate) struct Members(pub(crate) Vec<Member>);

impl Drop for Members {
    // In a loop, since groups can be nested deeper than the stack.
    fn drop(&mut self) {
        let mut left = mem::take(&mut self.0);
        left.reverse();
        while let Some(mut member) = left.pop() {
            if let Content::Members(members) = &mut member.plan.content {
                left.extend(members.0.drain(..).rev());
            }
        }
    }
}
