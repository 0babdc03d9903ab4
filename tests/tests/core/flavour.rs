//! Runs a test in each place from which a teardown can be started and waited for.

use std::time::{Duration, Instant};

use futures_lite::future::block_on;
use teardown_core::{Report, Teardown};
use tokio::runtime::{Builder, Runtime};

pub fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

pub fn multi_thread() -> Runtime {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(2).enable_all().build().unwrap()
}

#[derive(Debug, Clone, Copy)]
pub enum Flavour {
    Blocking,
    OtherExecutor,
    CurrentThread,
    CurrentThreadBlocking,
    MultiThread,
}

impl Flavour {
    /// Starts the teardown in this flavour's context, and waits in its way.
    pub fn run(self, start: impl FnOnce() -> Teardown + Send + 'static) -> Report {
        self.time(start).0
    }

    /// Also says how long that took, without the start and the drop of a runtime.
    pub fn time(self, start: impl FnOnce() -> Teardown + Send + 'static) -> (Report, Duration) {
        fn closed(start: impl FnOnce() -> Teardown) -> (Report, Duration) {
            let started = Instant::now();
            (start().close(), started.elapsed())
        }

        async fn awaited(start: impl FnOnce() -> Teardown) -> (Report, Duration) {
            let started = Instant::now();
            (start().await, started.elapsed())
        }

        match self {
            Self::Blocking => closed(start),
            Self::OtherExecutor => block_on(awaited(start)),
            Self::CurrentThread => current_thread().block_on(awaited(start)),
            Self::CurrentThreadBlocking => current_thread().block_on(async { closed(start) }),
            Self::MultiThread => {
                let runtime = multi_thread();
                let task = runtime.spawn(awaited(start));
                runtime.block_on(task).unwrap()
            }
        }
    }
}

/// Runs the test once for each flavour, side by side.
pub fn on_every_flavour(test: impl Fn(Flavour) + Sync) {
    use Flavour::*;
    let all = [
        Blocking,
        OtherExecutor,
        CurrentThread,
        CurrentThreadBlocking,
        MultiThread,
    ];
    std::thread::scope(|scope| {
        for flavour in all {
            let (thread, test) = (std::thread::Builder::new(), &test);
            let named = thread.name(format!("{flavour:?}"));
            named.spawn_scoped(scope, move || test(flavour)).unwrap();
        }
    });
}
