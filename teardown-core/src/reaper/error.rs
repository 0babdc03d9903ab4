/// Why a [`Reaper`](super::Reaper) gave no slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum AcquireError {
    /// No slot is free now. Only [`Reaper::try_acquire`](super::Reaper::try_acquire) gives this.
    #[error("all the reaper's slots are open or closing; `acquire` waits for one")]
    Full,
    /// No slot became free in time.
    #[error("timed out waiting for a slot; all are open or still closing")]
    TimedOut,
    /// [`Reaper::close_all`](super::Reaper::close_all) was called, or the reaper's teardown has begun.
    #[error("the reaper is closed and gives out no more slots")]
    Closed,
    /// The reaper was created with no slots.
    #[error("the reaper has no slots; give `Reaper::new` at least 1")]
    ZeroCapacity,
}
