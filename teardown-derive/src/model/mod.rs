//! What the user declared. The checks, the code and the docs are all made from this.

mod field;
mod input;
mod waits;

pub(crate) use field::{
    Each, Field, FieldAttrs, Role, Setting, SettingValue, Step, StepKind, spelling,
};
pub(crate) use input::{Model, Variant};
pub(crate) use waits::Waits;
