use std::time::Duration;

use teardown_core::{BoundedTeardown, Options, Status};
use tokio::{net::TcpListener, time::sleep};

use crate::service::Service;

#[tokio::test(start_paused = true)]
async fn a_stuck_handler_leaves_time_for_the_journal() {
    let service = Service::start(TcpListener::bind("127.0.0.1:0").await.unwrap());
    service.handlers.spawn(sleep(Duration::from_secs(3600)));

    let options = Options::new().tokio_clock();
    let report = service.start_teardown_with(options).await;

    let status = |path| report.entry(path).unwrap().status();
    assert_eq!(status("handlers"), Status::Abandoned);
    assert_eq!(status("state.journal"), Status::Completed);
    assert_eq!(report.elapsed(), Duration::from_millis(4500));
}
