//! Turns a plan into nodes of the schedule, blank entries and code in the table, in declaration order.

use std::mem;
use std::sync::Arc;

use super::State;
use super::parts::layouts::{Layout, Position, Unplaced, UnplacedFields};
use super::parts::scopes::Settings;
use super::parts::shared_values::Value;
use crate::engine::placed::{PlacedClients, Site};
use crate::engine::plan::clients::ClientList;
use crate::engine::plan::description::{Description, Kind, Labels};
use crate::engine::plan::{Member, OnGiveUp, Plan, Shape, SharedClone};
use crate::engine::tokio::Runtime;
use crate::engine::watch::Watch;
use crate::foundation::time::Nanos;
use crate::pool::pool;
use crate::report::EntryPath;
use crate::schedule::{ItemId, NodeId, NodeSpec, Role};
use crate::step::kind::{StepKind, StepSet};

impl State {
    /// Runs the plan in the item's place. Its shared values must have been planned. If the item's node
    /// has been given up for good, the plan comes back.
    pub(crate) fn add_plan(&mut self, item: ItemId, site: &Site, plan: Plan) -> Option<Plan> {
        self.catch_up(item);
        if self.schedule.settled_at().is_some()
            || self.schedule.is_settled(self.schedule.node_of(item))
        {
            return Some(plan);
        }
        let position = Position {
            parent: self.schedule.node_of(item),
            listed_after: item,
            followed_by: None,
        };
        self.queue_layout(plan, site.clone(), position);
        None
    }

    pub(super) fn queue_layout(&mut self, plan: Plan, site: Site, position: Position) {
        self.schedule.expect_child(position.parent);
        self.layouts.push(plan, site, Some(position));
    }

    /// Goes on with the oldest layout while there is work left. Returns whether that one is complete.
    pub(super) fn lay_out(&mut self, work_left: &mut usize) -> bool {
        let Some(mut layout) = self.layouts.take_oldest() else {
            return false;
        };
        while !layout.unplaced.is_empty() {
            if *work_left == 0 {
                self.layouts.put_back(layout);
                return false;
            }
            *work_left -= 1;
            self.place_next(&mut layout);
        }
        self.schedule.search_new_clones();
        if let (Some(position), Some((node, first_item))) = (layout.position, layout.top) {
            (self.entries).list_after(position.listed_after, first_item..self.entries.len());
            self.schedule
                .start_expected_child(node, position.followed_by);
        }
        if !layout.holds.is_empty() {
            self.after_unlock(|| drop(layout.holds));
        }
        true
    }

    fn place_next(&mut self, layout: &mut Layout) {
        let innermost = layout.unplaced.len() - 1;
        match &mut layout.unplaced[innermost] {
            Unplaced::Items(parent, site, items) => {
                if let Some(item) = items.next() {
                    let (parent, site) = (*parent, site.clone());
                    self.place(Some(parent), item, site, layout);
                    return;
                }
            }
            Unplaced::Fields(fields) => {
                if let Some(mut field) = fields.left.next() {
                    let (parent, mut site) = (fields.parent, fields.site.clone());
                    site.owner = self.jobs.owner_of_field(site.owner, fields.nodes.len());
                    let is_ordered = !field.after.is_empty();
                    fields.nodes.push(self.schedule.node_count());
                    fields.after.push(mem::take(&mut field.after));
                    // A give-up names the field that it keeps time for.
                    field.settings = field.settings.or_else(|| is_ordered.then(Box::default));
                    self.place(Some(parent), field, site, layout);
                    return;
                }
                self.schedule.order_fields(&fields.nodes, &fields.after);
            }
            Unplaced::Clients(placed, clients, keys) => {
                if let Some(client) = clients.next() {
                    let item = self.entries.len();
                    keys.next()
                        .into_iter()
                        .for_each(|key| placed.set_key(item, key));
                    self.entries.add(
                        &placed.description.kind,
                        placed.path(item),
                        placed.site.location,
                    );
                    return self.clients.add_client(placed, item, client);
                }
            }
            Unplaced::Ended(site, entries) => {
                if let Some(entry) = entries.next() {
                    return self.add_ended_entry(site.scope, entry);
                }
            }
            Unplaced::Top(..) | Unplaced::Content(..) => {}
        }
        match layout.unplaced.pop() {
            Some(Unplaced::Top(plan, site)) => {
                let (parent, first_item) =
                    (layout.position.map(|it| it.parent), self.entries.len());
                let node = self.place(parent, Member::new(None, plan), site, layout);
                layout.top = Some((node, first_item));
                parent.inspect(|_| self.schedule.hold(node));
            }
            Some(Unplaced::Content(value, plan)) => {
                let (parent, site) = (
                    self.schedule.value_node(value),
                    self.shared_values.get(value).site.clone(),
                );
                let content = self.place(Some(parent), Member::new(None, plan), site, layout);
                self.schedule.set_content(value, content);
            }
            _ => {}
        }
    }

