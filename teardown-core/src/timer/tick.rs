use std::time::SystemTime;

use crate::worker::stop::StopToken;

/// What a timer's callback is told.
///
/// # Examples
///
/// ```
/// use std::sync::mpsc;
/// use std::time::Duration;
/// use teardown_core::timer::TimerService;
///
/// let (timers, (began, begun)) = (TimerService::new(), mpsc::channel());
/// let due = timers.now();
/// timers.register_timer(due, move |tick| {
///     _ = began.send(tick.time());
///     tick.stop_token().sleep(Duration::from_secs(3600))
/// })?;
///
/// assert_eq!(begun.recv()?, due);
/// assert!(timers.shutdown_and_await_pending(Duration::from_secs(60)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tick {
    pub(super) time: SystemTime,
    pub(super) stop: StopToken,
}

impl Tick {
    /// The time this call was due, however late it runs.
    #[must_use]
    pub fn time(&self) -> SystemTime {
        self.time
    }

    /// A token that [`TimerService::shutdown`](super::TimerService::shutdown) signals, so that a
    /// long callback can end early.
    #[must_use]
    pub fn stop_token(&self) -> StopToken {
        self.stop.clone()
    }
}
