//! When the watchdog acts. This is told the time, counted from the request, and reads no clock.

use crate::foundation::time::{MILLISECOND, Nanos};

/// From the end of the release grace until the watchdog acts. The rest of the guarantee's one
/// second is for its message, and for the OS to run it.
const TIME_TO_EXIT: Nanos = 700 * MILLISECOND;
/// What a teardown gets although a slow start-up has used its budget, so that healthy clients
/// still close. The program then gets as long again to exit.
const LEAST_TIME: Nanos = 250 * MILLISECOND;

#[derive(Debug)]
pub(super) struct Deadline {
    at: Nanos,
    grace: Nanos,
    /// Until a teardown has started, the budget is only a default.
    has_teardown: bool,
}

impl Deadline {
    pub(super) fn new(timeout: Nanos, grace: Nanos) -> Self {
        Self {
            at: sum([timeout, grace, TIME_TO_EXIT]),
            grace,
            has_teardown: false,
        }
    }

    pub(super) fn at(&self) -> Nanos {
        self.at
    }

    /// Takes the budget of a teardown that starts now. Returns the instant from which that
    /// teardown must count its timeout: the request, unless too little would be left.
    pub(super) fn start_teardown(&mut self, now: Nanos, timeout: Nanos, grace: Nanos) -> Nanos {
        let counts_from = (now + LEAST_TIME.min(timeout)).saturating_sub(timeout);
        let promised = Self::new(timeout, grace).at;
        let needed = sum([counts_from, timeout, grace, LEAST_TIME]);
        if self.has_teardown {
            self.at = self.at.max(promised);
            self.grace = self.grace.max(grace);
        } else {
            // Starting late may use what is left of a longer default, and never goes beyond it.
            self.at = promised.max(needed.min(self.at));
            self.grace = grace;
        }
        self.has_teardown = true;
        counts_from
    }

    /// After an interruption, only the releases are waited for.
    pub(super) fn interrupt(&mut self, now: Nanos) {
        self.at = self.at.min(self.after_grace(now));
    }

    /// The process did not run for `lost`, up to now. A teardown gives its releases their grace
    /// from when it runs again, so the watchdog must too. It never adds more than was lost, so
    /// that a process which is throttled again and again still ends.
    pub(super) fn resume(&mut self, now: Nanos, lost: Nanos) {
        let extended = self.after_grace(now).min(self.at.saturating_add(lost));
        self.at = self.at.max(extended);
    }

    fn after_grace(&self, now: Nanos) -> Nanos {
        sum([now, self.grace, TIME_TO_EXIT])
    }
}

fn sum<const N: usize>(times: [Nanos; N]) -> Nanos {
    times.into_iter().fold(0, Nanos::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::foundation::time::{LONGEST, SECOND};

    const GRACE: Nanos = 100 * MILLISECOND;

    fn bound(timeout: Nanos) -> Nanos {
        timeout + GRACE + TIME_TO_EXIT
    }

    #[test]
    fn the_first_teardown_replaces_the_default_and_later_ones_only_lengthen_it() {
        let mut deadline = Deadline::new(25 * SECOND, GRACE);
        for (timeout, longest) in [(2, 2), (1, 2), (60, 60)] {
            assert_eq!(
                deadline.start_teardown(MILLISECOND, timeout * SECOND, GRACE),
                0
            );
            assert_eq!(deadline.at(), bound(longest * SECOND));
        }
    }

    #[test]
    fn a_teardown_that_starts_after_its_own_budget_still_gets_some_time() {
        let mut deadline = Deadline::new(25 * SECOND, GRACE);
        let counts_from = deadline.start_teardown(10 * SECOND, 2 * SECOND, GRACE);
        assert_eq!(counts_from + 2 * SECOND, 10 * SECOND + LEAST_TIME);
        assert_eq!(deadline.at(), 10 * SECOND + 2 * LEAST_TIME + GRACE);
    }

    #[test]
    fn a_late_start_does_not_move_a_budget_that_was_known() {
        let mut deadline = Deadline::new(2 * SECOND, GRACE);
        deadline.start_teardown(2600 * MILLISECOND, 2 * SECOND, GRACE);
        assert_eq!(deadline.at(), bound(2 * SECOND));
    }

    #[test]
    fn only_a_freeze_that_reaches_past_the_timeout_moves_the_deadline() {
        let mut deadline = Deadline::new(10 * SECOND, GRACE);
        deadline.resume(9 * SECOND, 8 * SECOND);
        assert_eq!(deadline.at(), bound(10 * SECOND));
        deadline.resume(30 * SECOND, 21 * SECOND);
        assert_eq!(deadline.at(), bound(30 * SECOND));
    }

    #[test]
    fn a_process_that_is_frozen_again_and_again_still_ends() {
        let mut deadline = Deadline::new(0, GRACE);
        let ends = (1..100).map(|round| round * SECOND).any(|now| {
            deadline.resume(now, 900 * MILLISECOND);
            now >= deadline.at()
        });
        assert!(ends);
    }

    #[test]
    fn the_longest_budget_does_not_overflow() {
        let mut deadline = Deadline::new(LONGEST, LONGEST);
        deadline.start_teardown(SECOND, LONGEST, LONGEST);
        deadline.resume(2 * SECOND, SECOND);
        assert_eq!(deadline.at(), Nanos::MAX);
    }
}
