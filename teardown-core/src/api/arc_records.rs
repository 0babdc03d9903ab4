//! The records of `in_arc` values. Deriving adds no field to a value, so they are kept by its address.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::engine::record::Record;
use crate::foundation::number_map::NumberMap;
use crate::foundation::sync::{Mutex, now};
use crate::pool::{Alarm, pool};
use crate::schedule::policy::{FIRST_SWEEP, SWEEP_INTERVAL};

/// While the records of live values have no more entries than this, and no client's error, they are not
/// worth keeping a thread for. The next teardown of an `in_arc` value sweeps them.
const FEW_ENTRIES: usize = 128;

/// Invariant: a record's `Weak` keeps its address from being used for another value.
#[derive(Default)]
struct Records {
    by_address: NumberMap<usize, (Weak<dyn Send + Sync>, Arc<Record>)>,
    /// The process in which a sweep is due. The child of a fork has none of its parent's alarms.
    sweep_due_in: Option<u32>,
}

#[cfg(not(all(test, teardown_model)))]
static RECORDS: std::sync::LazyLock<Mutex<Records>> = std::sync::LazyLock::new(Mutex::default);
#[cfg(all(test, teardown_model))]
shuttle::lazy_static! {
    static ref RECORDS: Mutex<Records> = Mutex::default();
}

pub(super) fn record_of(value: Weak<dyn Send + Sync>) -> Arc<Record> {
    let mut records = RECORDS.lock();
    let known = records.by_address.entry(value.as_ptr().addr());
    Arc::clone(&known.or_insert_with(|| (value, Record::new())).1)
}

/// Call it when a teardown lets go of a clone, which may have been the last.
pub(super) fn sweep_soon() {
    sweep_after(FIRST_SWEEP);
}

fn sweep_after(pause: Duration) {
    let process = Some(std::process::id());
    if std::mem::replace(&mut RECORDS.lock().sweep_due_in, process) != process {
        pool().set_alarm(now() + pause, Arc::new(Sweep));
        pool().dispatch();
    }
}

struct Sweep;

impl Alarm for Sweep {
    fn ring(self: Arc<Self>) {
        pool().run(sweep);
    }
}

fn sweep() {
    let (mut dead, mut entries, mut has_client_errors) = (Vec::new(), 0, false);
    let mut records = RECORDS.lock();
    records.sweep_due_in = None;
    records.by_address.retain(|_, (value, record)| {
        let is_live = value.strong_count() > 0;
        if !is_live {
            dead.push(Arc::clone(record));
        } else if let Some(outcome) = record.outcome() {
            entries += 1 + outcome.parts.len();
            has_client_errors |= outcome.has_client_errors;
        }
        is_live
    });
    records.by_address.shrink_to_fit();
    drop(records);
    if entries > FEW_ENTRIES || has_client_errors {
        sweep_after(SWEEP_INTERVAL);
    }
    drop(dead);
}
