//! SIGHUP, which is left as the launcher set it until the shutdown is requested.

use std::fs;
use std::sync::{Arc, Once, OnceLock};

use signal_hook::consts::SIGHUP;

/// Whether the launcher, such as `nohup`, left SIGHUP ignored. Only Linux says.
///
/// The first answer is kept, so ask before any handler of ours is in place.
pub(crate) fn is_ignored() -> bool {
    static IS_IGNORED: OnceLock<bool> = OnceLock::new();
    *IS_IGNORED.get_or_init(|| {
        fs::read("/proc/self/status")
            .is_ok_and(|status| is_ignored_in(&String::from_utf8_lossy(&status)))
    })
}

/// From now on, a terminal or an SSH session that closes does not end the process.
pub(crate) fn survive() {
    static ONCE: Once = Once::new();
    if !is_ignored() {
        ONCE.call_once(|| _ = signal_hook::flag::register(SIGHUP, Arc::default()));
    }
}

fn is_ignored_in(status: &str) -> bool {
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}
