//! When the watchdog acts, and when each wait before that must end. This is told the time, counted
//! from the request, and reads no clock.

use crate::foundation::time::{MILLISECOND, Nanos};

/// From the end of the release grace until the watchdog acts. The rest of the guarantee's one
/// second is for its message, and for the OS to run it.
const TIME_TO_EXIT: Nanos = 700 * MILLISECOND;
/// What a teardown gets although a slow start-up, or the teardown before it, has used the budget,
/// so that healthy clients still close.
const LEAST_TIME: Nanos = 250 * MILLISECOND;
/// What is left of `TIME_TO_EXIT` when each wait ends: for other teardowns, for file writes, and
/// for output that is only a courtesy.
const AFTER_TEARDOWNS: Nanos = 400 * MILLISECOND;
const AFTER_WRITES: Nanos = 300 * MILLISECOND;
const AFTER_OUTPUT: Nanos = 200 * MILLISECOND;

/// A teardown's timeout and release grace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Budget {
    pub(super) timeout: Nanos,
    pub(super) grace: Nanos,
}

impl Budget {
    /// The instant from which a teardown that starts now must count its timeout: the request,
    /// unless too little would be left.
    pub(super) fn counts_from(self, now: Nanos) -> Nanos {
        (now + LEAST_TIME.min(self.timeout)).saturating_sub(self.timeout)
    }

    fn end(self) -> Nanos {
        sum([self.timeout, self.grace, TIME_TO_EXIT])
    }

    fn longer(self, other: Self) -> Self {
        Self {
            timeout: self.timeout.max(other.timeout),
            grace: self.grace.max(other.grace),
        }
    }
}

#[derive(Debug)]
pub(super) struct Deadline {
    /// It holds until start-up has ended and a `run` has told its own.
    default: Budget,
    is_starting: bool,
    /// The longest budget of any `run`, and the latest end that one needs.
    runs: Option<(Budget, Nanos)>,
    /// When the first interruption came.
    interrupted: Option<Nanos>,
    /// What a process that was frozen gets at least.
    after_freeze: Nanos,
}

impl Deadline {
    pub(super) fn new(default: Budget) -> Self {
        Self {
            default,
            is_starting: true,
            runs: None,
            interrupted: None,
            after_freeze: 0,
        }
    }

    /// When the watchdog acts.
    pub(super) fn at(&self) -> Nanos {
        let planned = self.planned().1;
        let cut = self.interrupted.map(|at| self.after_grace(at));
        planned.min(cut.unwrap_or(planned)).max(self.after_freeze)
    }

    pub(super) fn budget(&self) -> Budget {
        self.planned().0
    }

    /// When work that nothing owns is stopped although other teardowns have not ended.
    pub(super) fn latest_stop_of_unowned(&self) -> Nanos {
        self.interruption_of_others().saturating_sub(LEAST_TIME)
    }

    /// When teardowns that have a longer timeout than the process are interrupted, so that their
    /// releases still run.
    pub(super) fn interruption_of_others(&self) -> Nanos {
        let after = sum([self.budget().grace, TIME_TO_EXIT - LEAST_TIME]);
        self.at().saturating_sub(after)
    }

    pub(super) fn end_of_teardowns(&self) -> Nanos {
        self.at().saturating_sub(AFTER_TEARDOWNS)
    }

    #[cfg_attr(not(feature = "tokio"), allow(dead_code))]
    pub(super) fn end_of_writes(&self) -> Nanos {
        self.at().saturating_sub(AFTER_WRITES)
    }

    pub(super) fn end_of_output(&self) -> Nanos {
        self.at().saturating_sub(AFTER_OUTPUT)
    }

    /// Takes the budget of a `run` whose teardown starts now.
    pub(super) fn start_run(&mut self, now: Nanos, budget: Budget) {
        let mut end = budget.end();
        if self.is_starting {
            // Starting late may use what is left of a longer default, and never goes beyond it.
            let needed = budget.counts_from(now).saturating_add(end);
            end = end.max(needed.min(self.default.end()));
        }
        let (longest, latest) = self.runs.unwrap_or((budget, end));
        self.runs = Some((longest.longer(budget), latest.max(end)));
    }

    /// No `run` with a longer timeout is still to come, so the default no longer counts.
    pub(super) fn end_start_up(&mut self) {
        self.is_starting = false;
    }

    /// After an interruption, only the grace is waited for. A further one adds no time.
    pub(super) fn interrupt(&mut self, now: Nanos) {
        self.interrupted.get_or_insert(now);
        self.after_freeze = self.after_freeze.min(self.after_grace(now));
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupted.is_some()
    }

    /// The process did not run for `lost`, up to now. A teardown gives its releases their grace
    /// from when it runs again, so the watchdog must too. It never adds more than was lost, so
    /// that a process which is throttled again and again still ends.
    pub(super) fn resume(&mut self, now: Nanos, lost: Nanos) {
        let extended = self.after_grace(now).min(self.at().saturating_add(lost));
        self.after_freeze = self.after_freeze.max(extended);
    }

