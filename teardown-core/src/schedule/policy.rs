//! Every constant of the timing, with its reason, and the small rules that follow from them.

use std::time::Duration;

use crate::foundation::time::{MICROSECOND, MILLISECOND, Nanos, SECOND};

/// Five seconds short of what Kubernetes allows by default.
pub(crate) const DEFAULT_TIMEOUT: Nanos = 25 * SECOND;
/// Enough to close a socket or kill a child, and too short to notice.
pub(crate) const DEFAULT_RELEASE_GRACE: Nanos = 100 * MILLISECOND;

/// The longest that one unannotated field's drop holds up the next. Their order is only a courtesy.
pub(super) const DROP_PATIENCE: Nanos = 50 * MILLISECOND;

/// A deadline that is noticed this late shows that the process was not running, as after SIGSTOP.
pub(super) const FROZEN: Nanos = 10 * MILLISECOND;

/// A node with more items or children is started or given up as a whole, and a worker visits them
/// afterwards, so that `close` does not wait for that. The model checker cannot afford large nodes.
pub(super) const FEW_MEMBERS: usize = if cfg!(all(test, teardown_model)) {
    1
} else {
    64
};
/// How many transitions, entries or nodes are dealt with before the teardown's lock is let go.
pub(crate) const WORK_AT_ONCE: usize = 512;
/// The pause after each such portion. The lock is not fair, and others may be waiting for it.
pub(crate) const PAUSE_AFTER_WORK: Duration = Duration::from_micros(20);

/// What a field gets at least, where the reserves along a long chain were cut to less. It covers
/// starting a thread and waiting for the log on a busy machine.
const SHORTEST_TURN: Nanos = 100 * MILLISECOND;

/// Jobs that end more often than this are not worth the start of a thread.
pub(crate) const QUICK_JOB: Nanos = 10 * MICROSECOND;
/// How soon a queue of jobs is first checked for progress: about the time that a thread takes to start.
pub(crate) const SOONEST_CHECK: Nanos = 100 * MICROSECOND;
/// While its jobs are quick, the checks slow down to this.
pub(crate) const LATEST_CHECK: Nanos = MILLISECOND;

/// A given-up step that keeps waking itself runs for this long, and then rests for `LATE_STEP_REST`
/// times the number that are resting. Together they take about a tenth of a core.
pub(crate) const LATE_STEP_SLICE: Duration = Duration::from_micros(100);
pub(crate) const LATE_STEP_REST: Duration = Duration::from_millis(1);
pub(crate) const LONGEST_LATE_STEP_REST: Duration = Duration::from_millis(200);

/// How long an item of `each` waits for the end of its iterator, which may be blocked.
pub(crate) const LISTING_PATIENCE: Duration = Duration::from_millis(10);

/// A runtime that has not run a task for this long is not merely busy.
pub(crate) const STALLED_RUNTIME: Nanos = 50 * MILLISECOND;
/// How long polls that are under way can put off a runtime's shutdown, in all.
#[cfg(feature = "tokio")]
pub(crate) const POLL_PATIENCE: Duration = Duration::from_millis(20);
/// Such waits that are this close together on one thread belong to the same shutdown.
#[cfg(feature = "tokio")]
pub(crate) const SAME_RUNTIME_SHUTDOWN: Duration = Duration::from_millis(500);

/// How soon the record of an `in_arc` value's teardown is first checked for whether the value is gone.
pub(crate) const FIRST_SWEEP: Duration = Duration::from_millis(100);
/// The same from then on. Nothing tells the library when an `Arc`'s last clone is dropped.
pub(crate) const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// A sink that takes this long over one warning, or a listener over any event, is taken to be stuck.
pub(super) const STUCK_ON_WARNING: Nanos = SECOND;
/// The same where only spans and routine log lines are at stake.
pub(super) const STUCK_ON_ROUTINE: Nanos = 100 * MILLISECOND;
/// How long `close` waits in all for routine log lines, however many there are.
pub(super) const ROUTINE_WAIT: Nanos = SECOND;

/// Most teardowns are over by then, and a longer one should say something before SIGKILL can come.
pub(crate) const FIRST_PROGRESS: Nanos = SECOND;
pub(crate) const PROGRESS_INTERVAL: Nanos = 5 * SECOND;
/// A shorter interval would leave the workers no time for anything else.
pub(super) const SHORTEST_PROGRESS_INTERVAL: Nanos = MILLISECOND;

/// How long after `close` may return a teardown frees all that its stuck steps do not need. By then
/// the caller has its report, and most steps that a release unblocked have ended.
pub(super) const RETIREMENT_DELAY: Nanos = 50 * MILLISECOND;