    /// Gives the member its node, and leaves what is inside it to `layout`.
    fn place(
        &mut self,
        parent: Option<NodeId>,
        mut member: Member,
        mut site: Site,
        layout: &mut Layout,
    ) -> NodeId {
        let mut spec = match &mut member.plan.shape {
            Shape::Fields(members) | Shape::Items(members) if members.0.is_empty() => {
                NodeSpec::new(Role::Empty, 0)
            }
            Shape::Fields(_) | Shape::Items(_) | Shape::Shared(_) => NodeSpec::new(Role::Parent, 0),
            Shape::Clients(list) => NodeSpec::new(
                list.get_mut().description.role(),
                list.get_mut().clients.len(),
            ),
            Shape::Ended(entries) => NodeSpec::new(Role::Empty, entries.len()),
        };
        match member.segment.take() {
            Some(segment) => site.path = site.path.join(segment),
            None if site.path.is_root() && !member.plan.name.is_empty() && parent.is_some() => {
                site.path = EntryPath::root(member.plan.name.clone());
            }
            None => {}
        }
        site.location = member.location.or(site.location);
        let own_timeout = self.apply_settings(&mut member, &mut spec, &mut site, layout);
        if !matches!(member.plan.shape, Shape::Shared(_)) {
            spec.timing.timeout = spec.timing.timeout.into_iter().chain(own_timeout).min();
        }
        let node = self.schedule.add_node(parent, &spec);
        if member.settings.is_some() {
            (self.entries).add_field(node, site.path.clone(), site.location);
        }
        let take = |members: &mut Vec<Member>| mem::take(members).into_iter();
        let inside = match member.plan.shape {
            Shape::Fields(mut members) => fields(node, site, Vec::new(), take(&mut members.0)),
            Shape::Items(mut members) => Unplaced::Items(node, site, take(&mut members.0)),
            Shape::Clients(list) => self.place_clients(node, list.into_inner(), site),
            Shape::Ended(entries) => Unplaced::Ended(site, entries.into_iter()),
            Shape::Shared(clone) => {
                self.place_clone(node, clone.into_inner(), own_timeout, site, layout);
                return node;
            }
        };
        layout.unplaced.push(inside);
        node
    }

