/// Why a [`Gate`](super::Gate) refused an entry, or a drain gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum GateError {
    /// A drain is under way. The gate reopens when it ends.
    #[error("the gate is draining; try again once it reopens")]
    Draining,
    /// The gate is closed for good.
    #[error("the gate is closed and will not reopen")]
    Closed,
    /// This caller's timeout passed before there was a result.
    #[error("the drain timed out waiting for a pass or another caller's closure")]
    TimedOut,
    /// The closure of the drain that this caller joined panicked.
    #[error("the closure of the drain that this call joined panicked")]
    Panicked,
}
