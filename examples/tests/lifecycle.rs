//! Runs the `lifecycle` example, and ends it in each way that it can end.

#[cfg(unix)]
mod process {
    use std::fs;
    use std::io::{self, BufRead, BufReader, Lines, Write};
    use std::net::TcpStream;
    use std::path::{Path, PathBuf};
    use std::process::{self, Child, ChildStdout, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process};

    struct Example {
        child: Child,
        lines: Lines<BufReader<ChildStdout>>,
        journal: PathBuf,
    }

    impl Example {
        fn start(name: &str, broker: Option<&str>) -> Self {
            let name = format!("orders-{name}-{}", process::id());
            let journal = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
            // On Unix, cargo replaces itself with the example.
            let mut child = Command::new(env!("CARGO"))
                .args(["run", "--quiet", "--example", "lifecycle", "--"])
                .arg(&journal)
                .args(broker)
                .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
                .env_remove("NOTIFY_SOCKET")
                .env_remove("TEARDOWN_TIMEOUT")
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines();
            Self {
                child,
                lines,
                journal,
            }
        }

        fn wait_for(&mut self, start: &str) -> String {
            let mut lines = self.lines.by_ref().map(Result::unwrap);
            lines.find(|line| line.starts_with(start)).expect(start)
        }

        fn terminate(&self) {
            kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        }

        /// Checks that the journal is whole, and gives its records.
        #[track_caller]
        fn assert_end(self, code: i32, texts: &[&str]) -> String {
            let output = self.child.wait_with_output().unwrap();
            let stderr = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(code), "{stderr}");
            assert!(texts.iter().all(|it| stderr.contains(it)), "{stderr}");

            let records = fs::read_to_string(&self.journal).unwrap();
            fs::remove_file(self.journal).unwrap();
            let is_numbered = |(line, number): (&str, _)| line.starts_with(&format!("{number} "));
            assert!(records.lines().zip(1..).all(is_numbered), "{records}");
            assert!(
                records.starts_with("1 starting\n") && records.contains(" stopped\n"),
                "{records}"
            );
            records
        }
    }

    /// The journal's buffer also empties itself when dropped, so only this shows that its step ran.
    const ROLLED_BACK: &str = "teardown of start-up: 2 of 2 completed";

    #[test]
    fn sigterm_lets_the_request_in_flight_finish_and_the_process_exit_with_0() {
        let mut example = Example::start("serving", None);
        let listening = example.wait_for("listening on");
        let mut customer = TcpStream::connect(listening.split(' ').nth(2).unwrap()).unwrap();
        (customer.write_all(b"POST /orders HTTP/1.1\r\n\r\n")).unwrap();
        example.wait_for("working on POST");

        example.terminate();
        let records = example.assert_end(0, &["shutdown on SIGTERM\nteardown of Service: 4 of 4"]);
        assert!(records.contains(" POST /orders"), "{records}");
        let answer = io::read_to_string(customer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 200"));
    }

    #[test]
    fn the_journal_is_whole_when_start_up_fails() {
        let error = "Error: the broker has no valid address: invalid socket address syntax\n";
        Example::start("fails", Some("nowhere")).assert_end(1, &[error, ROLLED_BACK]);
    }

    #[test]
    fn the_journal_is_whole_when_start_up_panics() {
        let texts = ["never filled in", "start-up panicked", ROLLED_BACK];
        Example::start("panics", Some("127.0.0.1:0")).assert_end(1, &texts);
    }

    #[test]
    fn the_journal_is_whole_when_sigterm_comes_while_it_is_still_connecting() {
        // A socket that is bound and does not listen keeps its port, and refuses connections.
        let broker = tokio::net::TcpSocket::new_v4().unwrap();
        broker.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = broker.local_addr().unwrap().to_string();

        let mut example = Example::start("connecting", Some(&address));
        example.wait_for("connecting to");
        example.terminate();
        example.assert_end(0, &["shutdown on SIGTERM", ROLLED_BACK]);
    }
}