    /// Applies the field's settings and then the plan's own, except for the plan's timeout, which it returns.
    fn apply_settings(
        &mut self,
        member: &mut Member,
        spec: &mut NodeSpec,
        site: &mut Site,
        layout: &mut Layout,
    ) -> Option<Nanos> {
        let (mut inherited, mut on_give_up, mut own_timeout) = (Settings::default(), None, None);
        if let Some(field) = &mut member.settings {
            let timing = &mut spec.timing;
            (timing.timeout, timing.delay, timing.reserve) =
                (field.timeout, field.delay, field.reserve);
            (inherited.counter, on_give_up) = (field.counter.take(), field.on_give_up);
            inherited.is_best_effort = field.is_best_effort.then_some(true);
        }
        if let Some(mut own) = member.plan.settings.take() {
            let options = &mut own.options;
            (own_timeout, spec.timing.reserve_of_children) = (options.timeout, options.reserve);
            inherited.counter = options.counter.take().or(inherited.counter);
            inherited.runtime = Runtime::take_from(options);
            on_give_up = options.on_give_up.or(on_give_up);
            if !options.listeners.is_empty() {
                self.jobs.discard(mem::take(&mut options.listeners));
            }
            if let Some(watcher) = own.watcher {
                let hold = Watch::start(watcher);
                site.watch = Some(Arc::clone(&hold.0));
                layout.holds.push(hold);
            }
            if let Some(code) = own.at_start {
                self.after_unlock(|| pool().run(code.into_inner()));
            }
        }
        spec.cancels = on_give_up.map(|choice| choice == OnGiveUp::Cancel);
        if !inherited.is_empty() {
            site.scope = self.scopes.add(Some(site.scope), inherited);
        }
        own_timeout
    }

    fn place_clients(&mut self, node: NodeId, list: ClientList, mut site: Site) -> Unplaced {
        site.location = list.location.or(site.location);
        if list.description.always_has_entries() {
            self.scopes.add_clients(site.scope, list.clients.len());
        }
        let mut placed =
            PlacedClients::new(list.description, &list.labels, site, self.entries.len());
        placed.follow_a_give_up = self.entries.has_run_out_of_time();
        let placed = Arc::new(placed);
        self.clients.add_list(node, Arc::clone(&placed));
        let keys = match list.labels {
            Labels::Keys(keys) => keys,
            Labels::None | Labels::Indexes { .. } => Vec::new(),
        };
        Unplaced::Clients(placed, list.clients.into_iter(), keys.into_iter())
    }

    /// A clone is its wait for the value, and then its own drop. The first clone also brings the value.
    fn place_clone(
        &mut self,
        parent: NodeId,
        mut clone: SharedClone,
        timeout_of_value: Option<Nanos>,
        site: Site,
        layout: &mut Layout,
    ) {
        let known = self.shared_values.find(&clone.record);
        let value = known.unwrap_or(self.schedule.next_value());
        let (wait, item) = (
            self.schedule.add_clone(parent, value, timeout_of_value),
            self.entries.len(),
        );
        self.entries
            .add(&Kind::Clone, site.path.clone(), site.location);
        let description = Description::new(Kind::Clone, StepSet::of(&[StepKind::Shutdown]), false);
        let placed = PlacedClients::new(description, &Labels::None, site.clone(), item);
        self.clients.add_list(wait, Arc::new(placed));

        let content = clone.steps.take_if(|_| known.is_none());
        let dropped = vec![Member::new(
            None,
            Plan::unannotated((clone.steps, clone.value)),
        )];
        (layout.unplaced).push(fields(
            parent,
            site.clone(),
            vec![wait],
            dropped.into_iter(),
        ));
        if known.is_some() {
            let listed = self.shared_values.get(value).site.path.clone();
            return self.entries.add_alias(site.path, listed);
        }
        let scope = self.scopes.add(Some(site.scope), Settings::default());
        self.shared_values.add(Value {
            record: clone.record,
            site: Site {
                scope,
                inside_value: Some(value as u32),
                ..site
            },
            first_clone: item,
            closed_at: None,
            is_claimed: clone.has_claimed,
        });
        let content = content.expect("`plan_shared_values` plans the first clone of each value");
        layout.unplaced.push(Unplaced::Content(value, content));
    }
}

/// The fields of `parent` that follow those with the given nodes.
fn fields(
    parent: NodeId,
    site: Site,
    nodes: Vec<NodeId>,
    left: std::vec::IntoIter<Member>,
) -> Unplaced {
    Unplaced::Fields(UnplacedFields {
        parent,
        site,
        left,
        after: vec![Default::default(); nodes.len()],
        nodes,
    })
}
