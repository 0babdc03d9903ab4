//! The guarantees under load, under limits, and beside hostile code. Each test has a process of its
//! own, and so a pool and a subscriber of its own.

#![cfg(target_os = "linux")]

#[path = "../core/capture.rs"]
#[expect(dead_code, reason = "shared with the other tests of the runtime")]
mod capture;
mod clients;
mod fairness;
mod leftovers;
mod process;
mod size;
mod subscriber;
#[path = "../core/support.rs"]
mod support;
mod thread_limits;

use std::alloc::System;
use std::time::Instant;

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use teardown_tests::PATIENCE;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn live_bytes() -> usize {
    let heap = HEAP.stats();
    heap.bytes_allocated - heap.bytes_deallocated
}

/// Fails unless the condition comes true within a quarter of [`PATIENCE`].
#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE / 4, "it never came true");
        std::thread::sleep(support::SHORT / 100);
    }
}
