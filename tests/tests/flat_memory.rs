//! Background work keeps nothing for what has ended. Allocations are counted on one thread.

use teardown_core::worker::{Queue, Task, Tasks};
use tokio::task::yield_now;

#[test]
fn finished_and_failed_tasks_and_jobs_cost_no_memory() {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    let runtime = runtime.unwrap();
    let _entered = runtime.enter();
    let end = |number: u32| match number % 2 {
        0 => Ok(()),
        _ => Err("refused"),
    };
    let tasks = Tasks::new();
    let queue = Queue::builder("jobs").spawn(async move |job| end(job));
    let round = async || {
        for number in 0..4000 {
            let name = format!("task {number}");
            tasks.spawn(name, async move |_| end(number)).unwrap();
            queue.send(number).await.unwrap();
            // These are unowned while they run.
            drop(Task::spawn("dropped", async |_| ()));
            Tasks::new().spawn("task", async |_| ()).unwrap();
            drop(Queue::builder("dropped").spawn(async |()| ()));
        }
        while runtime.metrics().num_alive_tasks() > 1 {
            yield_now().await;
        }
    };
    // The first round grows what is reused.
    runtime.block_on(round());
    let rounds = || (0..20).for_each(|_| runtime.block_on(round()));
    let growth = allocation_counter::measure(rounds).bytes_current;
    // Less than a byte for each task.
    assert!(growth < 20 * 4000, "{growth} bytes");
}
