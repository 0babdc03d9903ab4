//! What the tests of `Server` and the drill share. Linux only.

#[cfg(feature = "peers")]
pub mod balancer;
#[cfg(feature = "peers")]
pub mod load;
pub mod program;
pub mod recipes;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}

use std::thread;
use std::time::{Duration, Instant};

/// How long to wait for what must happen.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// Waits for something that gives no notice, and panics if it does not come.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !has_happened() {
        assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(1));
    }
}