/// The longest that an inspection comes before its give-up. Reading `/proc` takes about 15 ms, and a
/// client that heeds `remaining` answers up to 50 ms early.
pub(super) const LONGEST_INSPECTION_LEAD: Nanos = 200 * MILLISECOND;
/// The most entries that one inspection looks at.
pub(crate) const MOST_INSPECTED: usize = 32;

/// How long a subscriber may spend on one span, or on all its slow ones together, before steps go on
/// without spans.
const SPAN_PATIENCE: Nanos = 250 * MILLISECOND;
const SLOW_SPAN_CALL: Nanos = 500 * MICROSECOND;
/// How many workers may be in the subscriber while one call is slow. It may serve them one at a time,
/// and new workers come far faster than its cost shows.
const MOST_BEHIND_A_SLOW_CALL: usize = 16;

/// How long a thread with nothing to do stays, so that a burst of teardowns starts its threads once.
pub(crate) const THREAD_LINGERS: Duration = Duration::from_millis(300);
/// How soon the OS is asked again after it refused a thread.
pub(crate) const THREAD_RETRY: Duration = Duration::from_millis(5);

/// What a step is told that it has: a little less than it does, so that it can answer in time.
pub(crate) fn remaining(time_left: Nanos) -> Nanos {
    time_left - (time_left / 20).min(50 * MILLISECOND)
}

/// The grace that a release gets. The rest is for the warning about one that is given up.
pub(super) fn usable_grace(grace: Nanos) -> Nanos {
    grace - (grace / 10).min(10 * MILLISECOND)
}

/// An unannotated field whose drop had less than this is not named beside the clients that failed.
pub(super) fn shortest_blamed_drop(grace: Nanos) -> Nanos {
    usable_grace(grace).min(DEFAULT_RELEASE_GRACE) / 2
}

/// What the steps that had not begun at an interruption get. The rest of the grace is for their releases.
pub(super) fn time_after_interruption(grace: Nanos) -> Nanos {
    usable_grace(grace) / 5 * 4
}

/// The least that a field gets of the time that its parent has left, if reserves were cut.
pub(super) fn shortest_turn(time_left: Nanos) -> Nanos {
    SHORTEST_TURN.min(time_left / 10)
}

/// The pause after a search for cycles that looked at that many nodes. It keeps a stream of clones
/// that are found late from costing a long search each.
pub(super) fn pause_after_search(nodes: usize) -> Nanos {
    if nodes <= WORK_AT_ONCE {
        0
    } else {
        nodes as Nanos * 2 * MICROSECOND
    }
}

/// The time kept back for each later field of a struct with that window, where nothing sets it.
pub(super) fn default_reserve(window: Nanos) -> Nanos {
    window / 10
}

/// The longest that a field with that much time left waits for the log before its steps begin.
pub(super) fn wait_for_log(time_left: Nanos) -> Nanos {
    time_left / 10
}

/// How long a step with that much time has for itself before it is inspected.
pub(super) fn inspection_lead(window: Nanos) -> Nanos {
    (window / 3).min(LONGEST_INSPECTION_LEAD)
}

/// The time that a teardown's steps have lost to its subscriber's spans.
#[derive(Debug)]
pub(crate) struct SpanCost {
    timeout: Nanos,
    /// When each call that has not returned began, oldest first.
    under_way: Vec<Nanos>,
    in_all_calls: Nanos,
    in_slow_calls: Nanos,
}

impl SpanCost {
    pub(crate) fn new(timeout: Nanos) -> Self {
        Self {
            timeout,
            under_way: Vec::new(),
            in_all_calls: 0,
            in_slow_calls: 0,
        }
    }

    /// Whether a step should still open or enter a span.
    pub(crate) fn is_bearable(&self, now: Nanos) -> bool {
        let patience = SPAN_PATIENCE.min(self.timeout / 10);
        let longest = (self.under_way.first()).map(|&began| now.saturating_sub(began));
        let is_crowded = self.under_way.len() >= MOST_BEHIND_A_SLOW_CALL;
        let is_stuck =
            longest.is_some_and(|it| it >= patience || (is_crowded && it >= SLOW_SPAN_CALL));
        !is_stuck && self.in_slow_calls < patience && self.in_all_calls < self.timeout / 10
    }

    pub(crate) fn begin_call(&mut self, now: Nanos) {
        self.under_way.push(now);
    }

    /// `cost` is how much of the call's time a step had to wait for.
    pub(crate) fn end_call(&mut self, began: Nanos, cost: Nanos) {
        if let Some(position) = self.under_way.iter().rposition(|&it| it == began) {
            self.under_way.remove(position);
        }
        self.in_all_calls += cost;
        self.in_slow_calls += if cost >= SLOW_SPAN_CALL { cost } else { 0 };
    }
}
