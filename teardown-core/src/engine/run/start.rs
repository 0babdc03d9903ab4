//! From a plan to a running teardown.

use std::cell::RefCell;
use std::mem;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tracing::level_filters::LevelFilter;

use super::handle::RunHandle;
use super::observer::tell_observer;
use super::teardown::Run;
use crate::engine::context::Start;
use crate::engine::events::{ListenerSink, LogSink, Sink, Subscriber};
use crate::engine::placed::{PlacedClients, Site};
use crate::engine::plan::{Member, OnGiveUp, Options, Plan};
use crate::engine::state::update::Setup;
use crate::engine::state::{Identity, State};
use crate::engine::tokio::{Runtime, TokioClock};
use crate::foundation::sync::now;
use crate::foundation::time::Nanos;
use crate::pool::pool;
use crate::report::{EntryPath, Segment};
use crate::schedule::policy::DEFAULT_TIMEOUT;
use crate::step::kind::{StepKind, StepSet};
use crate::step::outcome::Outcome;

thread_local! {
    /// The latest teardown on tokio's clock that this thread has started or worked for. A paused
    /// runtime's tasks run on the thread that started it.
    static ON_TOKIO_CLOCK: RefCell<Weak<Run>> = const { RefCell::new(Weak::new()) };
}

enum Purpose {
    Teardown { already_spent: Nanos },
    LatePlan(Site, Runtime),
}

impl Run {
    /// Starts the plan on a clock that has been running since `started`, just before it was made.
    pub(crate) fn start(plan: Plan, started: Instant) -> RunHandle {
        Self::launch(plan, started, Purpose::Teardown { already_spent: 0 })
    }

    /// Starts the plan in what is left of a timeout that counts from `started`, which may be long ago.
    #[cfg(feature = "lifecycle")]
    pub(crate) fn start_backdated(plan: Plan, started: Instant) -> RunHandle {
        let already_spent = crate::foundation::time::nanos_since(started);
        Self::launch(plan, started, Purpose::Teardown { already_spent })
    }

    /// Runs a plan that was made after its maker had been given up. It has no time at all, and nobody
    /// takes its report.
    pub(super) fn start_late_plan(&self, plan: Plan, maker: &PlacedClients) {
        let (name, cancels) = self.update(|state| (state.name(), maker.conditions().cancels));
        let options = Options {
            timeout: Some(0),
            release_grace: Some(0),
            on_give_up: (!cancels && maker.description.can_be_cancelled())
                .then_some(OnGiveUp::Leave),
            stopped_by_signal: self.start.is_by_signal,
            ..Options::new()
        };
        let site = Site {
            location: maker.site.location,
            watch: maker.site.watch.clone(),
            ..Site::outermost(maker.site.path.clone())
        };
        let plan = Plan::of_fields(name, vec![Member::new(None, plan)]).overridden(options);
        let _installed = self.subscriber.as_ref().map(|it| it.install());
        Self::launch(
            plan,
            now(),
            Purpose::LatePlan(site, maker.conditions().runtime.clone()),
        );
    }

    /// Has the teardowns that start on this thread follow tokio's clock while this one does. Otherwise
    /// that clock would jump while their steps are at work.
    pub(super) fn share_tokio_clock(&self) {
        let this = self.start.follows_tokio_clock.then(|| self.this.clone());
        ON_TOKIO_CLOCK.set(this.unwrap_or_default());
    }

    fn launch(plan: Plan, started: Instant, purpose: Purpose) -> RunHandle {
        let mut plan = plan.into_outermost();
        plan.plan_shared_values(|_| false);
        let (name, is_late_plan) = (plan.name.clone(), matches!(purpose, Purpose::LatePlan(..)));
        let (site, runtime, already_spent, most) = match purpose {
            Purpose::Teardown { already_spent } => {
                let site = Site::outermost(EntryPath::root(name.clone()));
                (site, Runtime::current(), already_spent, LevelFilter::TRACE)
            }
            Purpose::LatePlan(site, runtime) => (site, runtime, 0, LevelFilter::WARN),
        };
        let options = plan.options_mut();
        let runtime = Runtime::take_from(options).unwrap_or(runtime);
        let timeout = options.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let (on_start, timeout_source) = (options.on_start.take(), options.timeout_source);
        let start = Start {
            at: started,
            is_by_signal: options.stopped_by_signal,
            follows_tokio_clock: runtime.has_handle()
                && (options.follows_tokio_clock || is_tokio_clock_in_use()),
        };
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
        if options.follows_tokio_clock && !runtime.has_handle() {
            plan = with_missing_runtime(plan);
        }

        let run = Arc::new_cyclic(|this: &Weak<Self>| {
            let tokio_clock =
                (start.follows_tokio_clock).then(|| TokioClock::of(&runtime, this.clone()));
            let setup = Setup {
                identity: Identity {
                    name,
                    started,
                    timeout,
                    timeout_source,
                    is_late_plan,
                    control: this.clone(),
                },
                site,
                runtime,
                already_spent,
                sinks,
                tokio_clock: tokio_clock.flatten(),
            };
            Self::new(
                this.clone(),
                start,
                pool(),
                subscriber,
                State::start(plan, setup),
            )
        });
        if run.start.follows_tokio_clock && !is_tokio_clock_in_use() {
            run.share_tokio_clock();
        }
        run.update(|_| ());
        let handle = RunHandle::new(run);
        if let Some(hook) = on_start {
            hook.0(handle.downgrade());
        }
        if !is_late_plan {
            tell_observer(&handle);
        }
        handle
    }
}

fn is_tokio_clock_in_use() -> bool {
    let latest = ON_TOKIO_CLOCK.try_with(|latest| latest.borrow().upgrade());
    (latest.ok().flatten()).is_some_and(|run| !run.update(|state| state.is_finished()))
}

/// The plan, beside an entry that keeps a test from passing on the wrong clock.
fn with_missing_runtime(plan: Plan) -> Plan {
    let why = "there is no tokio runtime whose clock to follow, so real time was used; \
               start the teardown inside one, or name it with `Options::runtime`";
    let mistake = Plan::failed(
        "",
        StepSet::of(&[StepKind::Shutdown]),
        Outcome::text(why.to_owned()),
    );
    let mistake = Member::new(Some(Segment::Field("tokio_clock".into())), mistake);
    let name = plan.name.clone();
    plan.wrapped(name, |plan| vec![Member::new(None, plan), mistake])
}
