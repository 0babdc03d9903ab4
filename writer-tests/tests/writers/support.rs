use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use teardown_core::{BoundedTeardown, Entry, Options, Report, Status, Teardown};

/// The budget of a teardown that is to succeed, and how long to wait for what must happen.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The budget of a teardown that is to run out of time.
pub const SHORT: Duration = Duration::from_secs(2);

/// Long enough for a teardown that does not wait to have ended.
pub const A_WHILE: Duration = Duration::from_millis(500);

pub fn start(value: impl BoundedTeardown) -> Teardown {
    start_within(PATIENCE, value)
}

pub fn start_within(timeout: Duration, value: impl BoundedTeardown) -> Teardown {
    value.start_teardown_with(Options::new().timeout(timeout))
}

#[track_caller]
pub fn assert_clean(report: &Report) {
    assert!(report.is_clean(), "{report}");
}

#[track_caller]
fn only_straggler(report: &Report) -> &Entry {
    let mut stragglers = report.entries().filter(|it| it.error().is_some());
    match (stragglers.next(), stragglers.next()) {
        (Some(entry), None) => entry,
        _ => panic!("not exactly one entry went wrong:\n{report}"),
    }
}

#[track_caller]
pub fn assert_failed(report: &Report, text: &str) {
    let entry = only_straggler(report);
    assert_eq!(entry.status(), Status::Failed, "{report}");
    let error = entry.error().unwrap().to_string();
    assert!(error.contains(text), "{error}");
}

/// The teardown used most of [`SHORT`], and says what it waited for.
#[track_caller]
pub fn assert_stuck_at(report: &Report, text: &str) {
    let entry = only_straggler(report);
    let status = entry.status();
    let is_out_of_time = matches!(status, Status::Incomplete | Status::Abandoned);
    assert!(is_out_of_time && report.elapsed() > SHORT / 2, "{report}");
    let stuck_at = entry.stuck_at().map(ToString::to_string);
    assert!(stuck_at.is_some_and(|it| it.contains(text)), "{report}");
}

#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// Holds a backend up while it is shut.
#[derive(Clone, Debug, Default)]
pub struct Valve(Arc<(Mutex<bool>, Condvar)>);

impl Valve {
    pub fn shut(&self) {
        *self.0.0.lock().unwrap() = true;
    }

    pub fn open(&self) {
        *self.0.0.lock().unwrap() = false;
        self.0.1.notify_all();
    }

    pub fn open_after(&self, time: Duration) {
        let valve = self.clone();
        thread::spawn(move || {
            thread::sleep(time);
            valve.open();
        });
    }

    pub fn pass(&self) {
        let is_shut = self.0.0.lock().unwrap();
        drop(self.0.1.wait_timeout_while(is_shut, PATIENCE, |it| *it));
    }
}

/// A disk with that much room.
#[derive(Clone)]
pub struct Disk {
    pub contents: Arc<Mutex<Vec<u8>>>,
    pub valve: Valve,
    room: usize,
}

impl Disk {
    pub fn with_room(room: usize) -> Self {
        let (contents, valve) = Default::default();
        Self {
            contents,
            valve,
            room,
        }
    }

    pub fn len(&self) -> usize {
        self.contents.lock().unwrap().len()
    }
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.valve.pass();
        if self.len() + bytes.len() > self.room {
            return Err(io::Error::other("the disk is full"));
        }
        self.contents.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl teardown_core::FinishWrite for Disk {
    fn finish_write(self) -> io::Result<()> {
        Ok(())
    }
}

/// What a program without these impls does: it runs that, and the entry is clean.
pub fn only(step: impl FnOnce() + Send + 'static) -> teardown_core::BoundedShutdown {
    teardown_core::BoundedShutdown::new("only").shutdown(step)
}
