use crate::report::StuckAt;

/// Says how many things a wait still has to see the end of. `None` if there are none.
pub(crate) fn waiting_for(count: usize, one: &str, many: &str) -> Option<StuckAt> {
    let things = if count == 1 { one } else { many };
    (count > 0).then(|| StuckAt::described(format!("waiting for {count} {things}")))
}
