use teardown_core::{BoundedTeardown, Options};

use crate::service::Service;

#[tokio::test(start_paused = true)]
async fn a_full_backlog_is_saved_in_time() -> anyhow::Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let service = Service::start("127.0.0.1:0", file.path()).await?;
    for _ in 0..80 {
        service.orders.send("tea".into()).await?;
    }

    let options = Options::new().tokio_clock();
    service.start_teardown_with(options).await.into_result()?;

    assert_eq!(std::fs::read_to_string(file)?.lines().count(), 80);
    Ok(())
}
