use std::io;
use std::process::Child;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::api::{BoundedShutdown, BoundedTeardown};
use crate::engine::plan::Plan;
use crate::engine::plan::batch::Body;
use crate::engine::run::StepContext;
use crate::foundation::platform;
use crate::foundation::sync::Mutex;
use crate::step::outcome::Outcome;

const FIRST_PAUSE: Duration = Duration::from_micros(250);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// Closes the child's stdin, sends it SIGTERM on Unix, and waits. The release kills and reaps it.
///
/// Exiting with success, or ending on that SIGTERM, is clean. Any other end is `Failed`.
impl BoundedTeardown for Child {
    fn into_plan(self) -> Plan {
        let process = Arc::new(Mutex::new(Process {
            child: self,
            was_signalled: false,
            was_killed: false,
        }));
        let (asking, waiting) = (Arc::clone(&process), Arc::clone(&process));
        BoundedShutdown::new("Child")
            .shutdown(move || asking.lock().ask_to_end())
            .await_with(Body::sync(move |context| await_exit(&waiting, context)))
            .release(move || process.lock().kill())
            .into_plan()
    }
}

/// Signals are sent and the child is reaped under one lock, so no signal goes to a reused pid.
struct Process {
    child: Child,
    was_signalled: bool,
    was_killed: bool,
}

impl Process {
    fn ask_to_end(&mut self) -> io::Result<()> {
        if self.child.try_wait()?.is_none() {
            platform::terminate(&self.child)?;
            self.was_signalled = true;
        }
        self.child.stdin = None;
        Ok(())
    }

    /// `None` while the child runs.
    fn outcome(&mut self) -> io::Result<Option<Outcome>> {
        Ok(self.child.try_wait()?.map(|status| {
            let obeyed = self.was_signalled && platform::ended_by_terminate(status);
            // Only a child that ran out of time is killed, and the report has that already.
            if status.success() || obeyed || self.was_killed {
                Outcome::done()
            } else {
                Outcome::text(format!("the child process ended with {status}"))
            }
        }))
    }

    fn kill(&mut self) -> io::Result<()> {
        if self.child.try_wait()?.is_none() {
            self.was_killed = true;
            self.child.kill()?;
            self.child.wait()?;
        }
        Ok(())
    }
}

/// It polls, because `Child::wait` would keep the release from killing the child.
fn await_exit(process: &Mutex<Process>, context: &mut StepContext) {
    let (began, budget) = (Instant::now(), context.remaining());
    let mut pause = FIRST_PAUSE;
    loop {
        let outcome = process.lock().outcome();
        let left = budget.saturating_sub(began.elapsed());
        match outcome {
            Ok(Some(outcome)) => return context.read_ended(outcome),
            Ok(None) if left.is_zero() => return context.run(|| Ok(Outcome::answer(false))),
            Ok(None) => std::thread::sleep(pause.min(left)),
            Err(error) => return context.run(|| Err(error.into())),
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
