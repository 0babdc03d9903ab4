//! Files that this kernel does not give: missing ones, odd ones, and rare states. Real threads are
//! tested through the public API.

use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::*;

const SENDTO: u32 = if cfg!(target_arch = "aarch64") {
    206
} else {
    44
};

/// A process whose thread 7 is in `sendto` on descriptor 5, which is socket 99.
fn process_with(files: &[(&str, &str)]) -> TempDir {
    let process = tempfile::tempdir().unwrap();
    let path = |file: &str| process.path().join(file);
    for folder in ["task/7", "fd", "net"] {
        fs::create_dir_all(path(folder)).unwrap();
    }
    symlink("socket:[99]", path("fd/5")).unwrap();
    let syscall = format!("{SENDTO} 0x5 0x7f00 0x10 0x0 0x0 0x0 0x7ffe 0x7feb\n");
    let usual = [
        ("task/7/stat", "7 (a) R (b) S 1 1 0\n"),
        ("task/7/wchan", "sk_stream_wait_memory"),
        ("task/7/syscall", &syscall),
        ("net/tcp", &table(&[[10, 0, 3, 7]], "01", 3_700_000)),
    ];
    for (file, text) in usual.iter().chain(files) {
        fs::write(path(file), text).unwrap();
    }
    process
}

fn table(words: &[[u8; 4]], state: &str, unsent: u32) -> String {
    let words = words.iter().map(|&word| u32::from_ne_bytes(word));
    let address = words.fold(String::new(), |text, word| format!("{text}{word:08X}"));
    format!(
        "  sl  local_address rem_address   st tx_queue rx_queue\n   \
         0: {address}:0050 {address}:2384 {state} {unsent:08X}:00000000 00:00000000 00000000 0 0 99 1\n"
    )
}

fn described(process: &TempDir) -> Option<String> {
    describe_under(process.path(), [Some(7)].into_iter()).remove(0)
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn each_missing_file_costs_only_its_detail() {
    let process = process_with(&[]);
    let expected = [
        (
            "net/tcp",
            "blocked in sendto on TCP 10.0.3.7:9092 with 3.7 MB unsent",
        ),
        ("fd/5", "blocked in sendto on a socket"),
        ("task/7/syscall", "blocked in sendto"),
        (
            "task/7/wchan",
            "blocked in the kernel's sk_stream_wait_memory",
        ),
        ("task/7/stat", "blocked in the kernel"),
    ];
    for (next_to_go, phrase) in expected {
        assert_eq!(described(&process).as_deref(), Some(phrase));
        fs::remove_file(process.path().join(next_to_go)).unwrap();
    }
    assert_eq!(described(&process), None);
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn each_kind_of_socket_is_named() {
    let (zero, one) = ([0; 4], [0, 0, 0, 1]);
    let mapped = [zero, zero, [0, 0, 255, 255], [10, 0, 3, 7]];
    let unix = "0000: 00000003 00000000 00000000 0001 03    99 /run/a b.sock\n";
    let cases = [
        (
            "net/tcp6",
            table(&[zero, zero, zero, one], "01", 0),
            "TCP [::1]:9092",
        ),
        (
            "net/tcp6",
            table(&mapped, "01", 12),
            "TCP 10.0.3.7:9092 with 12 bytes unsent",
        ),
        (
            "net/tcp",
            table(&[one], "02", 1),
            "TCP 0.0.0.1:9092, which has not answered",
        ),
        (
            "net/tcp",
            table(&[zero], "0A", 0),
            "the TCP listener at 0.0.0.0:80",
        ),
        ("net/udp", table(&[one], "01", 0), "UDP 0.0.0.1:9092"),
        ("net/unix", unix.to_owned(), "the Unix socket /run/a b.sock"),
        ("net/tcp", "0: é123456é:1 :\n\n".to_owned(), "a socket"),
    ];
    for (file, rows, socket) in cases {
        let process = process_with(&[("net/tcp", ""), (file, &rows)]);
        assert_eq!(
            described(&process),
            Some(format!("blocked in sendto on {socket}"))
        );
    }
}

#[test]
fn the_state_is_told_without_a_system_call() {
    let cases = [
        (
            "7 (a) D 1",
            "io_schedule",
            Some("blocked in the kernel's io_schedule (uninterruptible)"),
        ),
        (
            "7 (a) S 1",
            "futex_do_wait",
            Some("waiting on a lock or condition"),
        ),
        (
            "7 (a) t 1",
            "0",
            Some("suspended by a signal or a debugger"),
        ),
        ("7 (a) Z 1", "0", None),
        ("", "", None),
    ];
    for (stat, wchan, phrase) in cases {
        let process = process_with(&[
            ("task/7/syscall", "-1 0x7ffe 0x7feb"),
            ("task/7/stat", stat),
            ("task/7/wchan", wchan),
        ]);
        assert_eq!(described(&process).as_deref(), phrase);
    }
}

#[test]
fn a_thread_that_was_noted_in_another_process_is_not_described() {
    let own = OsThread::current().unwrap();
    let foreign = OsThread {
        process: own.process + 1,
        ..own
    };
    let known: Vec<_> = describe_threads(&[own, foreign])
        .iter()
        .map(Option::is_some)
        .collect();
    assert_eq!(known, [true, false]);
}
