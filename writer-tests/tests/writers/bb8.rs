use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bb8::{ManageConnection, Pool};
use teardown_core::BoundedTeardown;
use tokio::time::{sleep, timeout};

use crate::support::*;

/// A connection counts the writes that all have made.
struct Manager(Arc<AtomicUsize>);

impl ManageConnection for Manager {
    type Connection = Arc<AtomicUsize>;
    type Error = Infallible;

    async fn connect(&self) -> Result<Self::Connection, Infallible> {
        Ok(self.0.clone())
    }

    async fn is_valid(&self, _: &mut Self::Connection) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut Self::Connection) -> bool {
        false
    }
}

fn pool_of_one() -> (Pool<Manager>, Arc<AtomicUsize>) {
    let writes = Arc::<AtomicUsize>::default();
    let builder = Pool::builder().max_size(1).connection_timeout(PATIENCE);
    (builder.build_unchecked(Manager(writes.clone())), writes)
}

#[tokio::test]
async fn a_drop_does_not_wait_for_a_connection_in_use() {
    let (pool, _) = pool_of_one();
    let _in_use = pool.get_owned().await.unwrap();
    assert_clean(&start(only(|| drop(pool))).await);
}

#[tokio::test]
async fn it_waits_for_the_connection_in_use_and_for_those_queued_for_it() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        pool: Pool<Manager>,
    }
    let (pool, writes) = pool_of_one();
    let in_use = pool.get_owned().await.unwrap();
    for _ in 0..20 {
        let pool = pool.clone();
        tokio::spawn(async move {
            let connection = pool.get().await.unwrap();
            sleep(Duration::from_millis(10)).await;
            connection.fetch_add(1, SeqCst);
        });
    }
    let teardown = start(Arc::new(State { pool }));
    sleep(A_WHILE).await;
    drop(in_use);

    assert_clean(&teardown.await);
    assert_eq!(writes.load(SeqCst), 20);
}

#[tokio::test]
async fn a_cancelled_get_is_not_waited_for() {
    let (pool, _) = pool_of_one();
    let in_use = pool.get().await.unwrap();
    assert!(timeout(Duration::ZERO, pool.get()).await.is_err());
    drop(in_use);

    assert_clean(&start(pool).await);
}

#[tokio::test]
async fn a_connection_that_never_comes_back_uses_the_budget() {
    let (pool, _) = pool_of_one();
    let _in_use = pool.get_owned().await.unwrap();
    assert_stuck_at(&start_within(SHORT, pool).await, "1 in use");
}
