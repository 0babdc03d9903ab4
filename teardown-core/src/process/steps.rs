//! The steps that stop a child process: EOF, then SIGTERM, then SIGKILL.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::target::{End, Target};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::engine::run::StepContext;
use crate::foundation::platform::{ended_by_interrupt, ended_by_terminate};
use crate::foundation::sync::Mutex;
use crate::foundation::time::{Rounded, nanos};
use crate::report::cause::Cause;
use crate::report::{Status, StuckAt};
use crate::step::outcome::Outcome;

/// A bare child may not read its stdin at all, so it holds the teardown up for no longer.
const LONGEST_BRIEF_GRACE: Duration = Duration::from_millis(250);

const FIRST_PAUSE: Duration = Duration::from_micros(250);
const USUAL_PAUSE: Duration = Duration::from_millis(10);

/// How long a child gets to end on EOF, before SIGTERM.
#[derive(Debug, Clone, Copy)]
pub(super) enum EofGrace {
    /// A twentieth of its time, if its stdin is held.
    Brief,
    /// A third of its time, if its stdin is held.
    Third,
    /// This long, whoever holds its stdin.
    Given(Duration),
}

impl EofGrace {
    fn within(self, time: Duration) -> Duration {
        match self {
            Self::Brief => LONGEST_BRIEF_GRACE.min(time / 20),
            Self::Third => time / 3,
            // The last quarter is kept for SIGTERM.
            Self::Given(grace) => grace.min(time - time / 4),
        }
    }
}

pub(super) struct Steps {
    pub(super) target: Mutex<Target>,
    pub(super) eof_grace: EofGrace,
    /// Whether SIGINT or SIGTERM is a normal end, whoever sent it.
    pub(super) expects_signals: bool,
    pub(super) wants_group: bool,
}

impl Steps {
    pub(super) fn into_plan(self, name: &'static str) -> Plan {
        let steps = Arc::new(self);
        let (closing, waiting) = (Arc::clone(&steps), Arc::clone(&steps));
        BoundedShutdown::named(name)
            .shutdown(move || closing.ask_to_end())
            .await_with(Body::sync(move |context| waiting.await_end(context)))
            .release(move || steps.kill())
            .into_plan()
    }

    /// Sends EOF, and SIGTERM too if the child has no grace.
    fn ask_to_end(&self) -> io::Result<()> {
        let mut target = self.target.lock();
        let held_stdin = target.close_stdin();
        let has_grace = match self.eof_grace {
            EofGrace::Brief | EofGrace::Third => held_stdin,
            EofGrace::Given(grace) => !grace.is_zero(),
        };
        if has_grace {
            target.resume()
        } else {
            target.terminate()
        }
    }

    fn await_end(self: &Arc<Self>, context: &mut StepContext) {
        if self.wants_group && !self.target.lock().has_group() {
            context.read_ended(Outcome::text(NO_GROUP.to_owned()));
        }
        let steps = Arc::downgrade(self);
        context.inspect_with(move || {
            steps
                .upgrade()?
                .target
                .lock()
                .describe()
                .map(StuckAt::described)
        });
        match self.wait(context) {
            Ok(true) if self.target.lock().was_killed() => context.note_aborted(),
            Ok(is_gone) => context.run(|| Ok(Outcome::answer(is_gone))),
            Err(error) => context.run(|| Err(error.into())),
        }
    }

    /// Says whether everything ended in time.
    fn wait(&self, context: &mut StepContext) -> io::Result<bool> {
        let (began, time) = (Instant::now(), context.remaining());
        let left = || time.saturating_sub(began.elapsed());
        let grace = self.eof_grace.within(time);
        let mut lost_grace = false;
        if !self.target.lock().was_asked_to_terminate() && !self.await_gone(grace)? {
            self.target.lock().terminate()?;
            lost_grace = matches!(self.eof_grace, EofGrace::Given(given) if given > grace);
        }
        let Some(end) = poll_for(left(), || self.target.lock().child_end())? else {
            return Ok(false);
        };
        if let End::Status(status) = end {
            context.read_ended(self.outcome_of(status, context.was_stopped_by_signal()));
            if lost_grace && ended_by_terminate(status) {
                let detail = format!(
                    "its `eof_grace` was cut to {}, and SIGTERM then ended it; give it more time",
                    Rounded(nanos(grace)),
                );
                context.fail(Cause::new(Status::Incomplete, detail));
            }
        }
        self.await_gone(left())
    }

    fn outcome_of(&self, status: ExitStatus, was_stopped_by_signal: bool) -> Outcome {
        let expects_signals = self.expects_signals || was_stopped_by_signal;
        let target = self.target.lock();
        let is_normal = status.success()
            || (ended_by_terminate(status) && (expects_signals || target.was_asked_to_terminate()))
            || (ended_by_interrupt(status) && expects_signals)
            // Only a child that ran out of time is killed, and the report has that already.
            || target.was_killed();
        if is_normal {
            Outcome::done()
        } else {
            Outcome::text(format!("the child process ended with {status}"))
        }
    }

    fn kill(&self) -> io::Result<()> {
        self.target.lock().kill()?;
        self.await_gone(Duration::MAX).map(drop)
    }

    fn await_gone(&self, timeout: Duration) -> io::Result<bool> {
        let gone = poll_for(timeout, || Ok(self.target.lock().is_gone()?.then_some(())))?;
        Ok(gone.is_some())
    }
}

const NO_GROUP: &str = "`whole_group` found no process group that the child leads, so its own \
    children are not stopped; spawn it with `Command::process_group(0)`, and call `whole_group` \
    before waiting for it";

/// Waiting in the OS would hold the `Child`, and keep the release from killing it.
fn poll_for<T>(
    timeout: Duration,
    mut check: impl FnMut() -> io::Result<Option<T>>,
) -> io::Result<Option<T>> {
    let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        let (found, waited) = (check()?, began.elapsed());
        if found.is_some() || waited >= timeout {
            return Ok(found);
        }
        std::thread::sleep(pause.min(timeout - waited));
        // It slows down further for a process that even SIGKILL does not end.
        pause = USUAL_PAUSE.max(waited / 1000).min(pause * 2);
    }
}
