//! Signalling child processes, which differs between operating systems.

#[cfg(not(unix))]
mod other;
#[cfg(unix)]
mod process_group;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod zombie_groups;

#[cfg(not(unix))]
pub(crate) use self::other::*;
#[cfg(unix)]
pub(crate) use self::{process_group::ProcessGroup, unix::*};
