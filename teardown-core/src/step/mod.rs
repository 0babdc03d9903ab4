//! The kinds of step, and the reading of what a step gives back.

pub(crate) mod kind;
pub(crate) mod locations;
pub(crate) mod outcome;
pub(crate) mod value;
