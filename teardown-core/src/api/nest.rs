//! Plans a value that sits inside another, so that it cannot take its owner down with it.

use std::cell::Cell;
use std::fmt::Display;

use super::bounded_teardown::BoundedTeardown;
use crate::engine::plan::Plan;
use crate::foundation::sync::thread_local;
use crate::foundation::unwind::catch;
use crate::step::kind::{StepKind, StepSet};
use crate::step::outcome::Outcome;

const MAX_DEPTH: u32 = 256;

/// Counted apart, so that a struct which holds itself through a collection gets the full depth.
#[derive(Clone, Copy)]
enum Holder {
    Struct,
    Collection,
}

thread_local! {
    static DEPTHS: [Cell<u32>; 2] = const { [Cell::new(0), Cell::new(0)] };
}

/// The plan of a field.
pub fn nest<T: BoundedTeardown>(value: T) -> Plan {
    plan_within(Holder::Struct, MAX_DEPTH, value)
}

pub(crate) fn nest_item<T: BoundedTeardown>(value: T) -> Plan {
    plan_within(Holder::Collection, 2 * MAX_DEPTH, value)
}

fn plan_within<T: BoundedTeardown>(holder: Holder, limit: u32, value: T) -> Plan {
    let set_depth = |depth| DEPTHS.with(|depths| depths[holder as usize].set(depth));
    let depth = DEPTHS.with(|depths| depths[holder as usize].get());
    if depth >= limit {
        // Its `Drop` would recurse just as deep.
        std::mem::forget(value);
        return unplanned(Outcome::text(format!(
            "nested more than {MAX_DEPTH} levels deep, so it was leaked with no step run; \
             keep the values side by side in a `Vec` instead"
        )));
    }
    set_depth(depth + 1);
    let plan = catch(|| value.into_plan());
    set_depth(depth);
    plan.unwrap_or_else(|panic| {
        unplanned(Outcome::panic(Box::new(format!(
            "`into_plan` panicked, so no step was run: {}",
            panic.into_message()
        ))))
    })
}

fn unplanned(why: Outcome) -> Plan {
    // As a skipped wait, because the value may well be alive.
    let steps = StepSet::of(&[StepKind::Shutdown, StepKind::AwaitTermination]);
    Plan::failed("unplanned", steps, why)
}

/// A key's text, or its position if showing it panics. A name is not worth a client.
pub(crate) fn label(key: &impl Display, position: usize) -> String {
    catch(|| key.to_string()).unwrap_or_else(|_| format!("#{position}"))
}

/// `Client` for `my_crate::net::Client<Tcp>`.
pub(crate) fn short_type_name<T>() -> &'static str {
    let full = std::any::type_name::<T>();
    let path = full.split('<').next().unwrap_or(full);
    if path.starts_with(char::is_alphabetic) {
        path.rsplit("::").next().unwrap_or(path)
    } else {
        full
    }
}
