//! What the kernel says of this process.

use std::time::Duration;

fn status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    let value = line.and_then(|line| line.split_whitespace().next());
    value.unwrap().parse().unwrap()
}

pub fn threads() -> usize {
    status("Threads:")
}

/// The most memory that has been resident at once.
pub fn peak_bytes() -> usize {
    status("VmHWM:") * 1024
}

pub fn resident_bytes() -> usize {
    status("VmRSS:") * 1024
}

/// How long this thread has been ready to run with no core to run on. Zero if the kernel does not
/// count that.
pub fn time_queued() -> Duration {
    let counts = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    let nanos = counts.split(' ').nth(1);
    Duration::from_nanos(nanos.map_or(0, |nanos| nanos.parse().unwrap()))
}

/// The time that all threads have spent on a core.
pub fn cpu_time() -> Duration {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let user_and_system = stat
        .rsplit_once(") ")
        .unwrap()
        .1
        .split(' ')
        .skip(11)
        .take(2);
    let ticks: u32 = user_and_system
        .map(|ticks| ticks.parse::<u32>().unwrap())
        .sum();
    Duration::from_secs(1) * ticks / rustix::param::clock_ticks_per_second() as u32
}
