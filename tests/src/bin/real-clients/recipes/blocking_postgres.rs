use teardown_core::BoundedTeardown;

#[derive(BoundedTeardown)]
pub struct Importer {
    #[teardown(shutdown = db.close())]
    pub db: postgres::Client,
}
