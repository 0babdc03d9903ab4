//! Settings, as literals and as expressions that read `self`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use teardown_core::BoundedTeardown;

use crate::log::{clean_report, close_cleanly};

const HOUR: Duration = Duration::from_secs(3600);

#[track_caller]
fn assert_just_under(remaining: Duration, budget: Duration) {
    let is_close = remaining < budget && budget - remaining < Duration::from_secs(10);
    assert!(is_close, "{remaining:?} of {budget:?}");
}

#[test]
fn a_literal_may_have_several_units() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "1h 30m 250ms")]
    struct Service(#[teardown(name = "probe", shutdown = probe.send(remaining))] Sender<Duration>);

    let (probe, seen) = channel();
    close_cleanly(Service(probe));
    assert_just_under(seen.recv().unwrap(), Duration::from_millis(5_400_250));
}

#[test]
fn durations_may_read_self_and_constants() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = self.budget(), reserve = Self::RESERVE)]
    struct Service {
        #[teardown(shutdown = first.send(remaining))]
        first: Sender<Duration>,
        #[teardown(after = first, timeout = self.unit, shutdown = capped.send(remaining))]
        capped: Sender<Duration>,
        unit: Duration,
    }
    impl Service {
        const RESERVE: Duration = Duration::from_secs(2 * 3600);

        fn budget(&self) -> Duration {
            10 * self.unit
        }
    }
    let (probe, seen) = channel();
    close_cleanly(Service {
        first: probe.clone(),
        capped: probe,
        unit: HOUR,
    });
    assert_just_under(seen.recv().unwrap(), 8 * HOUR);
    assert_just_under(seen.recv().unwrap(), HOUR);
}

#[test]
fn a_fields_counter_replaces_the_structs() {
    static OF_STRUCT: AtomicU64 = AtomicU64::new(0);
    #[derive(BoundedTeardown)]
    #[teardown(counter = &OF_STRUCT)]
    struct Service {
        #[teardown(await_termination = false)]
        one: (),
        #[teardown(each = _, counter = self.of_field, await_termination = false)]
        three: [(); 3],
        of_field: Arc<AtomicU64>,
    }
    let of_field = Arc::new(AtomicU64::new(0));
    let service = Service {
        one: (),
        three: [(); 3],
        of_field: Arc::clone(&of_field),
    };
    assert!(service.start_teardown().close().was_incomplete());
    assert_eq!(
        [&OF_STRUCT, &*of_field].map(|count| count.load(Ordering::SeqCst)),
        [1, 3]
    );
}

#[test]
fn steps_run_under_the_runtime_that_a_field_names() {
    #[derive(BoundedTeardown)]
    #[teardown(runtime = self.runtime)]
    struct Service {
        #[teardown(await_termination = tokio::spawn(async { true }).await)]
        task: (),
        runtime: tokio::runtime::Handle,
    }
    let owner = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .build()
        .unwrap();
    let report = clean_report(Service {
        task: (),
        runtime: owner.handle().clone(),
    });
    assert_eq!(report.entries().count(), 1);
}

#[test]
fn a_counter_may_be_borrowed_from_self() {
    #[derive(BoundedTeardown)]
    #[teardown(counter = &self.stragglers)]
    struct Service {
        #[teardown(await_termination = stopped)]
        stopped: bool,
        stragglers: Arc<AtomicU64>,
    }
    let count = Arc::new(AtomicU64::new(0));
    let service = Service {
        stopped: false,
        stragglers: count.clone(),
    };
    assert!(service.start_teardown().close().was_incomplete());
    assert_eq!(count.load(Ordering::Relaxed), 1);
}

#[test]
fn the_budget_can_be_read_from_a_value_that_is_on_loan() {
    #[derive(BoundedTeardown)]
    #[teardown(timeout = "3s", release_grace = self.grace())]
    enum Store {
        #[teardown(timeout = "5s")]
        Remote(#[teardown(shutdown = ())] Duration),
        Off,
    }
    impl Store {
        fn grace(&self) -> Duration {
            match self {
                Self::Remote(grace) => *grace,
                Self::Off => Duration::ZERO,
            }
        }
    }
    let secs = Duration::from_secs;
    for (store, timeout, grace) in [(Store::Remote(secs(1)), 5, 1), (Store::Off, 3, 0)] {
        let expected = teardown_core::Options::new()
            .timeout(secs(timeout))
            .release_grace(secs(grace));
        assert_eq!(format!("{:?}", store.__budget()), format!("{expected:?}"));
    }
}
