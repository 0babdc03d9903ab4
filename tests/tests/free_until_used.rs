//! In a binary of its own, because counting allocations replaces the global allocator.

use allocation_counter::measure;
use teardown_core::{BoundedTeardown, Guard};

struct Bare {
    _id: u64,
    _workers: [u16; 3],
    _open: bool,
}

#[derive(BoundedTeardown)]
#[teardown(timeout = "10s")]
struct Derived {
    #[teardown(await_termination = id > &0, release = ())]
    id: u64,
    #[teardown(after = id, each = worker, await_termination = async { worker > 0 }.await)]
    workers: [u16; 3],
    open: bool,
}

#[test]
fn deriving_adds_no_field_and_no_allocation() {
    assert_eq!(size_of::<Derived>(), size_of::<Bare>());
    assert!(!std::mem::needs_drop::<Derived>());

    let new = || Derived {
        id: 1,
        workers: [1; 3],
        open: true,
    };
    let unused = measure(|| assert!(Guard::into_inner(Guard::new(new())).open));
    assert_eq!(unused.count_total, 0);

    let used = measure(|| assert!(new().start_teardown().close().is_clean()));
    assert!(used.count_total > 0);
}
