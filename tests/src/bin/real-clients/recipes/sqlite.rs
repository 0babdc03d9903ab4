use rusqlite::Connection;
use teardown_core::{BoundedShutdown, BoundedTeardown};

#[derive(BoundedTeardown)]
pub struct Store {
    #[teardown(via = closing(db, "PRAGMA optimize"))]
    pub db: Connection,
}

pub fn closing(db: Connection, last_statement: &'static str) -> BoundedShutdown {
    let statement = db.get_interrupt_handle();
    BoundedShutdown::new("SQLite")
        .shutdown(move || {
            anyhow::ensure!(db.is_autocommit(), "an open transaction was rolled back");
            db.execute_batch(last_statement)?;
            db.close().map_err(|(_db, error)| error.into())
        })
        .release(move || statement.interrupt())
}
