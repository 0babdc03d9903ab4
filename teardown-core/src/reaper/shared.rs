use super::slots::Slots;
use crate::foundation::handler::Handler;
use crate::report::TeardownError;

/// What a reaper's clones and its slots have in common.
pub(super) struct Shared {
    pub(super) slots: Slots,
    pub(super) on_fatal: Handler<TeardownError>,
}
