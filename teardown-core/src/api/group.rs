//! Values collected at run time.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::bounded_teardown::BoundedTeardown;
use super::nest::nest;
use crate::engine::plan::{Member, Options, Plan};
use crate::report::{Counter, Name, Segment};
use crate::step::kind::{StepKind, StepSet};
use crate::step::locations::is_users;
use crate::step::outcome::Outcome;

/// Values collected at run time, torn down like the fields of a struct.
///
/// Each is planned as it is added, so dropping the group drops them and runs no steps.
///
/// A member waits only for the keys that it was added after. So one that has only a release starts
/// at once, where such a field of a struct goes after the others.
///
/// ```
/// use teardown_core::{BoundedShutdown, BoundedTeardown, Group};
///
/// let mut clients = Group::new();
/// let http = clients.add("http", BoundedShutdown::new("http").shutdown(|| println!("drained")));
/// for shard in 0..4 {
///     let pool = BoundedShutdown::new("pool").shutdown(move || println!("closed {shard}"));
///     clients.add_after(format!("shard {shard}"), pool, [http]);
/// }
///
/// let report = clients.start_teardown().close();
/// assert!(report.entry("shard 3").is_some());
/// ```
#[must_use = "no step runs until the teardown is started"]
pub struct Group {
    id: u64,
    name: Name,
    options: Options,
    members: Vec<Member>,
}

/// A member of a [`Group`], for others in that group to come after.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    group: u64,
    position: usize,
}

impl Group {
    /// An empty group.
    pub fn new() -> Self {
        static GROUPS: AtomicU64 = AtomicU64::new(0);
        Self {
            // Relaxed: ids need only differ.
            id: GROUPS.fetch_add(1, Ordering::Relaxed),
            name: "Group".into(),
            options: Options::new(),
            members: Vec::new(),
        }
    }

    /// The name in reports and logs when this is the outermost value.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into().into();
        self
    }

    /// The whole budget when this is the outermost value, and a cap when it is nested.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options = self.options.timeout(timeout);
        self
    }

    /// The [`Counter`] for members that set none.
    pub fn counter(mut self, counter: impl Into<Counter>) -> Self {
        self.options = self.options.counter(counter);
        self
    }

    /// Adds a value that starts without waiting for any other. `name` begins its entries' paths.
    #[track_caller]
    pub fn add(&mut self, name: impl Into<String>, value: impl BoundedTeardown) -> Key {
        self.add_after(name, value, [])
    }

    /// Adds a value that starts once those with the given keys have ended or been given up.
    ///
    /// A key from another group is not waited for. The value is still torn down, and the report
    /// gains a [`Failed`](crate::Status::Failed) entry at `name.after` that says so.
    #[track_caller]
    pub fn add_after(
        &mut self,
        name: impl Into<String>,
        value: impl BoundedTeardown,
        keys: impl IntoIterator<Item = Key>,
    ) -> Key {
        let name = name.into();
        let (own, foreign): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| key.group == self.id);
        let complaint = (!foreign.is_empty()).then(|| format!("{name}.after"));

        let key = self.push(name, nest(value));
        self.members[key.position].after = Cow::Owned(own.iter().map(|key| key.position).collect());
        if let Some(path) = complaint {
            let why = "a `Key` from another `Group` was not waited for; \
                       pass keys that this group's `add` or `add_after` returned";
            let steps = StepSet::of(&[StepKind::Shutdown]);
            self.push(path, Plan::failed("", steps, Outcome::text(why.to_owned())));
        }
        key
    }

    #[track_caller]
    fn push(&mut self, name: String, plan: Plan) -> Key {
        let segment = Segment::Field(name.into());
        self.members.push(Member {
            location: Some(Location::caller()).filter(is_users),
            ..Member::new(Some(segment), plan)
        });
        Key {
            group: self.id,
            position: self.members.len() - 1,
        }
    }
}

impl Default for Group {
    fn default() -> Self {
        Self::new()
    }
}

impl BoundedTeardown for Group {
    fn into_plan(self) -> Plan {
        Plan::of_fields(self.name, self.members).overridden(self.options)
    }

    fn __budget(&self) -> Options {
        self.options.budget()
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("name", &self.name)
            .field("options", &self.options)
            .field("members", &self.members.len())
            .finish_non_exhaustive()
    }
}
