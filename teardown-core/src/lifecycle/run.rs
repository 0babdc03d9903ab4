//! `run` and `run_async`: from the wait for the request to the end of the last teardown.

use std::sync::{Arc, Weak};
use std::thread;

use super::ended::Ended;
use super::handle::Lifecycle;
use super::handover::Handover;
use super::installed::Installed;
use super::shutdown::Request;
use super::tokio_context::{TokioContext, is_inside_task};
use crate::api::{BoundedTeardown, Teardown};
use crate::engine::control::Control;
use crate::engine::run::Run;
use crate::engine::tokio::waiting_would_stall;
use crate::report::Report;

impl Lifecycle {
    /// Blocks until the shutdown is requested, and then tears the value down.
    ///
    /// The value is left untouched until the request, and its timeout counts from there. If a slow
    /// start-up has used that up, the steps still get 250 ms.
    ///
    /// Under an installed `Lifecycle`, the last `run` to end, and any that `main` itself calls, then
    /// waits for the other teardowns under way, and stops the background work that none of them
    /// reached. It prints the reports of those that failed.
    ///
    /// In async code, use [`run_async`](Self::run_async).
    pub fn run(&self, value: impl BoundedTeardown) -> Ended {
        let call = Call::enter(self);
        self.wait();
        let ended = call.close(call.start_teardown(value), true);
        print_other_failures(&ended);
        ended
    }

    /// The async form of [`run`](Self::run), for any executor.
    ///
    /// If a task blocks the executor when the request comes, an installed `Lifecycle` starts the
    /// teardown from a thread of its own. That is why the value must be `Send`.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future, as `select!` does with a branch that loses, requests the shutdown and
    /// tears the value down. The drop waits for that wherever a [`Guard`](crate::Guard)'s does.
    pub fn run_async<T>(&self, value: T) -> impl Future<Output = Ended> + Send + use<T>
    where
        T: BoundedTeardown + Send + 'static,
    {
        let run = AsyncRun {
            lifecycle: self.clone(),
            value: Some(value),
            entered: None,
        };
        run.complete()
    }
}

/// One call of `run`, which `Shutdown` counts as open until one of the `close` methods returns.
#[derive(Clone)]
pub(super) struct Call {
    lifecycle: Lifecycle,
    /// Whether the program's `main` made it, which nothing else can be waiting for. Its budget
    /// replaces the default, and it waits for all other teardowns.
    is_main: bool,
}

impl Call {
    fn enter(lifecycle: &Lifecycle) -> Self {
        let main_thread = lifecycle.installed().and_then(|it| it.main_thread);
        let is_main = main_thread == Some(thread::current().id()) && !is_inside_task();
        let call = Self::enter_before_ready(lifecycle, is_main);
        // `Lifecycle::main` has no such thread, and is ready only once `start` has returned.
        if main_thread.is_some() {
            call.announce_ready();
        }
        call
    }

    pub(super) fn enter_before_ready(lifecycle: &Lifecycle, is_main: bool) -> Self {
        lifecycle.shutdown.enter_run();
        let lifecycle = lifecycle.clone();
        Self { lifecycle, is_main }
    }

    pub(super) fn announce_ready(&self) {
        self.lifecycle.installed().inspect(|it| it.on_ready());
    }

    pub(super) fn hand_over(&self, value: impl BoundedTeardown + Send + 'static) -> Arc<Handover> {
        let call = self.clone();
        let handover = Arc::new(Handover::new(move || call.start_teardown(value)));
        (self.lifecycle.installed()).inspect(|installed| installed.back_up(&handover));
        handover
    }

    pub(super) async fn close_async(&self, handover: &Handover) -> Ended {
        self.lifecycle.wait_async().await;
        let teardown = handover.teardown_async().await;
        let run = teardown.run.downgrade();
        let report = teardown.await;
        if let Some(installed) = self.stay_for_others(&run, &report, true) {
            installed.wait_for_others_async().await;
            self.lifecycle.shutdown.leave_run();
        }
        self.ended(run, report)
    }