    fn planned(&self) -> (Budget, Nanos) {
        match self.runs {
            None => (self.default, self.default.end()),
            Some((budget, end)) if self.is_starting => {
                (budget.longer(self.default), end.max(self.default.end()))
            }
            Some(runs) => runs,
        }
    }

    fn after_grace(&self, now: Nanos) -> Nanos {
        sum([now, self.budget().grace, TIME_TO_EXIT])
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

    fn seconds(timeout: u64) -> Budget {
        Budget {
            timeout: timeout * SECOND,
            grace: GRACE,
        }
    }

    fn bound(timeout: u64) -> Nanos {
        timeout * SECOND + GRACE + TIME_TO_EXIT
    }

    fn after_main_run(default: u64, now: Nanos, timeout: u64) -> Deadline {
        let mut deadline = Deadline::new(seconds(default));
        deadline.start_run(now, seconds(timeout));
        deadline.end_start_up();
        deadline
    }

    #[test]
    fn the_main_run_replaces_the_default_and_later_ones_only_lengthen_it() {
        let mut deadline = after_main_run(25, MILLISECOND, 2);
        for (timeout, longest) in [(1, 2), (2, 2), (60, 60)] {
            deadline.start_run(SECOND, seconds(timeout));
            assert_eq!(deadline.at(), bound(longest));
        }
    }

    #[test]
    fn a_run_beside_start_up_does_not_shorten_the_default() {
        let mut deadline = Deadline::new(seconds(25));
        deadline.start_run(0, seconds(1));
        assert_eq!(deadline.at(), bound(25));
        deadline.start_run(3 * SECOND, seconds(20));
        deadline.end_start_up();
        assert_eq!(deadline.at(), bound(20));
    }

    #[test]
    fn a_teardown_that_starts_after_its_own_budget_still_gets_some_time() {
        let counts_from = seconds(2).counts_from(10 * SECOND);
        assert_eq!(counts_from + 2 * SECOND, 10 * SECOND + LEAST_TIME);
        let deadline = after_main_run(25, 10 * SECOND, 2);
        assert_eq!(deadline.at(), bound(10) + LEAST_TIME);
    }

    #[test]
    fn a_late_start_does_not_move_a_budget_that_was_known() {
        assert_eq!(after_main_run(2, 2600 * MILLISECOND, 2).at(), bound(2));
    }

    #[test]
    fn every_wait_ends_before_the_watchdog_acts_and_others_get_their_grace() {
        let mut deadline = after_main_run(25, 0, 2);
        for cut in [2 * SECOND, SECOND] {
            assert_eq!(deadline.latest_stop_of_unowned(), cut);
            assert_eq!(deadline.interruption_of_others(), cut + LEAST_TIME);
            assert!(deadline.interruption_of_others() + GRACE < deadline.end_of_teardowns());
            assert!(deadline.end_of_teardowns() < deadline.end_of_writes());
            assert!(deadline.end_of_writes() < deadline.end_of_output());
            assert!(deadline.end_of_output() < deadline.at());
            deadline.interrupt(SECOND);
        }
    }

    #[test]
    fn an_interruption_never_adds_time() {
        let mut deadline = after_main_run(25, 0, 2);
        deadline.interrupt(2500 * MILLISECOND);
        assert_eq!(deadline.at(), bound(2));

        let mut deadline = after_main_run(25, 0, 20);
        deadline.interrupt(SECOND);
        deadline.interrupt(1500 * MILLISECOND);
        deadline.start_run(1500 * MILLISECOND, seconds(60));
        assert_eq!(deadline.at(), bound(1));
    }

    #[test]
    fn only_a_freeze_that_reaches_past_the_timeout_moves_the_deadline() {
        let mut deadline = Deadline::new(seconds(10));
        deadline.resume(9 * SECOND, 8 * SECOND);
        assert_eq!(deadline.at(), bound(10));
        deadline.resume(30 * SECOND, 21 * SECOND);
        assert_eq!(deadline.at(), bound(30));
    }

    #[test]
    fn a_process_that_is_frozen_again_and_again_still_ends() {
        let mut deadline = Deadline::new(seconds(0));
        let ends = (1..100).map(|round| round * SECOND).any(|now| {
            deadline.resume(now, 900 * MILLISECOND);
            now >= deadline.at()
        });
        assert!(ends);
    }

    #[test]
    fn the_longest_budget_does_not_overflow() {
        let longest = Budget {
            timeout: LONGEST,
            grace: LONGEST,
        };
        let mut deadline = Deadline::new(longest);
        deadline.start_run(SECOND, longest);
        deadline.resume(2 * SECOND, SECOND);
        assert_eq!(deadline.at(), Nanos::MAX);
    }
}
