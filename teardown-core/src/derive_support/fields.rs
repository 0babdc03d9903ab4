//! The plan of a struct.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use crate::engine::plan::{Member, Options, Plan};
use crate::foundation::time::nanos;
use crate::foundation::unwind::catch;
use crate::report::{Counter, Segment};
use crate::step::kind::StepSet;
use crate::step::outcome::Outcome;

/// A struct's settings and its fields, in declaration order.
#[derive(Debug)]
#[must_use]
pub struct Fields {
    name: &'static str,
    options: Options,
    fields: Vec<Field>,
}

impl Fields {
    /// Takes the struct's name in reports.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            options: Options::new(),
            fields: Vec::new(),
        }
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
    pub fn field(mut self, field: Field) -> Self {
        self.fields.push(field);
        self
    }

    /// An unannotated field.
    pub fn plain(self, name: &'static str, value: impl Send + 'static) -> Self {
        let segment = Segment::Field(name.into());
        self.field(Field(Member::plain(Some(segment), value)))
    }

    /// `drop_first`. The field keeps its position, and has an entry only if its drop panics.
    pub fn drop_first<T>(self, name: &'static str, value: T) -> Self {
        let plan = match catch(|| drop(value)) {
            Ok(()) => empty(),
            Err(panic) => Plan::failed("", StepSet::default(), Outcome::panic(Box::new(panic.0))),
        };
        self.field(Field::new(name, plan))
    }

    /// The struct's plan.
    pub fn into_plan(self) -> Plan {
        let children = self.fields.into_iter().map(|field| field.0).collect();
        Plan::of_members(self.name, children).overridden(self.options)
    }

    fn set(mut self, setting: impl FnOnce(Options) -> Options) -> Self {
        self.options = setting(self.options);
        self
    }
}

/// An annotated field and its settings.
#[must_use]
pub struct Field(Member);

impl Field {
    /// Takes the field's name in reports.
    pub fn new(name: &'static str, plan: Plan) -> Self {
        Self(Member::new(Some(Segment::Field(name.into())), plan))
    }

    /// The positions of the fields that it waits for. There must be no cycle.
    pub fn after(mut self, positions: &'static [usize]) -> Self {
        self.0.after = Cow::Borrowed(positions);
        self
    }

    /// `timeout = ..`
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = Some(nanos(timeout));
        self
    }

    /// `counter = ..`
    pub fn counter(mut self, counter: impl Into<Counter>) -> Self {
        self.0.counter = Some(counter.into());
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
