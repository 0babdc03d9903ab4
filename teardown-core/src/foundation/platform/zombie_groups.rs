//! Finds the process groups that have only zombies left.
//!
//! A zombie is a member of its group until it is reaped, which in a container whose PID 1 reaps
//! nothing is never. Telling it from a live member takes a look at every process, so one search
//! serves all the groups that are being waited for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, io};

use rustix::io::Errno;

/// The shortest pause between two searches.
pub(super) const SEARCH_PERIOD: Duration = Duration::from_millis(100);

struct Search {
    began: Instant,
    next: Instant,
    groups: HashSet<i32>,
}

/// Whether a search that began after `since` found zombies in the group, and nothing else. It is
/// false whenever the search could not see every process.
pub(super) fn has_only_zombies(group: i32, since: Instant) -> bool {
    static LATEST: Mutex<Option<Search>> = Mutex::new(None);
    // Another thread is searching, and the caller will ask again.
    let Ok(mut latest) = LATEST.try_lock() else {
        return false;
    };
    let began = Instant::now();
    if latest.as_ref().is_none_or(|search| began >= search.next) {
        let mut groups = search().unwrap_or_default();
        // Twice, since a member that forks and exits can slip past one search.
        if !groups.is_empty() {
            groups = &groups & &search().unwrap_or_default();
        }
        // Among very many processes, searching still takes only a part of the time.
        let next = Instant::now() + SEARCH_PERIOD.max(began.elapsed() * 2);
        *latest = Some(Search {
            began,
            next,
            groups,
        });
    }
    (latest.as_ref()).is_some_and(|search| search.began >= since && search.groups.contains(&group))
}

/// A process's group, and whether it is a zombie.
type Process = (i32, bool);

fn search() -> Option<HashSet<i32>> {
    let processes = match cfg!(target_vendor = "apple") {
        true => list_with_ps()?,
        false if is_proc_usable() => list_from(Path::new("/proc"))?,
        false => return None,
    };
    let groups = |zombie| {
        let processes = processes.iter().filter(move |(_, is)| *is == zombie);
        HashSet::from_iter(processes.map(|(group, _)| *group))
    };
    Some(&groups(true) - &groups(false))
}

/// Whether `/proc` is Linux's, and numbers processes as this process does.
pub(super) fn is_proc_usable() -> bool {
    let is_own_id = |id: PathBuf| id.as_os_str() == &*std::process::id().to_string();
    cfg!(target_os = "linux") && fs::read_link("/proc/self").is_ok_and(is_own_id)
}

fn list_from(proc: &Path) -> Option<Vec<Process>> {
    let mut processes = Vec::new();
    for entry in fs::read_dir(proc).ok()? {
        let entry = entry.ok()?;
        if !entry.file_name().as_encoded_bytes()[0].is_ascii_digit() {
            continue;
        }
        match fs::read(entry.path().join("stat")) {
            Ok(stat) => processes.push(parse_stat(&String::from_utf8_lossy(&stat))?),
            Err(error) if has_been_reaped(&error) => {}
            // As when no descriptor is free. That process may be a live member.
            Err(_) => return None,
        }
    }
    Some(processes)
}

fn has_been_reaped(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::NOENT | Errno::SRCH)
    )
}

fn parse_stat(stat: &str) -> Option<Process> {
    let (_, after_name) = stat.rsplit_once(") ")?;
    let fields: Vec<_> = after_name.split(' ').collect();
    let (state, group, threads) = (fields[0], fields.get(2)?, *fields.get(17)?);
    // A process whose first thread has ended shows as a zombie while the others run.
    Some((group.parse().ok()?, state == "Z" && threads == "1"))
}

/// macOS has no `/proc`, and no safe call that lists processes.
fn list_with_ps() -> Option<Vec<Process>> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-A", "-o", "pgid=", "-o", "stat="]);
    let output = ps.stderr(Stdio::null()).output().ok()?;
    parse_ps(&String::from_utf8(output.stdout).ok()?).filter(|_| output.status.success())
}

fn parse_ps(table: &str) -> Option<Vec<Process>> {
    let parse = |line: &str| {
        let (group, state) = line.trim().split_once(' ')?;
        Some((group.parse().ok()?, state.trim().starts_with('Z')))
    };
    table.lines().map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_cannot_be_looked_at_spoils_the_search_and_one_that_has_gone_does_not() {
        let proc = tempfile::tempdir().unwrap();
        let create = |path: &str| fs::create_dir_all(proc.path().join(path)).unwrap();
        create("7");
        let stat = "7 (a) b) Z 1 5 5 0 -1 4 0 0 0 0 0 0 0 0 20 0 1 0 9";
        fs::write(proc.path().join("7/stat"), stat).unwrap();
        create("8");
        assert_eq!(list_from(proc.path()).unwrap(), [(5, true)]);
        create("9/stat");
        assert_eq!(list_from(proc.path()), None);
    }

    #[test]
    fn a_table_from_ps_is_read_whole_or_not_at_all() {
        let processes = parse_ps("    1 Ss  \n  512 Z+  \n73001 Z\n");
        assert_eq!(processes.unwrap(), [(1, false), (512, true), (73001, true)]);
        assert_eq!(parse_ps("  512 Z\n  512\n"), None);
    }
}
