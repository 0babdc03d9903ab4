//! From SIGTERM to the exit of an idle service, beside one on plain tokio in the same run.
//!
//! `cargo bench -p teardown-tests --bench stop`

#[cfg(unix)]
fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    match arguments.get(1).map(String::as_str) {
        Some("child") => stop::serve(&arguments[2]),
        // `cargo test --all-targets` runs this too, unoptimised and without the flag.
        _ if arguments.iter().any(|argument| argument == "--bench") => stop::compare(),
        _ => {}
    }
}

#[cfg(not(unix))]
fn main() {}

#[cfg(unix)]
mod stop {
    use std::io::{self, BufRead, BufReader};
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};
    use std::{env, future, thread};

    use rustix::process::{Pid, Signal, kill_process};
    use teardown_core::lifecycle::Lifecycle;
    use teardown_core::worker::Task;
    use tokio::runtime::Runtime;
    use tokio::signal::unix::{SignalKind, signal};
    use tokio_util::sync::CancellationToken;
    use tokio_util::task::TaskTracker;

    const TASKS: usize = 8;
    const RUNS: usize = 101;
    const BASELINE: &str = "TaskTracker, and the runtime's drop";
    const MAIN: &str = "Lifecycle::main";
    const WITH_LIBRARY_TASK: &str = "Lifecycle::main, with a task that no field owns";
    const RUN_AND_EXIT: &str = "run_async and exit";

    pub fn compare() {
        let services = [BASELINE, MAIN, WITH_LIBRARY_TASK, RUN_AND_EXIT];
        let mut times = services.map(|_| Vec::new());
        for _ in 0..RUNS {
            (times.iter_mut().zip(services)).for_each(|(times, it)| times.push(time_to_exit(it)));
        }
        times.iter_mut().for_each(|times| times.sort());
        let title = format!("SIGTERM to exit, {TASKS} idle tasks, {RUNS} runs");
        println!(
            "{title:<50} {:>9} {:>9} {:>6}",
            "median", "slowest", "ratio"
        );
        for (service, own) in services.into_iter().zip(&times) {
            let (median, slowest) = (own[RUNS / 2], own[RUNS - 1]);
            let ratio = median.div_duration_f64(times[0][RUNS / 2]);
            println!("{service:<50} {median:>9.1?} {slowest:>9.1?} {ratio:>6.1}");
        }
    }

    fn time_to_exit(service: &str) -> Duration {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["child", service])
            .env_clear()
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "ready");
        // So that its threads have gone to sleep.
        thread::sleep(Duration::from_millis(30));

        let began = Instant::now();
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert!(child.wait().unwrap().success());
        began.elapsed()
    }

    pub fn serve(service: &str) {
        match service {
            BASELINE => Runtime::new().unwrap().block_on(on_plain_tokio()),
            RUN_AND_EXIT => Runtime::new().unwrap().block_on(async {
                let lifecycle = Lifecycle::install().unwrap();
                lifecycle.run_async(start()).await.exit()
            }),
            _ => Lifecycle::main(async |_| {
                if service == WITH_LIBRARY_TASK {
                    tokio::spawn(future::pending::<()>());
                }
                io::Result::Ok(start())
            }),
        }
    }

    fn start() -> [Task; TASKS] {
        let spawn = |()| Task::spawn("idle", |stop| async move { stop.stopped().await });
        let tasks = [(); TASKS].map(spawn);
        println!("ready");
        tasks
    }

    async fn on_plain_tokio() {
        let mut terminate = signal(SignalKind::terminate()).unwrap();
        let (token, tracker) = (CancellationToken::new(), TaskTracker::new());
        for _ in 0..TASKS {
            tracker.spawn(token.clone().cancelled_owned());
        }
        println!("ready");
        terminate.recv().await;
        token.cancel();
        tracker.close();
        tracker.wait().await;
    }
}