    fn close(&self, teardown: Teardown, may_wait: bool) -> Ended {
        let run = teardown.run.downgrade();
        let report = teardown.close();
        if let Some(installed) = self.stay_for_others(&run, &report, may_wait) {
            installed.wait_for_others(&TokioContext::current());
            self.lifecycle.shutdown.leave_run();
        }
        self.ended(run, report)
    }

    fn request(&self) -> &Request {
        (self.lifecycle.shutdown.request()).expect("the caller has seen the request")
    }

    fn start_teardown(&self, value: impl BoundedTeardown) -> Teardown {
        let request = self.request();
        let teardown = (self.lifecycle.shutdown).start_run(request, value, self.is_main);
        (self.lifecycle.installed()).inspect(|installed| installed.on_teardown_start(request));
        teardown
    }

    /// Leaves the `run`, unless it is one that waits for the other teardowns.
    ///
    /// Not every `run` may, because another teardown may be waiting for the task that it is in.
    fn stay_for_others(
        &self,
        run: &Weak<dyn Control>,
        report: &Report,
        may_wait: bool,
    ) -> Option<&Arc<Installed>> {
        let shutdown = &self.lifecycle.shutdown;
        shutdown.end_teardown(run, report);
        let Some(installed) = self.lifecycle.installed().filter(|_| may_wait) else {
            shutdown.leave_run();
            return None;
        };
        (self.is_main || shutdown.leave_run_unless_last()).then_some(installed)
    }

    fn ended(&self, run: Weak<dyn Control>, report: Report) -> Ended {
        let request = self.request();
        (self.lifecycle.installed()).inspect(|installed| installed.on_run_end(request, &report));
        Ended {
            reason: request.reason.clone(),
            report,
            run,
            lifecycle: self.lifecycle.clone(),
            tokio: TokioContext::current(),
        }
    }
}

/// The state of `run_async`, which tears the value down if it is dropped before its end.
struct AsyncRun<T: BoundedTeardown + Send + 'static> {
    lifecycle: Lifecycle,
    /// `Some` until the first poll.
    value: Option<T>,
    /// `Some` from the first poll until the last.
    entered: Option<(Call, Arc<Handover>)>,
}

impl<T: BoundedTeardown + Send + 'static> AsyncRun<T> {
    async fn complete(mut self) -> Ended {
        let (call, handover) = self.enter();
        let ended = call.close_async(&handover).await;
        self.disarm();
        print_other_failures(&ended);
        ended
    }

    fn disarm(&mut self) {
        self.entered = None;
    }

    fn enter(&mut self) -> (Call, Arc<Handover>) {
        if let Some(value) = self.value.take() {
            let call = Call::enter(&self.lifecycle);
            let handover = call.hand_over(value);
            self.entered = Some((call, handover));
        }
        self.entered.clone().expect("it has not ended")
    }
}

impl<T: BoundedTeardown + Send + 'static> Drop for AsyncRun<T> {
    fn drop(&mut self) {
        if self.value.is_none() && self.entered.is_none() {
            return;
        }
        if thread::panicking() {
            (self.lifecycle).request_failure("a panic dropped the future of `run_async`");
        } else {
            (self.lifecycle).request("the future of `run_async` was dropped");
        }
        let (call, handover) = self.enter();
        let teardown = handover.teardown();
        if teardown.run.waiting_would_stall() {
            teardown.run.warn_that_guard_did_not_wait();
            self.lifecycle.shutdown.leave_run();
            (self.lifecycle.installed()).inspect(|it| it.give_back_terminal());
            return;
        }
        // The other teardowns may have async steps, even though this one has none.
        let ended = call.close(teardown, !waiting_would_stall(true));
        if let Some(installed) = ended.lifecycle.installed() {
            // Nobody gets this report, so it is printed like any other.
            installed.print(installed.take_unprinted(&(Weak::<Run>::new() as _)));
        }
    }
}

/// The program may never call `exit`, and would then show no cause for its exit code.
fn print_other_failures(ended: &Ended) {
    if let Some(installed) = ended.lifecycle.installed() {
        installed.print(installed.take_unprinted(&ended.run));
    }
}
