//! The record of what fake clients were asked to do, and assertions on it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;
use crate::foundation::time::deadline_after;
use crate::report::Step;

/// How long `wait_for` and `wait_for_end` wait before they fail the test.
const WAIT_LIMIT: Duration = Duration::from_secs(30);

/// Makes [`FakeClient`](super::FakeClient)s, and records every call to them. Clones share the record.
///
/// Every method that takes a client's name panics if this log made no such client, so that a
/// misspelling cannot make a test pass.
///
/// # Examples
///
/// ```
/// use teardown_core::testing::{Behavior, CallLog};
/// use teardown_core::{BoundedTeardown, Step};
///
/// let log = CallLog::new();
/// let teardown = log.client("db").on(Step::Shutdown, Behavior::Stick).start_teardown();
/// log.wait_for("db", Step::Shutdown);
/// assert!(!teardown.is_finished());
///
/// log.let_go("db");
/// assert!(teardown.close().is_clean());
/// ```
#[derive(Clone)]
pub struct CallLog {
    shared: Arc<Shared>,
}

struct Shared {
    record: Mutex<Record>,
    changed: Notifier,
}

/// Nothing is ever removed, so a call keeps its index.
#[derive(Default)]
struct Record {
    clients: BTreeSet<String>,
    let_go: BTreeSet<String>,
    calls: Vec<Call>,
}

/// One call to a [`FakeClient`](super::FakeClient).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    client: String,
    step: Step,
    /// How many calls had begun when this one ended.
    ended_after: Option<usize>,
}

impl Call {
    /// The client's name.
    #[must_use]
    pub fn client(&self) -> &str {
        &self.client
    }

    /// Which of its methods was called.
    #[must_use]
    pub fn step(&self) -> Step {
        self.step
    }

    /// Whether the call had returned or panicked when the record was read.
    #[must_use]
    pub fn has_ended(&self) -> bool {
        self.ended_after.is_some()
    }

    fn is(&self, client: &str, step: Step) -> bool {
        self.client == client && self.step == step
    }
}

impl CallLog {
    /// Creates an empty log.
    #[must_use]
    pub fn new() -> Self {
        let record = Mutex::new(Record::default());
        Self {
            shared: Arc::new(Shared {
                record,
                changed: Notifier::new(),
            }),
        }
    }

    /// Lets the client's stuck calls finish, and keeps later ones from sticking.
    #[track_caller]
    pub fn let_go(&self, client: &str) {
        self.require(client);
        self.shared.record.lock().let_go.insert(client.to_owned());
        self.shared.changed.notify();
    }

    /// All calls so far, in the order they began.
    #[must_use]
    pub fn calls(&self) -> Vec<Call> {
        self.shared.record.lock().calls.clone()
    }

    /// The steps called on one client so far, in the order they began.
    #[must_use]
    #[track_caller]
    pub fn steps(&self, client: &str) -> Vec<Step> {
        self.require(client);
        self.calls()
            .iter()
            .filter(|call| call.client == client)
            .map(Call::step)
            .collect()
    }

    /// Blocks until that step of the client has begun.
    ///
    /// # Panics
    ///
    /// After 30 seconds, so that a broken test fails instead of hanging.
    #[track_caller]
    pub fn wait_for(&self, client: &str, step: Step) {
        self.expect(client, step, "begin", |_| true);
    }

    /// Blocks until that step of the client has ended.
    ///
    /// # Panics
    ///
    /// After 30 seconds, so that a broken test fails instead of hanging.
    #[track_caller]
    pub fn wait_for_end(&self, client: &str, step: Step) {
        self.expect(client, step, "end", Call::has_ended);
    }

    /// Asserts that the step was called on the client exactly once.
    ///
    /// # Panics
    ///
    /// If not, with the whole record.
    #[track_caller]
    pub fn assert_called_once(&self, client: &str, step: Step) {
        let count = self
            .steps(client)
            .into_iter()
            .filter(|&called| called == step)
            .count();
        assert!(
            count == 1,
            "{step:?} of `{client}` was called {count} times, not once\n{self}"
        );
    }

    /// Asserts that every client listed was called, and that all calls to each had ended before the
    /// first call to the next.
    ///
    /// A stuck call has not ended, so this fails for a client that was given up.
    ///
    /// # Panics
    ///
    /// If not, with the whole record.
    #[track_caller]
    pub fn assert_order<'a>(&self, clients: impl IntoIterator<Item = &'a str>) {
        let calls = self.calls();
        let mut previous = None;
        for client in clients {
            self.require(client);
            let Some(first) = calls.iter().position(|call| call.client == client) else {
                panic!("`{client}` was never called\n{self}");
            };
            if let Some(earlier) = previous.replace(client) {
                let in_order = calls
                    .iter()
                    .filter(|call| call.client == earlier)
                    .all(|call| call.ended_after.is_some_and(|begun| begun <= first));
                assert!(
                    in_order,
                    "`{client}` began before `{earlier}` had ended\n{self}"
                );
            }
        }
    }

    pub(super) fn add_client(&self, name: String) {
        self.shared.record.lock().clients.insert(name);
    }

    /// Records a call's beginning, and returns its index.
    pub(super) fn begin(&self, client: &str, step: Step) -> usize {
        let mut record = self.shared.record.lock();
        let index = record.calls.len();
        record.calls.push(Call {
            client: client.to_owned(),
            step,
            ended_after: None,
        });
        drop(record);
        self.shared.changed.notify();
        index
    }

    pub(super) fn end(&self, index: usize) {
        let mut record = self.shared.record.lock();
        record.calls[index].ended_after = Some(record.calls.len());
        drop(record);
        self.shared.changed.notify();
    }

    /// Blocks until the client is let go, or `freed_by` has been called on it.
    pub(super) fn stick(&self, client: &str, freed_by: Option<Step>) {
        self.shared.changed.wait(|| {
            let record = self.shared.record.lock();
            let freed = |step| record.calls.iter().any(|call| call.is(client, step));
            (record.let_go.contains(client) || freed_by.is_some_and(freed)).then_some(())
        });
    }

    #[track_caller]
    fn expect(&self, client: &str, step: Step, verb: &str, reached: impl Fn(&Call) -> bool) {
        self.require(client);
        let found = self
            .shared
            .changed
            .wait_until(deadline_after(WAIT_LIMIT), || {
                let record = self.shared.record.lock();
                record
                    .calls
                    .iter()
                    .any(|call| call.is(client, step) && reached(call))
                    .then_some(())
            });
        assert!(
            found.is_some(),
            "{step:?} of `{client}` did not {verb} in {WAIT_LIMIT:?}\n{self}"
        );
    }

    #[track_caller]
    fn require(&self, client: &str) {
        let record = self.shared.record.lock();
        if !record.clients.contains(client) {
            let known = record.clients.clone();
            drop(record);
            panic!("this log made no client named `{client}`; it made {known:?}");
        }
    }
}

impl Default for CallLog {
    fn default() -> Self {
        Self::new()
    }
}

/// One line a call, in the order they began.
impl fmt::Display for CallLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = self.calls();
        write!(f, "calls: {}", calls.len())?;
        calls.iter().try_for_each(|call| {
            let state = if call.has_ended() {
                ""
            } else {
                " (still running)"
            };
            write!(
                f,
                "\n  {}: {:?}{state}",
                call.client.escape_debug(),
                call.step
            )
        })
    }
}

impl fmt::Debug for CallLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallLog")
            .field("calls", &self.calls())
            .finish()
    }
}
