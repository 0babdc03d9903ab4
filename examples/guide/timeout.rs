use std::time::{Duration, Instant};

#[tokio::main]
async fn main() {
    // Stands in for a flush that blocks, as Kafka's does while its broker is away.
    let flush = async { std::thread::sleep(Duration::from_secs(3)) };

    let started = Instant::now();
    let result = tokio::time::timeout(Duration::from_secs(1), flush).await;
    println!("{result:?} after {:.0?}", started.elapsed());
}
