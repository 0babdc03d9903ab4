//! Counts the failed tasks, jobs and periodic runs of the whole process.
//!
//! Those from before a shutdown fail no entry, and without a tracing subscriber nothing else shows
//! them. So an installed `Lifecycle` prints their number at the exit.

// It is written with the feature `tokio`, and read with `lifecycle`.
#![cfg_attr(not(all(feature = "tokio", feature = "lifecycle")), allow(dead_code))]

use crate::foundation::escape::Escaped;
use crate::foundation::sync::Mutex;

/// The count, and the text of the latest.
static TOTAL: Mutex<Option<(usize, String)>> = Mutex::new(None);

pub(super) fn add(count: usize, text: &str) {
    let mut total = TOTAL.lock();
    let earlier = total.as_ref().map_or(0, |(count, _)| *count);
    *total = Some((earlier.saturating_add(count), text.to_owned()));
}

/// Says how many have failed so far, if any have.
pub(crate) fn describe() -> Option<String> {
    let (count, latest) = TOTAL.lock().clone()?;
    Some(match count {
        1 => format!("1 job or task failed: {}", Escaped(latest)),
        _ => format!(
            "{count} jobs or tasks failed, the latest {}",
            Escaped(latest)
        ),
    })
}
