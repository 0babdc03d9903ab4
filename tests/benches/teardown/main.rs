//! Shutdown time and lateness beside the peers, in one run. It prints Markdown tables, and draws
//! the plot to the `.svg` path given, if any. With `shapes` or `lateness` it prints only that table.
//!
//! `cargo bench -p teardown-tests --features peers --bench teardown`

mod plot;
mod sample;
mod shapes;
mod subject;

use std::time::Duration;

use sample::{CHILD_FLAG, Samples, Sampling};
use subject::*;

const IDLE: [&Subject; 7] = [
    &OURS,
    &OURS_ASYNC,
    &OURS_NESTED,
    &TRACKER,
    &GRACEFUL,
    &GRACEFUL_SHUTDOWN,
    &THREADS,
];
const RATIOS: &str =
    "| work | ours | against | ratio | bar | warm ratio |\n|---|---|---|---|---|---|";
const COUNTS: [usize; 5] = [1, 8, 100, 1_000, 10_000];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [flag, name, clients, repeats] if flag == CHILD_FLAG => {
            sample::be_child(name, clients.parse().unwrap(), repeats.parse().unwrap());
        }
        // `cargo test --all-targets` runs this too, unoptimised and without the flag.
        _ if arguments.iter().any(|argument| argument == "--bench") => {
            let has = |word| arguments.iter().any(|argument| argument == word);
            if !has("shapes") && !has("lateness") {
                compare(arguments.iter().find(|argument| argument.ends_with(".svg")));
            }
            if !has("lateness") {
                compare_shapes();
            }
            if !has("shapes") {
                compare_lateness();
            }
        }
        _ => {}
    }
}

fn sampling(clients: usize, processes: usize, repeats: usize) -> Sampling {
    Sampling {
        clients,
        processes,
        repeats,
    }
}

fn compare(plot_path: Option<&String>) {
    let idle =
        COUNTS.map(|count| sampling(count, if count > 1_000 { 21 } else { 61 }, 3).take(IDLE));
    print_times(&idle);
    if let Some(path) = plot_path {
        let times = |at: usize| {
            COUNTS
                .into_iter()
                .zip(idle.iter().map(move |row| row[at].first_use()))
        };
        let all: Vec<_> = (IDLE.iter().zip(0..))
            .map(|(it, at)| (it.name, times(at).collect()))
            .collect();
        plot::draw(path, &all).unwrap();
    }

    println!("\n{RATIOS}");
    let [_, eight, _, thousand, ten_thousand] = &idle;
    print_bar("8 idle", &eight[0], (THREADS.name, &eight[6]), Some(0.6));
    print_bar(
        "1,000 idle",
        &thousand[0],
        fastest_peer(thousand),
        Some(2.0),
    );
    print_bar(
        "10,000 idle",
        &ten_thousand[0],
        fastest_peer(ten_thousand),
        Some(1.0),
    );
    print_bar(
        "10,000 idle",
        &ten_thousand[0],
        (THREADS.name, &ten_thousand[6]),
        Some(0.1),
    );

    let [ours, threads] = sampling(10_000, 11, 1).take([&OURS_BLOCKING, &THREADS_BLOCKING]);
    print_bar(
        "10,000 that block 20 ms",
        &ours,
        (THREADS.name, &threads),
        Some(0.5),
    );

    let [many] = sampling(100_000, 21, 3).take([&OURS]);
    print_bar(
        "100,000 idle",
        &many,
        ("our 10,000", &ten_thousand[0]),
        Some(15.0),
    );

    let one = sampling(1, 301, 1).take([&OURS_LATE, &TOKIO_LATE, &CONDVAR_LATE]);
    print_bar(
        "lateness, 1 stuck",
        &one[0],
        ("tokio's timer", &one[1]),
        Some(0.4),
    );
    print_bar(
        "lateness, 1 stuck",
        &one[0],
        ("a bare `Condvar` wait", &one[2]),
        None,
    );
    let crowd = sampling(1_000, 31, 1).take([&OURS_LATE, &TOKIO_LATE]);
    print_bar(
        "lateness, 1,000 stuck",
        &crowd[0],
        ("tokio's timer", &crowd[1]),
        Some(1.0),
    );

    let [ours, tokio, condvar] = one
        .each_ref()
        .map(|samples| micros(samples.first_use_p99()));
    println!(
        "\np99 of lateness, 1 stuck: ours {ours} µs, tokio {tokio} µs, `Condvar` {condvar} µs"
    );
    println!(
        "peak memory at 100,000: {} bytes an entry (bar: 600)",
        many.bytes() / 100_000
    );
}

