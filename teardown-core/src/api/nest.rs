//! Plans a value that sits inside another, so that it cannot take its owner down with it.

use std::cell::Cell;
use std::fmt::Display;

use super::bounded_teardown::BoundedTeardown;
use crate::engine::plan::Plan;
use crate::foundation::sync::thread_local;
use crate::foundation::unwind::catch;
use crate::step::outcome::Outcome;

/// Counted apart, so that a struct which holds itself through a collection gets the full depth.
#[derive(Clone, Copy)]
enum Holder {
    Struct,
    Collection,
}

thread_local! {
    static DEPTHS: [Cell<usize>; 2] = const { [Cell::new(0), Cell::new(0)] };
}

/// The plan of a field.
pub fn nest<T: BoundedTeardown>(value: T) -> Plan {
    nest_with(value, T::into_plan)
}

pub(crate) fn nest_with<T>(value: T, into_plan: impl FnOnce(T) -> Plan) -> Plan {
    plan_within(Holder::Struct, Plan::MAX_DEPTH, value, into_plan)
}

pub(crate) fn nest_item<T: BoundedTeardown>(value: T) -> Plan {
    plan_within(Holder::Collection, 2 * Plan::MAX_DEPTH, value, T::into_plan)
}

/// Whether this thread is planning a value for another.
pub(super) fn is_nested() -> bool {
    DEPTHS.with(|depths| depths.iter().any(|depth| depth.get() > 0))
}

fn plan_within<T>(
    holder: Holder,
    limit: usize,
    value: T,
    into_plan: impl FnOnce(T) -> Plan,
) -> Plan {
    let set_depth = |depth| DEPTHS.with(|depths| depths[holder as usize].set(depth));
    let depth = DEPTHS.with(|depths| depths[holder as usize].get());
    if depth >= limit {
        return Plan::too_deep(value);
    }
    set_depth(depth + 1);
    let plan = catch(|| into_plan(value));
    set_depth(depth);
    plan.unwrap_or_else(|panic| {
        Plan::unplanned(Outcome::panic(Box::new(format!(
            "`into_plan` panicked, so no step was run: {}",
            panic.into_message()
        ))))
    })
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
