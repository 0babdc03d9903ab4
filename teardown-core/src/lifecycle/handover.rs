//! Lets another thread start a teardown for `run_async`, whose executor may be blocked.

use std::sync::OnceLock;

use super::tokio_context::TokioContext;
use crate::api::Teardown;
use crate::engine::run::RunHandle;
use crate::foundation::notifier::Notifier;
use crate::foundation::sync::Mutex;

pub(super) struct Handover {
    start: Mutex<Option<Box<dyn FnOnce() -> Teardown + Send>>>,
    run: OnceLock<RunHandle>,
    started: Notifier,
}

impl Handover {
    pub(super) fn new(start: impl FnOnce() -> Teardown + Send + 'static) -> Self {
        let tokio = TokioContext::current();
        Self {
            start: Mutex::new(Some(Box::new(move || tokio.enter(start)))),
            run: OnceLock::new(),
            started: Notifier::new(),
        }
    }

    /// Starts the teardown on this thread, unless another has come first.
    pub(super) fn start(&self) {
        let start = self.start.lock().take();
        if let Some(start) = start {
            _ = self.run.set(start().run);
            self.started.notify();
        }
    }

    pub(super) fn teardown(&self) -> Teardown {
        self.start();
        self.started.wait(|| self.started_teardown())
    }

    pub(super) async fn teardown_async(&self) -> Teardown {
        self.start();
        self.started.wait_async(|| self.started_teardown()).await
    }

    fn started_teardown(&self) -> Option<Teardown> {
        self.run.get().cloned().map(Teardown::new)
    }
}
