//! What is built around the core: the impls for other crates' types, and the public modules.

mod channels;
#[cfg(unix)]
mod child;
mod every;
mod fields;
#[cfg(target_os = "linux")]
mod filter;
mod gate;
mod impls;
mod logs;
#[cfg(target_os = "linux")]
mod process_group;
mod queue;
mod reaper;
#[cfg(target_os = "linux")]
mod refusal;
#[cfg(target_os = "linux")]
mod rerun;
mod runtime;
#[cfg(unix)]
mod signal;
#[cfg(target_os = "linux")]
mod stuck_at;
#[cfg(target_os = "linux")]
mod subprocess;
mod task_set;
mod tasks;
mod testing;
mod timer;
mod unowned;
mod waiting;
mod worker;

use teardown_core::gate::{Gate, Pass};
use teardown_core::process::Subprocess;
use teardown_core::reaper::{Reaper, Slot};
use teardown_core::timer::{ManualClock, Timer, TimerService};
use teardown_core::worker::{Queue, StopToken, Task, Tasks, Worker};

const fn is_sent<T: Send + Sync + 'static>() {}
const fn is_shared<T: Clone + Send + Sync + 'static>() {}

const _: () = {
    is_shared::<(Reaper, TimerService, Gate, ManualClock, StopToken, Timer)>();
    is_shared::<(Tasks, Queue<std::cell::Cell<u8>>)>();
    is_sent::<(Pass, Slot, Subprocess, Task, Worker)>();
};