/// Each shape at 10,000 and at ten times that, beside the faster of two peers with as many tasks.
fn compare_shapes() {
    let bars = [
        Some(1.0),
        Some(0.8),
        Some(2.0),
        Some(2.0),
        Some(1.5),
        None,
        Some(2.0),
    ];
    let subjects = [
        &OURS,
        &OURS_ASYNC,
        &TASKS_IN_EACH,
        &TASK_HANDLES,
        &ONE_FIELD,
        &TWO_FIELDS,
        &SUBSCRIBER,
        &TRACKER,
        &GRACEFUL,
    ];
    let [usual, large] =
        [sampling(10_000, 31, 0), sampling(100_000, 7, 0)].map(|it| it.take(subjects));
    let peer = |row: &[Samples; 9]| row[7].first_use().min(row[8].first_use());
    println!(
        "\n| shape | 10,000 | ratio | bar | 100,000 | ratio | bytes an entry |\n|---|---|---|---|---|---|---|"
    );
    for (at, subject) in subjects.iter().enumerate() {
        let [time, large_time] = [&usual, &large].map(|row| micros(row[at].first_use()));
        let [ratio, large_ratio] =
            [&usual, &large].map(|row| row[at].first_use().div_duration_f64(peer(row)));
        let (bar, bytes) = (
            verdict(ratio, bars.get(at).copied().flatten()),
            large[at].bytes() / 100_000,
        );
        println!(
            "| {} | {time} µs | {ratio:.2} | {bar} | {large_time} µs | {large_ratio:.2} | {bytes} |",
            subject.name
        );
    }

    println!("\n{RATIOS}");
    for (clients, bar) in [(8, Some(1.5)), (80, None)] {
        let [ours, tracker, graceful] =
            sampling(clients, 101, 0).take([&LIFECYCLE, &TRACKER, &GRACEFUL]);
        let peers = [(TRACKER.name, &tracker), (GRACEFUL.name, &graceful)];
        let faster = peers.into_iter().min_by_key(|peer| peer.1.first_use());
        print_bar(
            &format!("{clients} idle, under a `Lifecycle`"),
            &ours,
            faster.unwrap(),
            bar,
        );
    }
}

fn compare_lateness() {
    println!("\n{RATIOS}");
    for (count, processes, bar) in [(100_000, 7, Some(10.0)), (1_000_000, 3, None)] {
        let [steps, fields, timer] =
            sampling(count, processes, 0).take([&PENDING_STEPS, &PENDING_FIELDS, &TOKIO_LATE]);
        let timer = ("tokio's timer", &timer);
        print_bar(
            &format!("lateness, {count} pending items"),
            &steps,
            timer,
            bar,
        );
        print_bar(
            &format!("lateness, {count} pending fields"),
            &fields,
            timer,
            None,
        );
        println!(
            "| bytes an item, and a field | {} | {} |",
            steps.bytes() / count as u64,
            fields.bytes() / count as u64
        );
    }
}

fn verdict(ratio: f64, bar: Option<f64>) -> String {
    let verdict = |bar| format!("{bar}, {}", if ratio <= bar { "met" } else { "**missed**" });
    bar.map(verdict).unwrap_or_default()
}

fn print_times(idle: &[[Samples; 7]; 5]) {
    println!("| µs, first use (warm) | 1 | 8 | 100 | 1,000 | 10,000 |\n|---|---|---|---|---|---|");
    for (at, subject) in IDLE.iter().enumerate() {
        let cell = |samples: &Samples| {
            format!(
                "{} ({})",
                micros(samples.first_use()),
                micros(samples.warm())
            )
        };
        let cells = idle.each_ref().map(|row| cell(&row[at]));
        println!("| {} | {} |", subject.name, cells.join(" | "));
    }
}

fn fastest_peer(row: &[Samples; 7]) -> (&str, &Samples) {
    let peers = (3..6).map(|at| (IDLE[at].name, &row[at]));
    peers.min_by_key(|peer| peer.1.first_use()).unwrap()
}

fn print_bar(work: &str, ours: &Samples, (name, theirs): (&str, &Samples), bar: Option<f64>) {
    let ratio = ours.first_use().div_duration_f64(theirs.first_use());
    let warm = ours.warm().div_duration_f64(theirs.warm());
    let bar = verdict(ratio, bar);
    let [ours, theirs] = [ours, theirs].map(|samples| micros(samples.first_use()));
    println!("| {work} | {ours} µs | {name}, {theirs} µs | {ratio:.3} | {bar} | {warm:.3} |");
}

fn micros(time: Duration) -> String {
    let digits = time.as_micros().to_string().into_bytes();
    let groups: Vec<_> = digits
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}
