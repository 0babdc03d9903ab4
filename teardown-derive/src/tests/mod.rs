//! Tests of the whole macro that need no compiler: `ui-tests` has those that do.

mod completion;
mod layers;
mod mangled;
mod page;
mod picture;
mod runtime;
mod snapshot;
