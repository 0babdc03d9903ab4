//! Makes the OS refuse threads, even to root: stacks are made huge, and then the address space
//! too small for one more.

use rustix::process::{Resource, getrlimit, setrlimit};

/// The environment for a child process that calls [`refuse_threads`].
pub const HUGE_STACKS: &[(&str, &str)] =
    &[("RUST_MIN_STACK", "1073741824"), ("MALLOC_ARENA_MAX", "1")];

/// Threads are refused until this is dropped.
#[derive(Debug)]
pub struct Refusal(Option<u64>);

pub fn refuse_threads() -> Refusal {
    let refusal = allow_threads(0);
    let spawned = std::thread::Builder::new().spawn(|| ());
    assert!(spawned.is_err(), "run this with `HUGE_STACKS`");
    refusal
}

/// Refuses all but that many more at once.
pub fn allow_threads(count: u64) -> Refusal {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = statm.split(' ').next().unwrap().parse().unwrap();
    let in_use = pages * rustix::param::page_size() as u64;
    Refusal(limit_address_space(Some(
        in_use + (count << 30) + (512 << 20),
    )))
}

impl Drop for Refusal {
    fn drop(&mut self) {
        limit_address_space(self.0);
    }
}

/// Returns the limit that it replaced.
fn limit_address_space(bytes: Option<u64>) -> Option<u64> {
    let mut limit = getrlimit(Resource::As);
    let before = std::mem::replace(&mut limit.current, bytes);
    setrlimit(Resource::As, limit).unwrap();
    before
}
