//! From a plan to a running teardown.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::level_filters::LevelFilter;

use super::Run;
use super::handle::RunHandle;
use super::placed_batch::Scope;
use super::state::{Setup, State};
use crate::engine::events::{ListenerSink, LogSink, Sink, Subscriber};
use crate::engine::plan::{Member, Options, Plan};
use crate::engine::tokio::TokioClock;
use crate::foundation::sync::{Condvar, Mutex, now};
use crate::foundation::time;
use crate::pool::pool;
use crate::report::{EntryPath, Name, Segment};
use crate::schedule::policy::DEFAULT_TIMEOUT;
use crate::step::kind::{StepKind, StepSet};
use crate::step::outcome::Outcome;

enum Purpose {
    Teardown { already_spent: time::Nanos },
    LatePlan(Scope),
}

impl Run {
    /// Starts the plan on a clock that has been running since `started`, just before it was made.
    pub(crate) fn start(plan: Plan, started: Instant) -> RunHandle {
        Self::launch(plan, started, Purpose::Teardown { already_spent: 0 })
    }

    /// Starts the plan in what is left of a timeout that counts from `started`, which may be long ago.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn start_backdated(plan: Plan, started: Instant) -> RunHandle {
        let already_spent = time::nanos_since(started);
        Self::launch(plan, started, Purpose::Teardown { already_spent })
    }

    /// Runs a plan that arrived after its place in this teardown was settled. It has no time at all,
    /// and nobody takes its report.
    pub(super) fn start_late_plan(&self, name: Name, plan: Plan, mut scope: Scope) {
        let options = Options {
            timeout: Some(0),
            release_grace: Some(0),
            stopped_by_signal: self.stopped_by_signal,
            ..Options::new()
        };
        scope.owner = None;
        let plan = Plan::of_members(name, vec![Member::new(None, plan)]).overridden(options);
        Self::launch(plan, now(), Purpose::LatePlan(scope));
    }

    fn launch(mut plan: Plan, started: Instant, purpose: Purpose) -> RunHandle {
        let pool = pool();
        let (name, is_late_plan) = (plan.name.clone(), matches!(purpose, Purpose::LatePlan(_)));
        let outermost = || Scope::outermost(EntryPath::root(name.clone()));
        let (mut scope, already_spent, most) = match purpose {
            Purpose::Teardown { already_spent } => (outermost(), already_spent, LevelFilter::TRACE),
            Purpose::LatePlan(scope) => (scope, 0, LevelFilter::WARN),
        };
        let options = plan.options_mut();
        scope.runtime = scope.runtime.overridden(options);
        let timeout = *options.timeout.get_or_insert(DEFAULT_TIMEOUT);
        let (on_start, stopped_by_signal) = (options.on_start.take(), options.stopped_by_signal);

        let subscriber = Subscriber::capture(started, timeout, most);
        let log = LogSink::new(name.clone(), timeout, subscriber.clone(), most);
        let mut sinks: Vec<Arc<dyn Sink>> = vec![Arc::new(log)];
        for listener in mem::take(&mut options.listeners) {
            let (name, timeout) = (name.clone(), Duration::from_nanos(timeout));
            sinks.push(Arc::new(ListenerSink {
                listener,
                name,
                timeout,
            }));
        }
        let tokio_clock = options
            .follows_tokio_clock
            .then(|| TokioClock::of(&scope.runtime));
        if let Some(None) = tokio_clock {
            plan = with_missing_runtime(plan);
        }
        let tokio_clock = tokio_clock.flatten();

        let run = Arc::new_cyclic(|run| Self {
            started,
            pool,
            subscriber,
            stopped_by_signal,
            follows_tokio_clock: tokio_clock.is_some(),
            state: Mutex::new(State::start(
                plan,
                Setup {
                    run: run.clone(),
                    scope,
                    timeout,
                    started,
                    already_spent,
                    is_late_plan,
                    sinks,
                    tokio_clock,
                },
            )),
            finished: Condvar::new(),
            lock_queue: Default::default(),
        });
        let mut state = run.state.lock();
        state.announce(run.elapsed());
        run.follow_up(state);
        if let Some(hook) = on_start {
            hook.0(Arc::downgrade(&run));
        }
        let handle = RunHandle::new(run);
        if let Some(observer) = OBSERVER.get().filter(|_| !is_late_plan) {
            observer(&handle);
        }
        handle
    }
}

/// The plan, beside an entry that keeps a test from passing on the wrong clock.
fn with_missing_runtime(mut plan: Plan) -> Plan {
    let why = "there is no tokio runtime whose clock to follow, so real time was used; \
               start the teardown inside one, or name it with `Options::runtime`";
    let mistake = Plan::failed(
        "",
        StepSet::of(&[StepKind::Shutdown]),
        Outcome::text(why.to_owned()),
    );
    let (name, options) = (plan.name.clone(), plan.options_mut().clone());
    let members = vec![
        Member::new(None, plan),
        Member::new(Some(Segment::Field("tokio_clock".into())), mistake),
    ];
    Plan::of_members(name, members).overridden(options)
}

static OBSERVER: std::sync::OnceLock<fn(&RunHandle)> = std::sync::OnceLock::new();

#[allow(dead_code)]
pub(crate) fn observe_teardowns(observer: fn(&RunHandle)) {
    _ = OBSERVER.set(observer);
}

#[allow(dead_code)]
pub(crate) fn given_up_steps_are_running() -> bool {
    false
}
