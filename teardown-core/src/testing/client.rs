//! A client that does what a test tells it to.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use super::log::CallLog;
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::report::Step;

/// What a [`FakeClient`] does when a step is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Behavior {
    /// Succeeds at once.
    #[default]
    Finish,
    /// Returns a [`FakeError`]. A drop cannot, so it panics.
    Fail,
    /// Panics. A drop does not if its thread is panicking already, as that would abort.
    Panic,
    /// Blocks until [`CallLog::let_go`], then succeeds.
    Stick,
    /// Like `Stick`, but the client's own release frees it too, as a purge frees a flush.
    StickUntilReleased,
    /// `await_termination` answers `false` at once. Other steps have no answer, and succeed.
    StayAlive,
}

/// Stands in for a real client. Made by [`CallLog::client`], which records its calls and its drop.
///
/// Name its methods in `#[teardown(..)]` steps, or use its own [`BoundedTeardown`] impl, which
/// calls all three.
///
/// # Examples
///
/// ```
/// use teardown_core::testing::{Behavior, CallLog, FakeClient};
/// use teardown_core::{BoundedTeardown, Step};
///
/// #[derive(BoundedTeardown)]
/// struct Service {
///     #[teardown(shutdown = events.shutdown(), release = events.release())]
///     events: FakeClient,
/// }
///
/// let log = CallLog::new();
/// let events = log.client("events").on(Step::Shutdown, Behavior::Fail);
/// assert!(!Service { events }.start_teardown().close().is_clean());
/// assert_eq!(log.steps("events"), [Step::Shutdown, Step::Release, Step::Drop]);
/// ```
pub struct FakeClient {
    name: String,
    script: Vec<(Step, Behavior)>,
    log: CallLog,
}

impl CallLog {
    /// Makes a client whose every step finishes, until [`FakeClient::on`] says otherwise.
    ///
    /// Clients with the same name count as one.
    #[must_use]
    pub fn client(&self, name: impl Into<String>) -> FakeClient {
        let name = name.into();
        self.add_client(name.clone());
        FakeClient {
            name,
            script: Vec::new(),
            log: self.clone(),
        }
    }
}

impl FakeClient {
    /// Sets what `step` does, in place of any earlier choice.
    #[must_use]
    pub fn on(mut self, step: Step, behavior: Behavior) -> Self {
        self.script.retain(|&(scripted, _)| scripted != step);
        self.script.push((step, behavior));
        self
    }

    /// Records and plays [`Step::Shutdown`].
    ///
    /// # Errors
    ///
    /// If it is scripted to [`Behavior::Fail`].
    pub fn shutdown(&self) -> Result<(), FakeError> {
        self.play(Step::Shutdown).map(drop)
    }

    /// Records and plays [`Step::AwaitTermination`]. Like an untrustworthy client, it ignores its
    /// timeout.
    ///
    /// # Errors
    ///
    /// If it is scripted to [`Behavior::Fail`].
    pub fn await_termination(&self, _timeout: Duration) -> Result<bool, FakeError> {
        self.play(Step::AwaitTermination)
    }

    /// Records and plays [`Step::Release`].
    ///
    /// # Errors
    ///
    /// If it is scripted to [`Behavior::Fail`].
    pub fn release(&self) -> Result<(), FakeError> {
        self.play(Step::Release).map(drop)
    }

    fn play(&self, step: Step) -> Result<bool, FakeError> {
        let scripted = self.script.iter().find(|&&(scripted, _)| scripted == step);
        let behavior = scripted.map_or(Behavior::Finish, |&(_, behavior)| behavior);

        let call = self.log.begin(&self.name, step);
        match behavior {
            Behavior::Stick => self.log.stick(&self.name, None),
            Behavior::StickUntilReleased => self.log.stick(&self.name, Some(Step::Release)),
            _ => {}
        }
        self.log.end(call);

        match behavior {
            Behavior::Fail => Err(FakeError {
                client: self.name.clone(),
                step,
            }),
            Behavior::Panic if !thread::panicking() => {
                panic!("scripted panic in {step:?} of `{}`", self.name)
            }
            _ => Ok(behavior != Behavior::StayAlive),
        }
    }
}

impl Drop for FakeClient {
    fn drop(&mut self) {
        if let Err(error) = self.play(Step::Drop) {
            assert!(thread::panicking(), "{error}");
        }
    }
}

impl BoundedTeardown for FakeClient {
    fn into_plan(self) -> Plan {
        let client = Arc::new(self);
        let (stopping, waiting) = (Arc::clone(&client), Arc::clone(&client));
        BoundedShutdown::new(client.name.clone())
            .shutdown(move || stopping.shutdown())
            .await_termination(move |remaining| waiting.await_termination(remaining))
            .release(move || client.release())
            .into_plan()
    }
}

impl fmt::Debug for FakeClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeClient")
            .field("name", &self.name)
            .field("script", &self.script)
            .finish_non_exhaustive()
    }
}

/// The error of a step that was scripted to [`Behavior::Fail`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("scripted failure in {step:?} of `{client}`")]
pub struct FakeError {
    client: String,
    step: Step,
}

impl FakeError {
    /// The name of the client that failed.
    #[must_use]
    pub fn client(&self) -> &str {
        &self.client
    }

    /// The step that failed.
    #[must_use]
    pub fn step(&self) -> Step {
        self.step
    }
}
