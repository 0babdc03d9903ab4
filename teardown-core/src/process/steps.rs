//! The steps that stop a child process: EOF, then its stop signal, then SIGKILL.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::target::{End, Target};
use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::context::StepContext;
use crate::engine::plan::Plan;
use crate::engine::plan::body::Body;
use crate::foundation::platform::{StopSignal, died_of_signal, ended_by_interrupt};
use crate::foundation::sync::Mutex;
use crate::foundation::time::{Rounded, nanos};
use crate::report::Failure;
use crate::report::StuckAt;
use crate::step::outcome::Outcome;

const FIRST_PAUSE: Duration = Duration::from_micros(250);
const USUAL_PAUSE: Duration = Duration::from_millis(10);

/// How long a child gets to end on EOF, before its stop signal. One that gets any time is a filter,
/// for which EOF is the only clean way to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EofGrace {
    None,
    HalfOfItsTime,
    Given(Duration),
}

impl EofGrace {
    fn within(self, time: Duration) -> Duration {
        match self {
            Self::None => Duration::ZERO,
            Self::HalfOfItsTime => time / 2,
            // The last quarter is kept for the signal.
            Self::Given(grace) => grace.min(time - time / 4),
        }
    }
}

pub(super) struct Steps {
    pub(super) target: Mutex<Target>,
    pub(super) eof_grace: EofGrace,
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

    fn is_filter(&self) -> bool {
        self.eof_grace != EofGrace::None
    }

    /// Sends EOF, and the stop signal too unless the child is a filter.
    fn ask_to_end(&self) -> io::Result<()> {
        let mut target = self.target.lock();
        target.close_stdin();
        target.discard_output()?;
        if target.needs_terminal()? || !self.is_filter() {
            target.ask_to_stop()
        } else {
            target.resume()
        }
    }

    fn await_end(self: &Arc<Self>, context: &mut StepContext) {
        if self.wants_group && !self.target.lock().has_group() {
            context.read_ended(Outcome::text(NO_GROUP.to_owned()));
        }
        let steps = Arc::downgrade(self);
        context.inspect_with(move || {
            let description = steps.upgrade()?.target.lock().describe();
            description.map(StuckAt::described)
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
        if !self.target.lock().was_asked_to_stop() {
            poll_for(grace, || {
                let mut target = self.target.lock();
                Ok((target.is_gone()? || target.needs_terminal()?).then_some(()))
            })?;
            self.target.lock().ask_to_stop()?;
        }
        let needed_terminal = self.target.lock().needs_terminal()?;
        if needed_terminal {
            context.read_ended(Outcome::text(NEEDS_TERMINAL.to_owned()));
        }
        let Some(end) = poll_for(left(), || self.target.lock().child_end())? else {
            return Ok(false);
        };
        // Only a child that ran out of time is killed, and the report has that already.
        if !needed_terminal && !self.target.lock().was_killed() {
            self.read_end(end, grace, context);
        }
        self.await_gone(left())
    }

    fn read_end(&self, end: End, grace: Duration, context: &mut StepContext) {
        let target = self.target.lock();
        let (signal, was_asked) = (target.stop_signal().clone(), target.was_asked_to_stop());
        let has_group = target.has_group();
        drop(target);
        let is_filter = self.is_filter();
        // Ctrl-C and systemd signal all of a service's processes at once.
        let expects_signals = is_filter || context.was_stopped_by_signal();
        let may_be_cut_short = match end {
            End::Status(status) if is_filter && died_of_signal(status) => true,
            End::Status(status) if was_asked && signal.ended(status) => true,
            End::Status(status) if expects_signals && ended_by_usual_signal(status) => true,
            End::Status(status) if !status.success() => {
                let why = format!("the child process ended with {status}");
                return context.read_ended(Outcome::text(why));
            }
            // The rest of a group has no status to read.
            End::Status(_) => was_asked && has_group,
            End::Unknown => was_asked,
        };
        if is_filter && may_be_cut_short {
            let how = match end {
                End::Status(status) if !was_asked => describe_early_end(status, has_group, context),
                _ => self.describe_overrun(grace, &signal),
            };
            let why = format!("the child's input may be unfinished, because {how}");
            context.fail(Failure::work_left_undone(why));
        }
    }

    fn describe_overrun(&self, grace: Duration, signal: &StopSignal) -> String {
        let time = Rounded(nanos(grace));
        match self.eof_grace {
            EofGrace::Given(given) if given > grace => format!(
                "its `eof_grace` was cut to {time}, and it was then sent {signal}; give it more time"
            ),
            _ => format!(
                "it was still running {time} after EOF, and was sent {signal}; give it more time, \
                 or if it is no filter, a `Subprocess` with `eof_grace(Duration::ZERO)`"
            ),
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

fn ended_by_usual_signal(status: ExitStatus) -> bool {
    ended_by_interrupt(status) || StopSignal::default().ended(status)
}

fn describe_early_end(status: ExitStatus, has_group: bool, context: &StepContext) -> String {
    let fix = if ended_by_interrupt(status) && !has_group {
        "; start it with `Subprocess::spawn`, which Ctrl-C does not reach"
    } else if StopSignal::default().ended(status) && context.was_stopped_by_signal() {
        "; have the supervisor signal only the main process, as systemd does with `KillMode=mixed`"
    } else {
        ""
    };
    format!("it ended with {status}{fix}")
}

const NO_GROUP: &str = "`whole_group` found no process group that the child leads, so its own \
    children are not stopped; start it with `Subprocess::spawn`, or with \
    `Command::process_group(0)` and call `whole_group` before waiting for it";

const NEEDS_TERMINAL: &str = "the child was frozen for using the terminal from a process group in \
    the background; give it `Stdio::null()` or a pipe as its stdin, or if it needs the terminal, \
    start it with `Command::spawn` and no group of its own";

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
