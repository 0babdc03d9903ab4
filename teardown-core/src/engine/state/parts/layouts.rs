//! The plans that wait to become nodes and entries.
//!
//! A plan can have millions of members, so it is laid out a portion at a time. Plans take turns whole,
//! which keeps each one's items side by side.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;
use std::vec::IntoIter;

use crate::engine::placed::{PlacedClients, Site};
use crate::engine::plan::clients::Client;
use crate::engine::plan::{Member, Plan};
use crate::engine::watch::Hold;
use crate::report::Entry;
use crate::schedule::{ItemId, NodeId, ValueId};

#[derive(Default)]
pub(crate) struct Layouts(VecDeque<Layout>);

pub(crate) struct Layout {
    /// `None` for the outermost plan.
    pub(crate) position: Option<Position>,
    /// The plan's own node and first item, once it has them.
    pub(crate) top: Option<(NodeId, ItemId)>,
    /// In place of recursion. The last is the innermost.
    pub(crate) unplaced: Vec<Unplaced>,
    /// These keep the plan's watches from ending until all their clients are counted.
    pub(crate) holds: Vec<Hold>,
}

/// Where a plan goes in a teardown that is running.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) parent: NodeId,
    pub(crate) listed_after: ItemId,
    /// A held sibling that is to wait for the plan.
    pub(crate) followed_by: Option<NodeId>,
}

pub(crate) enum Unplaced {
    Top(Plan, Site),
    /// The steps of a shared value.
    Content(ValueId, Plan),
    Items(NodeId, Site, IntoIter<Member>),
    Fields(UnplacedFields),
    /// With their keys, if they have any.
    Clients(Arc<PlacedClients>, IntoIter<Client>, IntoIter<String>),
    Ended(Site, IntoIter<Entry>),
}

pub(crate) struct UnplacedFields {
    pub(crate) parent: NodeId,
    pub(crate) site: Site,
    pub(crate) left: IntoIter<Member>,
    /// For those that have been placed: their nodes, and the positions that each waits for.
    pub(crate) nodes: Vec<NodeId>,
    pub(crate) after: Vec<Cow<'static, [usize]>>,
}

impl Layouts {
    pub(crate) fn push(&mut self, plan: Plan, site: Site, position: Option<Position>) {
        self.0.push_back(Layout {
            position,
            top: None,
            holds: Vec::from_iter(site.watch.as_ref().and_then(|watch| watch.hold())),
            unplaced: vec![Unplaced::Top(plan, site)],
        });
    }

    pub(crate) fn take_oldest(&mut self) -> Option<Layout> {
        self.0.pop_front()
    }

    pub(crate) fn put_back(&mut self, unfinished: Layout) {
        self.0.push_front(unfinished);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
