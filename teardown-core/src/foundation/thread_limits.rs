//! How many threads the process has room for, and how large their stacks should be.

use std::sync::OnceLock;
use std::{env, fs};

/// The most workers that there ever are.
pub(crate) const MAX_WORKERS: usize = 12_000;

const MIB: usize = 1 << 20;

/// [`MAX_WORKERS`], or fewer where Linux allows fewer memory mappings than it does by default.
///
/// A thread takes four mappings, and std aborts the process if a new thread cannot get the last of
/// them. So workers leave a quarter of `vm.max_map_count` to the rest of the process.
pub(crate) fn workers_with_room() -> usize {
    let mappings = fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    let mappings = mappings.trim().parse().unwrap_or(usize::MAX);
    MAX_WORKERS.min(mappings / 16 * 3)
}

/// As large as that of `main`, where a client's `Drop` would otherwise have run. Only the pages that
/// are used cost memory, but all of it costs address space.
pub(crate) fn worker_stack_size() -> usize {
    static SIZE: OnceLock<usize> = OnceLock::new();
    *SIZE.get_or_init(|| {
        let chosen = env::var("RUST_MIN_STACK").ok();
        match chosen.and_then(|bytes| bytes.parse().ok()) {
            Some(bytes) => bytes,
            None if usize::BITS < 64 || has_address_space_limit() => 2 * MIB,
            None => 8 * MIB,
        }
    })
}

#[cfg(all(unix, not(target_os = "openbsd")))]
fn has_address_space_limit() -> bool {
    use rustix::process::{Resource, getrlimit};

    getrlimit(Resource::As).current.is_some()
}

#[cfg(not(all(unix, not(target_os = "openbsd"))))]
fn has_address_space_limit() -> bool {
    false
}
