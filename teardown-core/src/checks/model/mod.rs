//! The real code's races, explored by shuttle. `.ci/model` runs these.
//!
//! Time stands still unless a test calls [`sync::advance`]. A step that should block must do so on
//! a [`Latch`] or another primitive of `crate::sync`, so that the model knows it is asleep.

mod arc;
mod gate;
mod give_up;
mod pool;
mod reaper;
mod run;
mod shared;
pub(crate) mod sync;
mod work;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner};

use sync::{Condvar, Mutex};

const SCHEDULES: usize = 2_000;
/// The most preemptions that the prioritised schedules place.
const DEPTH: usize = 3;

/// Runs the scenario under many schedules. Afterwards, every thread of the library must exit.
fn check(scenario: impl Fn() + Copy + Send + Sync + 'static) {
    let run = move || {
        scenario();
        sync::wind_down();
    };
    let mut config = Config::new();
    config.stack_size = 1 << 20;
    config.silence_warnings = true;
    config.failure_persistence = shuttle::FailurePersistence::Print;
    Runner::new(
        RandomScheduler::new_from_seed(super::seed(), SCHEDULES),
        config.clone(),
    )
    .run(run);
    Runner::new(
        PctScheduler::new_from_seed(super::seed(), DEPTH, SCHEDULES),
        config,
    )
    .run(run);
}

/// Holds threads until it is opened.
#[derive(Clone, Default)]
struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    fn open(&self) {
        *self.0.0.lock() = true;
        self.0.1.notify_all();
    }

    fn wait(&self) {
        let mut is_open = self.0.0.lock();
        while !*is_open {
            is_open = self.0.1.wait(is_open);
        }
    }

    fn waiter(&self) -> impl FnOnce() + Send + use<> {
        let latch = self.clone();
        move || latch.wait()
    }
}

/// Counts calls, out of the scheduler's sight.
#[derive(Clone, Default)]
struct Tally(Arc<AtomicUsize>);

impl Tally {
    fn raiser(&self) -> impl FnOnce() + Send + use<> {
        let count = Arc::clone(&self.0);
        move || _ = count.fetch_add(1, Ordering::Relaxed)
    }

    fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}
