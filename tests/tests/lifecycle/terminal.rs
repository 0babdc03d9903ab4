//! The live line and Ctrl-C, on a pseudo-terminal that the test opens.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::fs::{Mode, OFlags, open};
use rustix::process::Signal;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Action, Winsize, tcflow, tcsetwinsize};
use teardown_tests::PATIENCE;

use crate::child::{Child, setup, start};

struct Terminal {
    keyboard: File,
    chunks: mpsc::Receiver<Vec<u8>>,
    shown: Vec<u8>,
}

impl Terminal {
    /// With a child whose stderr it is. `prepare` gets the child's end.
    fn start(columns: u16, words: &str, prepare: impl FnOnce(&File)) -> (Self, Child) {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let ours = openpt(flags).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let size = Winsize {
            ws_row: 24,
            ws_col: columns,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        tcsetwinsize(&ours, size).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let name = ptsname(&ours, Vec::new()).unwrap();
        let theirs = File::from(open(name, flags, Mode::empty()).unwrap());
        prepare(&theirs);

        let keyboard = File::from(ours.try_clone().unwrap());
        let (sender, chunks) = mpsc::channel();
        thread::spawn(move || {
            let (mut ours, mut buffer) = (File::from(ours), [0; 4096]);
            while let Ok(length @ 1..) = ours.read(&mut buffer) {
                _ = sender.send(buffer[..length].to_vec());
            }
        });
        let mut setup = setup(words);
        setup.command.stderr(theirs).env("TERM", "xterm");
        let shown = Vec::new();
        (
            Self {
                keyboard,
                chunks,
                shown,
            },
            setup.start(),
        )
    }

    fn press_ctrl_c(&mut self) {
        self.keyboard.write_all(b"\x03").unwrap();
    }

    fn wait_for(&mut self, text: &str) -> String {
        loop {
            let shown = String::from_utf8_lossy(&self.shown).into_owned();
            if shown.contains(text) {
                return shown;
            }
            let chunk = self.chunks.recv_timeout(PATIENCE);
            self.shown
                .extend(chunk.unwrap_or_else(|_| panic!("no `{text}` in {shown:?}")));
        }
    }
}

/// The rows that are not blank after that output, those that scrolled off the screen included.
fn rows_after(columns: u16, output: &str) -> Vec<String> {
    let mut emulator = avt::Vt::new(columns.into(), 24);
    emulator.feed_str(output);
    let rows = emulator.lines().iter().map(|row| row.text());
    let rows = rows.map(|row| row.trim_end().to_owned());
    rows.filter(|row| !row.is_empty()).collect()
}

#[test]
fn a_slow_teardown_shows_one_line_that_logs_do_not_disturb_and_that_leaves_no_trace() {
    for (columns, text) in [(30, "left] q"), (120, "left] queue (shutdown, ")] {
        let mut log = None;
        let keep = |theirs: &File| log = theirs.try_clone().ok();
        let (mut terminal, mut child) = Terminal::start(columns, "waits-for-a-line", keep);
        child.signal(Signal::TERM);
        let logged = Vec::from_iter((0..40).map(|number| format!("log {number}")));
        let mut before = String::new();
        for burst in logged.chunks(10) {
            before += &terminal.wait_for(text);
            terminal.shown.clear();
            let burst = burst.join("\n") + "\n";
            log.as_ref().unwrap().write_all(burst.as_bytes()).unwrap();
        }
        let shown = before.clone() + &terminal.wait_for("log 39\r\n");
        let (live, _) = shown.split_once("log 39").unwrap();
        let rows = rows_after(columns, &format!("{live}log 39"));
        let (line, above) = rows.split_last().unwrap();
        assert!(line.starts_with("[2/3 ended, ") && line.contains(text));
        assert!(above.iter().all(|row| row.starts_with("log ")), "{rows:#?}");

        child.send_line();
        child.exit().assert_closed(0);
        let shown = before + &terminal.wait_for("3 of 3 completed");
        let rows = rows_after(columns, &shown);
        assert!(rows.iter().all(|row| !row.contains("ended,")), "{rows:#?}");
        assert!(
            rows.contains(&"shutdown on SIGTERM".to_owned()),
            "{rows:#?}"
        );
        let mut emulator = avt::Vt::new(columns.into(), 24);
        emulator.feed_str(&(shown + &"\n".repeat(24)));
        assert_eq!(emulator.cursor().row, 23, "the last row does not scroll");
    }
}

#[test]
fn a_terminal_that_is_stopped_does_not_hold_up_run() {
    let stop = |terminal: &File| tcflow(terminal, Action::OOff).unwrap();
    let (_terminal, child) = Terminal::start(80, "stuck timeout=1500 returns", stop);
    assert!(child.terminate().assert_closed(1).printed("returning 1"));
}

#[test]
fn elsewhere_there_is_no_live_line() {
    let exit = start("stuck timeout=1500").terminate();
    assert!(
        exit.stderr.starts_with("shutdown on SIGTERM\n"),
        "{exit:#?}"
    );
}

#[test]
fn ctrl_c_at_the_terminal_skips_a_delay_and_sigint_from_elsewhere_does_not() {
    // The test's patience would run out during this delay.
    let (mut terminal, child) = Terminal::start(80, "takes-terminal delay=200000", |_| ());
    terminal.press_ctrl_c();
    child
        .exit()
        .assert_closed(0)
        .assert_printed(&["closed http"]);

    let (_terminal, mut child) = Terminal::start(80, "takes-terminal delay=700", |_| ());
    child.signal(Signal::INT);
    let exit = child.exit();
    assert!(exit.took >= Duration::from_millis(700), "{exit:#?}");
    exit.assert_closed(0).assert_printed(&["closed http"]);
}

#[test]
fn a_second_ctrl_c_at_the_terminal_interrupts() {
    let (mut terminal, child) = Terminal::start(80, "takes-terminal stuck grace=2000", |_| ());
    terminal.press_ctrl_c();
    // The live line shows only after a second, so this is no echo of the first.
    terminal.wait_for("[2/3 ended");
    terminal.press_ctrl_c();
    child.exit().assert_closed(1).assert_printed(&["released"]);
    terminal.wait_for("interrupted");
}
