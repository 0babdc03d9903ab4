//! Puts a periodic flush after the servers beside it, where no order is declared.
//!
//! Its last run would otherwise miss the requests that are still under way. The derive cannot refuse
//! that, since `Task::every` gives the same type as any other task.

use super::{Holds, Member};

/// What the plan of these members holds. A server counts before a flush, so that two services side
/// by side do not wait for each other.
pub(super) fn held_by(members: &[Member]) -> Option<Holds> {
    members.iter().filter_map(holds).max()
}

/// Makes each flush wait for each server, except one that waits for it.
pub(super) fn add_waits(fields: &mut [Member]) {
    for server in 0..fields.len() {
        if holds(&fields[server]) != Some(Holds::Server) {
            continue;
        }
        // With the waits that were added for earlier servers, or two could close a cycle.
        let is_earlier = waited_for(fields, server);
        for (field, is_earlier) in fields.iter_mut().zip(is_earlier) {
            if holds(field) == Some(Holds::Flush) && !is_earlier && !field.after.contains(&server) {
                field.after.to_mut().push(server);
            }
        }
    }
}

fn holds(member: &Member) -> Option<Holds> {
    member.plan.settings.as_ref()?.holds
}

/// For each field, whether the one at `position` waits for it, even indirectly.
fn waited_for(fields: &[Member], position: usize) -> Vec<bool> {
    let (mut is_earlier, mut left) = (vec![false; fields.len()], vec![position]);
    while let Some(later) = left.pop() {
        for &earlier in fields[later].after.iter() {
            if !std::mem::replace(&mut is_earlier[earlier], true) {
                left.push(earlier);
            }
        }
    }
    is_earlier
}
