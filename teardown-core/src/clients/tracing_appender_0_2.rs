//! A non-blocking log writer that knows whether its lines were written.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use teardown_core::role::{HasRole, SharedClient};
use teardown_core::{BoundedShutdown, BoundedTeardown, Plan};
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};

use super::background_drop::drop_in_background;
use super::wait::counted;

/// Queued behind the last line, and never written. `WorkerGuard`'s own message will not do, since
/// the guard discards it if the queue stays full for 100 ms.
const END: &[u8] = b"\0\xff the end of an Appender's lines \xff\0";

/// How long to leave the writer to make room for [`END`].
const PAUSE: Duration = Duration::from_millis(5);

/// Takes the place of tracing-appender's `WorkerGuard`. Mark the field `last`.
///
/// Its teardown waits, for as long as the budget allows, until the queued lines are written and the
/// writer is flushed and dropped. A clean entry means that every line since the start was written.
/// It is `Failed` if the queue ever overflowed, or if the writer gave an error or panicked. A
/// `WorkerGuard` shows none of that, and waits for one second at most.
///
/// ```
/// use teardown_core::BoundedTeardown;
/// use teardown_core::clients::tracing_appender_0_2::Appender;
///
/// // Give `writer` to the subscriber's `with_writer`.
/// let (writer, logs) = Appender::new(std::io::stdout());
/// assert!(logs.start_teardown().close().is_clean());
/// ```
#[derive(Debug)]
#[must_use = "dropping it stops the appender's thread"]
pub struct Appender {
    queue: NonBlocking,
    guard: WorkerGuard,
    // In a lock only so that an `Appender` is `Sync`, as the guard is.
    ended: Mutex<Receiver<io::Result<()>>>,
}

impl Appender {
    /// Like `tracing_appender::non_blocking`.
    pub fn new(writer: impl Write + Send + 'static) -> (NonBlocking, Self) {
        Self::with_builder(NonBlockingBuilder::default(), writer)
    }

    /// Like `NonBlockingBuilder::finish`.
    pub fn with_builder(
        builder: NonBlockingBuilder,
        writer: impl Write + Send + 'static,
    ) -> (NonBlocking, Self) {
        let (report, ended) = mpsc::channel();
        let (queue, guard) = builder.finish(Watched {
            writer: Some(writer),
            failures: 0,
            last_error: None,
            report,
        });
        let ended = ended.into();
        (
            queue.clone(),
            Self {
                queue,
                guard,
                ended,
            },
        )
    }

    fn close(mut self, remaining: Duration) -> io::Result<()> {
        let began = Instant::now();
        let ended = (self.ended.into_inner()).unwrap_or_else(PoisonError::into_inner);
        let counter = self.queue.error_counter();
        let dropped = counter.dropped_lines();

        let written = loop {
            let before = counter.dropped_lines();
            // It fails only if the thread has gone, which `ended` shows.
            _ = self.queue.write(END);
            let left = remaining.saturating_sub(began.elapsed());
            let is_queued = counter.dropped_lines() == before;
            match ended.recv_timeout(if is_queued { left } else { left.min(PAUSE) }) {
                Ok(written) => break written,
                Err(RecvTimeoutError::Disconnected) => {
                    break Err(io::Error::other("the writer panicked, so lines were lost"));
                }
                Err(RecvTimeoutError::Timeout) if is_queued || left <= PAUSE => {
                    drop_in_background(self.guard);
                    let why = "the writer has not taken the queued lines";
                    return Err(io::Error::new(io::ErrorKind::TimedOut, why));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        };
        written?;
        if dropped > 0 {
            let lines = counted(dropped, "line");
            return Err(io::Error::other(format!("a full queue dropped {lines}")));
        }
        Ok(())
    }
}

impl BoundedTeardown for Appender {
    fn into_plan(self) -> Plan {
        BoundedShutdown::new("Appender")
            .await_termination(move |remaining| self.close(remaining))
            .describe(|| "waiting for the writer to take the queued lines".to_owned())
            .into_plan()
    }
}

impl HasRole for Appender {
    type Role = SharedClient;
}

/// The user's writer, on the appender's thread, which ignores errors.
struct Watched<W> {
    /// `None` after [`END`].
    writer: Option<W>,
    failures: usize,
    last_error: Option<io::Error>,
    report: Sender<io::Result<()>>,
}

impl<W: Write> Watched<W> {
    fn call(&mut self, call: impl FnOnce(&mut W) -> io::Result<()>) {
        if let Some(Err(error)) = self.writer.as_mut().map(call) {
            self.failures += 1;
            self.last_error = Some(error);
        }
    }

    fn end(&mut self) {
        self.call(W::flush);
        self.writer = None;
        let result = self.last_error.take().map_or(Ok(()), |error| {
            let times = counted(self.failures, "time");
            let text = format!("the writer failed {times}, so lines were lost: {error}");
            Err(io::Error::other(text))
        });
        _ = self.report.send(result);
    }
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        match line {
            END => self.end(),
            _ => self.call(|writer| writer.write_all(line)),
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.call(W::flush);
        Ok(())
    }
}
