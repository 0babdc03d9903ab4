use std::thread::{self, JoinHandle};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
pub struct Compute {
    #[teardown(shutdown = drop(pool))]
    pub pool: ThreadPool,
    #[teardown(after = pool)]
    threads: Vec<JoinHandle<()>>,
}

pub fn start(builder: ThreadPoolBuilder) -> Result<Compute, ThreadPoolBuildError> {
    let mut threads = Vec::new();
    let builder = builder.spawn_handler(|worker| {
        threads.push(thread::Builder::new().spawn(|| worker.run())?);
        Ok(())
    });
    let pool = builder.build()?;
    Ok(Compute { pool, threads })
}
