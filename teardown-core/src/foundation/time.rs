//! Time arithmetic that saturates, so that `Duration::MAX` is a budget like any other.

use std::fmt;
use std::time::{Duration, Instant};

use super::sync::now;

/// A length of time, or an instant counted from the start of a teardown.
pub(crate) type Nanos = u64;

/// About 292 years. Two of them still fit in a `Nanos`.
pub(crate) const LONGEST: Nanos = i64::MAX as Nanos;

pub(crate) const MICROSECOND: Nanos = 1_000;
pub(crate) const MILLISECOND: Nanos = 1_000 * MICROSECOND;
pub(crate) const SECOND: Nanos = 1_000 * MILLISECOND;

#[inline]
pub(crate) fn nanos(duration: Duration) -> Nanos {
    let whole = duration.as_secs().saturating_mul(SECOND);
    let total = whole.saturating_add(duration.subsec_nanos().into());
    total.min(LONGEST)
}

#[inline]
pub(crate) fn nanos_since(start: Instant) -> Nanos {
    nanos(now().saturating_duration_since(start))
}

#[inline]
pub(crate) fn earliest(a: Option<Nanos>, b: Option<Nanos>) -> Option<Nanos> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}

/// `start + offset`, or an instant as good as never where the platform cannot count that far.
pub(crate) fn instant_at(start: Instant, mut offset: Nanos) -> Instant {
    loop {
        match start.checked_add(Duration::from_nanos(offset)) {
            Some(instant) => return instant,
            None => offset /= 2,
        }
    }
}

pub(crate) fn deadline_after(timeout: Duration) -> Instant {
    instant_at(crate::foundation::sync::now(), nanos(timeout))
}

/// Shows a length of time to about three digits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rounded(pub(crate) Nanos);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.0 {
            time if time < MILLISECOND => format!("{}µs", time / MICROSECOND),
            time if time < 10 * MILLISECOND => format!("{:.1}ms", time as f64 / 1e6),
            time if time < SECOND => format!("{}ms", time / MILLISECOND),
            time => format!("{:.2}s", time as f64 / 1e9),
        };
        f.pad(&text)
    }
}
