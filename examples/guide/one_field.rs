use teardown_core::BoundedTeardown;
use tokio::io::{AsyncWriteExt, BufWriter, Stdout, stdout};

#[derive(BoundedTeardown)]
#[teardown(timeout = "5s")]
struct Service {
    #[teardown(shutdown = journal.flush().await)]
    journal: BufWriter<Stdout>,
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let mut journal = BufWriter::new(stdout());
    journal.write_all(b"2 coffees\n").await?;

    let report = Service { journal }.start_teardown().await;
    eprintln!("{report}");
    Ok(())
}
