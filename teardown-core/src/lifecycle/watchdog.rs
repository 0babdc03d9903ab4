//! The thread that ends the process. It runs no client code and does no I/O, so nothing can hold
//! it up.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use super::exit;
use super::installed::Installed;
use super::shutdown::Request;
use crate::foundation::time::{MILLISECOND, Nanos};

/// How often it wakes after the request. Before it, it never does.
const TICK: Nanos = 100 * MILLISECOND;
/// Oversleeping by this much means that the process was frozen or throttled.
const FROZEN: Nanos = 200 * MILLISECOND;

pub(super) fn spawn(installed: &Arc<Installed>) -> io::Result<()> {
    let watched = Arc::clone(installed);
    let watchdog = thread::Builder::new()
        .name("teardown-watchdog".into())
        .spawn(move || watch(&watched))?;
    _ = installed.shutdown.watchdog.set(watchdog.thread().clone());
    Ok(())
}

fn watch(installed: &Arc<Installed>) {
    let request = loop {
        match installed.shutdown.request() {
            Some(request) => break request,
            None => thread::park(),
        }
    };
    wait_for_deadline(installed, request);
    installed.write_last_message(request);
    exit::at_once(1, installed.shutdown.fatal_signal());
}

fn wait_for_deadline(installed: &Arc<Installed>, request: &Request) {
    let shutdown = &installed.shutdown;
    let (mut last_awake, mut next_tick) = (0, TICK);
    loop {
        let now = request.elapsed();
        let asleep = now.saturating_sub(last_awake);
        last_awake = now;
        if asleep >= TICK + FROZEN {
            shutdown.state().deadline.resume(now, asleep - TICK);
        }
        let deadline = shutdown.state().deadline.at();
        if now >= deadline || shutdown.must_end_now() {
            return;
        }
        if now >= next_tick {
            installed.on_tick();
            next_tick = now + TICK;
        }
        thread::park_timeout(Duration::from_nanos(next_tick.min(deadline) - now));
    }
}
