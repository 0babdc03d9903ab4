//! Describes the teardown for people: as an outline, and from that as the docs of the impl.

pub(crate) mod escape;
pub(crate) mod html;
mod layout;
pub(crate) mod outline;
mod svg;
