//! The `Lifecycle` and the runtime that the command line asks for.

use std::io;

use teardown_core::Options;
use teardown_core::lifecycle::{Builder, Lifecycle, Signal};
use tokio::runtime::{self, Runtime};

use crate::words::{has, millis, value};

pub fn builder() -> Builder {
    let mut options = Options::new();
    if let Some(timeout) = millis("options-timeout") {
        options = options.timeout(timeout);
    }
    if let Some(grace) = millis("grace") {
        options = options.release_grace(grace);
    }
    let mut builder = Lifecycle::builder().options(options);
    if has("hangup") {
        builder = builder.signal(Signal::Hangup);
    }
    if has("more-signals") {
        let more = [Signal::Quit, Signal::User1, Signal::User2];
        builder = more.into_iter().fold(builder, Builder::signal);
    }
    if has("immediate") {
        builder = builder.immediate(Signal::Quit);
    }
    if has("job") {
        builder = builder.job();
    }
    builder.termination_log(value("log").expect("a log of the test's own"))
}

pub fn runtime() -> io::Result<Option<Runtime>> {
    let mut builder = if has("tokio") {
        runtime::Builder::new_multi_thread()
    } else if has("current-thread") {
        runtime::Builder::new_current_thread()
    } else {
        return Ok(None);
    };
    if let Some(count) = value("workers") {
        builder.worker_threads(count.parse().unwrap());
    }
    if has("small-pool") {
        builder.max_blocking_threads(1).thread_name("own-name");
    }
    builder.enable_all().build().map(Some)
}
