//! Runs the `server` example as the README says to, and stops it as a supervisor would.

#[test]
fn the_readme_shows_the_whole_example() {
    let (_, code) = (include_str!("../examples/server.rs").split_once("\n\n")).unwrap();
    assert!(include_str!("../../README.md").contains(code));
}

#[test]
#[cfg(unix)]
fn every_order_that_was_acknowledged_is_in_the_journal() {
    use std::io::{self, BufRead, BufReader, Write};
    use std::net::TcpStream;
    use std::path::Path;
    use std::process::{self, Command, Stdio};
    use std::time::Duration;
    use std::{fs, thread};

    use rustix::process::{Pid, Signal, kill_process};

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("server-{}", process::id()));
    fs::create_dir_all(&folder).unwrap();
    // On Unix, cargo replaces itself with the example.
    let mut example = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--example", "server", "--manifest-path"])
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../Cargo.toml"))
        .current_dir(&folder)
        .env("ADDRESS", "127.0.0.1:0")
        .env_remove("NOTIFY_SOCKET")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(example.stdout.take().unwrap()).lines();
    let listening = lines.next().unwrap().unwrap();
    let address = listening.strip_prefix("listening on ").unwrap();
    let post = |path: &str, body: &str| {
        let mut socket = TcpStream::connect(address)?;
        let head = format!("POST {path} HTTP/1.0\r\ncontent-length: {}", body.len());
        socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        io::read_to_string(socket).map(|response| response.starts_with("HTTP/1.0 200"))
    };
    let was_ready = post("/ready", "");

    kill_process(Pid::from_child(&example), Signal::TERM).unwrap();
    let (mut acknowledged, mut has_turned) = (String::new(), false);
    for order in (0..5000).map(|number| format!("order {number}")) {
        has_turned |= matches!(post("/ready", ""), Ok(false));
        if !matches!(post("/orders", &order), Ok(true)) {
            break;
        }
        acknowledged += &format!("{order:?}\n");
        thread::sleep(Duration::from_millis(5));
    }

    let output = example.wait_with_output().unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(0), "{report}");
    assert!(report.contains("Service: 3 of 3 completed"), "{report}");
    assert!(was_ready.unwrap() && has_turned && !acknowledged.is_empty());
    assert_eq!(
        fs::read_to_string(folder.join("orders")).unwrap(),
        acknowledged
    );
    fs::remove_dir_all(folder).unwrap();
}
