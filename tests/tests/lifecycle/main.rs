//! `Lifecycle`: in this process, and installed in child processes that get real signals.

#[cfg(target_os = "linux")]
mod budget;
#[cfg(target_os = "linux")]
mod child;
#[cfg(target_os = "linux")]
mod exit;
#[cfg(target_os = "linux")]
mod fork;
#[cfg(target_os = "linux")]
mod hangs;
mod in_process;
#[cfg(target_os = "linux")]
mod installed;
#[cfg(target_os = "linux")]
mod others;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(target_os = "linux")]
mod start;
#[cfg(target_os = "linux")]
mod stops;
#[cfg(target_os = "linux")]
mod supervisors;
#[cfg(target_os = "linux")]
mod systemd;
#[cfg(target_os = "linux")]
mod terminal;
#[cfg(target_os = "linux")]
mod termination_log;
