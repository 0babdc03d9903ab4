use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, Object, Pool, RecycleResult};
use futures_lite::future::{block_on, poll_once};
use postgres::NoTls;
use sqlx::PgPool;
use teardown_core::{BoundedTeardown, Options};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{assert_clean, in_a_hurry, patiently, stragglers};
use crate::recipes::blocking_postgres::Importer;
use crate::servers::Server;

#[test]
fn sqlx_waits_for_a_query_that_is_dropped_during_the_teardown() {
    let (mut server, runtime) = (Server::postgres(), Runtime::new().unwrap());
    let _context = runtime.enter();
    let pool = runtime.block_on(PgPool::connect(&server.address)).unwrap();
    let mut connection = runtime.block_on(pool.acquire()).unwrap();
    runtime.spawn(async move {
        let slow = sqlx::query("INSERT INTO writes SELECT 'late' FROM pg_sleep(3)");
        _ = timeout(Duration::from_secs(1), slow.execute(&mut *connection)).await;
    });

    assert_clean(&patiently(pool.clone()));

    assert!(server.contents().contains("late"));
    assert!(pool.is_closed());
}

#[test]
fn sqlx_tells_a_holder_that_waits_for_the_close_and_waits_for_it_in_turn() {
    let (mut server, runtime) = (Server::postgres(), Runtime::new().unwrap());
    let _context = runtime.enter();
    let pool = runtime.block_on(PgPool::connect(&server.address)).unwrap();
    let (mut transaction, closing) = (runtime.block_on(pool.begin()).unwrap(), pool.close_event());
    runtime.spawn(async move {
        closing.await;
        let insert = sqlx::query("INSERT INTO writes VALUES ('last')");
        insert.execute(&mut *transaction).await?;
        transaction.commit().await
    });

    let options = Options::new().timeout(Duration::from_secs(6));
    assert_clean(&pool.start_teardown_with(options).close());

    assert!(server.contents().contains("last"));
}

#[test]
fn sqlx_0_8_is_closed_for_every_holder() {
    use sqlx_0_8::{any::Any, pool::Pool};

    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        pool: Pool<Any>,
    }
    let runtime = Runtime::new().unwrap();
    let _context = runtime.enter();
    let pool = Pool::connect_lazy("unused:").unwrap();
    let state = Arc::new(State { pool });

    assert_clean(&patiently(state.clone()));

    let refused = runtime.block_on(state.pool.acquire());
    assert!(matches!(refused, Err(sqlx_0_8::Error::PoolClosed)));
}

#[test]
fn looks_clean_sqlx_with_a_transaction_that_was_dropped() {
    let (mut server, runtime) = (Server::postgres(), Runtime::new().unwrap());
    assert_clean(&runtime.block_on(async {
        let pool = PgPool::connect(&server.address).await.unwrap();
        let mut transaction = pool.begin().await.unwrap();
        let insert = sqlx::query("INSERT INTO writes VALUES ('lost')");
        insert.execute(&mut *transaction).await.unwrap();
        drop(transaction);
        pool.start_teardown().await
    }));
    assert!(!server.contents().contains("lost"));
}

#[test]
fn looks_clean_an_idle_blocking_postgres_client_whose_server_is_frozen() {
    let server = Server::postgres();
    let db = postgres::Client::connect(&server.address, NoTls).unwrap();
    server.process.freeze();
    assert_clean(&Importer { db }.start_teardown().close());
}

/// Creates an object for each permit. The count of `alive` shows how many exist.
struct Rationed {
    permits: Semaphore,
    alive: Arc<()>,
}

impl Manager for Rationed {
    type Type = Arc<()>;
    type Error = Infallible;

    async fn create(&self) -> Result<Arc<()>, Infallible> {
        self.permits.acquire().await.unwrap().forget();
        Ok(self.alive.clone())
    }

    async fn recycle(&self, _: &mut Arc<()>, _: &Metrics) -> RecycleResult<Infallible> {
        Ok(())
    }
}

fn rationed(permits: usize) -> Pool<Rationed> {
    let (permits, alive) = (Semaphore::new(permits), Arc::new(()));
    Pool::builder(Rationed { permits, alive }).build().unwrap()
}

#[test]
fn deadpool_waits_for_an_object_that_is_being_created() {
    let pool = rationed(0);
    let mut getting = Box::pin(pool.get());
    assert!(block_on(poll_once(&mut getting)).is_none());
    assert_eq!(stragglers(&in_a_hurry(pool.clone())), ["Pool Abandoned"]);
    assert!(pool.is_closed());
}

#[tokio::test(start_paused = true)]
async fn deadpool_sees_an_object_come_back_on_a_paused_clock() {
    let pool = rationed(1);
    let object = pool.get().await.unwrap();
    tokio::spawn(async move {
        tokio::time::sleep(Duration::from_secs(2)).await;
        drop(object);
    });

    let report = pool.start_teardown_with(Options::new().tokio_clock()).await;

    assert_clean(&report);
    assert_eq!(report.elapsed().as_secs(), 2);
}

#[test]
fn deadpool_in_an_arc_is_closed_and_emptied_for_every_holder() {
    #[derive(BoundedTeardown)]
    #[teardown(in_arc)]
    struct State {
        #[teardown]
        pool: Pool<Rationed>,
    }
    let state = Arc::new(State { pool: rationed(1) });
    drop(block_on(state.pool.get()).unwrap());

    assert_clean(&state.clone().start_teardown().close());

    assert!(block_on(state.pool.get()).is_err());
    assert_eq!(Arc::strong_count(&state.pool.manager().alive), 1);
}

#[test]
fn looks_clean_deadpool_with_an_object_that_was_taken_out() {
    let pool = rationed(1);
    let _in_use = Object::take(block_on(pool.get()).unwrap());
    assert_clean(&pool.start_teardown().close());
}

#[test]
fn deadpool_waits_for_the_drop_of_an_object_that_comes_back() {
    static FLUSHED: AtomicBool = AtomicBool::new(false);
    struct Buffered;
    impl Drop for Buffered {
        fn drop(&mut self) {
            thread::sleep(Duration::from_millis(500));
            FLUSHED.store(true, SeqCst);
        }
    }
    struct Buffering;
    impl Manager for Buffering {
        type Type = Buffered;
        type Error = Infallible;

        async fn create(&self) -> Result<Buffered, Infallible> {
            Ok(Buffered)
        }

        async fn recycle(&self, _: &mut Buffered, _: &Metrics) -> RecycleResult<Infallible> {
            Ok(())
        }
    }
    let pool: Pool<Buffering> = Pool::builder(Buffering).build().unwrap();
    let object = block_on(pool.get()).unwrap();
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(300));
        drop(object);
    });

    assert_clean(&patiently(pool.clone()));

    assert!(FLUSHED.load(SeqCst));
}
