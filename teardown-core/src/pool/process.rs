//! The one pool of this process.

use super::threads::Pool;

/// The child of a fork has its parent's pool and none of its threads, and that pool's lock may be
/// held for good. So it starts a new one.
#[cfg(not(all(test, teardown_model)))]
pub(crate) fn pool() -> &'static Pool {
    use std::sync::OnceLock;

    /// A list, oldest process first, because a static can be replaced only under a lock.
    struct Generation {
        process: u32,
        pool: Pool,
        next: OnceLock<Box<Self>>,
    }
    static FIRST: OnceLock<Box<Generation>> = OnceLock::new();

    let process = std::process::id();
    let mut slot = &FIRST;
    loop {
        let generation = slot.get_or_init(|| {
            Box::new(Generation {
                process,
                pool: Pool::new(),
                next: OnceLock::new(),
            })
        });
        if generation.process == process && generation.next.get().is_none() {
            return &generation.pool;
        }
        slot = &generation.next;
    }
}

#[cfg(all(test, teardown_model))]
pub(crate) fn pool() -> &'static Pool {
    shuttle::lazy_static! {
        static ref POOL: Pool = Pool::new();
    }
    &POOL
}
