//! The plan of a struct.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::engine::plan::{Member, OnGiveUp, Options, Plan};
use crate::foundation::time::nanos;
use crate::foundation::unwind::catch;
use crate::report::{Counter, Segment};
use crate::step::kind::StepSet;
use crate::step::locations::SourceLocation;
use crate::step::outcome::Outcome;

/// The line of the call, which the derive places on the user's tokens.
#[track_caller]
pub const fn here() -> SourceLocation {
    Location::caller()
}

/// A struct's settings and its fields, in declaration order.
#[must_use]
pub struct Fields {
    name: &'static str,
    options: Option<Box<Options>>,
    members: Vec<Member>,
}

impl Fields {
    /// Takes the struct's name in reports.
    #[inline]
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            options: None,
            members: Vec::new(),
        }
    }

    /// `name = ..`
    pub fn name(self, name: impl Into<String>) -> Self {
        self.set(|options| options.name(name))
    }

    /// `on_give_up = ..`
    pub fn on_give_up(self, choice: OnGiveUp) -> Self {
        self.set(|options| options.on_give_up(choice))
    }

    /// `timeout = ..`
    pub fn timeout(self, timeout: Duration) -> Self {
        self.set(|options| options.timeout(timeout))
    }

    /// `release_grace = ..`
    pub fn release_grace(self, grace: Duration) -> Self {
        self.set(|options| options.release_grace(grace))
    }

    /// `reserve = ..`
    pub fn reserve(self, reserve: Duration) -> Self {
        self.set(|options| options.reserve(reserve))
    }

    /// `counter = ..`
    pub fn counter(self, counter: impl Into<Counter>) -> Self {
        self.set(|options| options.counter(counter))
    }

    /// `runtime = ..`
    #[cfg(feature = "tokio")]
    pub fn runtime(self, runtime: tokio::runtime::Handle) -> Self {
        self.set(|options| options.runtime(runtime))
    }

    /// Follows a refused `runtime = ..`, so that the refusal is the only error.
    #[cfg(not(feature = "tokio"))]
    pub fn runtime(self, (): ()) -> Self {
        self
    }

    /// An annotated field.
    #[inline]
    pub fn field(mut self, field: Field) -> Self {
        // Many structs have one field, and a collection may hold thousands of them.
        self.members
            .reserve_exact(usize::from(self.members.is_empty()));
        self.members.push(field.0);
        self
    }

    /// An unannotated field. An empty name keeps its owner's path.
    pub fn plain_at(
        self,
        name: &'static str,
        location: SourceLocation,
        value: impl Send + 'static,
    ) -> Self {
        self.field(Field(Member::new(segment(name), Plan::unannotated(value))).at(location))
    }

    /// `drop_first`. The field keeps its position, and has an entry only if its drop panics.
    pub fn drop_first<T>(self, name: &'static str, location: SourceLocation, value: T) -> Self {
        let plan = match catch(|| drop(value)) {
            Ok(()) => empty(),
            Err(panic) => Plan::failed(
                "",
                StepSet::default(),
                Outcome::panic(Box::new(panic.into_message())),
            ),
        };
        self.field(Field::new(name, plan).at(location))
    }

    /// The struct's plan.
    #[inline]
    pub fn into_plan(self) -> Plan {
        let plan = Plan::of_fields(self.name, self.members);
        match self.options {
            Some(options) => plan.overridden(*options),
            None => plan,
        }
    }

    fn set(mut self, setting: impl FnOnce(Options) -> Options) -> Self {
        let options = self.options.get_or_insert_default();
        **options = setting(std::mem::take(options));
        self
    }
}

#[inline]
fn segment(name: &'static str) -> Option<Segment> {
    (!name.is_empty()).then(|| Segment::Field(name.into()))
}

impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fields").field(&self.name).finish()
    }
}

/// An annotated field and its settings.
#[must_use]
pub struct Field(Member);

impl Field {
    /// Takes the field's name in reports. An empty one keeps its owner's path.
    #[inline]
    pub fn new(name: &'static str, plan: Plan) -> Self {
        Self(Member::new(segment(name), plan))
    }

    /// The line of its attribute.
    #[inline]
    pub fn at(mut self, location: SourceLocation) -> Self {
        self.0.location = Some(location);
        self
    }

    /// The positions of the fields that it waits for. There must be no cycle.
    pub fn after(mut self, positions: &'static [usize]) -> Self {
        self.0.after = Cow::Borrowed(positions);
        self
    }

    /// `timeout = ..`
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.settings_mut().timeout = Some(nanos(timeout));
        self
    }

    /// `delay = ..`
    pub fn delay(mut self, delay: Duration) -> Self {
        self.0.settings_mut().delay = Some(nanos(delay));
        self
    }

    /// `reserve = ..`
    pub fn reserve(mut self, reserve: Duration) -> Self {
        self.0.settings_mut().reserve = Some(nanos(reserve));
        self
    }

    /// `counter = ..`
    pub fn counter(mut self, counter: impl Into<Counter>) -> Self {
        self.0.settings_mut().counter = Some(counter.into());
        self
    }

    /// `on_give_up = ..`
    pub fn on_give_up(mut self, choice: OnGiveUp) -> Self {
        self.0.settings_mut().on_give_up = Some(choice);
        self
    }

    /// `best_effort`
    pub fn best_effort(mut self) -> Self {
        self.0.settings_mut().is_best_effort = true;
        self
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Field").field(&self.0.segment).finish()
    }
}

/// The plan of a field that holds nothing.
pub fn empty() -> Plan {
    Plan::empty("")
}
