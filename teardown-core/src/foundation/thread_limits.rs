//! How many threads the process has room for, and how large their stacks should be.
//!
//! Steps need memory and threads of their own, and a failed allocation aborts the process. So under
//! each of the OS's limits, workers take at most three quarters of what everything else leaves.

use std::env;
use std::sync::OnceLock;

/// The most workers that there ever are.
pub(crate) const MAX_WORKERS: usize = 12_000;

/// How many workers there may be under any limit. With fewer, one stuck step would stop the rest.
pub(crate) const MIN_WORKERS: usize = 4;

const MIB: usize = 1 << 20;

/// The most workers that there may be, given that `workers` exist now. It is never less than that.
///
/// This reads files, so call it under no lock. Call it again by the time `workers` has doubled,
/// because an answer far above `workers` may be a low estimate.
pub(crate) fn workers_with_room(workers: usize) -> usize {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let room = linux::workers_with_room(workers);
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    let room = MAX_WORKERS;

    room.max(workers).clamp(MIN_WORKERS, MAX_WORKERS)
}

/// As large as that of `main`, where a client's `Drop` would otherwise have run. Only the pages that
/// are used cost memory, but all of it costs address space.
pub(crate) fn worker_stack_size() -> usize {
    static SIZE: OnceLock<usize> = OnceLock::new();
    *SIZE.get_or_init(|| {
        let chosen = env::var("RUST_MIN_STACK").ok();
        match chosen.and_then(|bytes| bytes.parse().ok()) {
            Some(bytes) => bytes,
            None if usize::BITS < 64 || has_address_space_limit() => 2 * MIB,
            None => 8 * MIB,
        }
    })
}

#[cfg(all(unix, not(target_os = "openbsd")))]
fn has_address_space_limit() -> bool {
    use rustix::process::{Resource, getrlimit};

    getrlimit(Resource::As).current.is_some()
}

#[cfg(not(all(unix, not(target_os = "openbsd"))))]
fn has_address_space_limit() -> bool {
    false
}

/// A limit whose files cannot be read counts as absent.
#[cfg(any(target_os = "linux", target_os = "android"))]
mod linux {
    use std::os::unix::fs::MetadataExt;
    use std::path::{Component, Path, PathBuf};
    use std::sync::OnceLock;
    use std::{env, fs};

    use rustix::process::{Resource, getrlimit, getuid};

    use super::{MAX_WORKERS, MIB, worker_stack_size};

    /// The address space that glibc's malloc reserves for each arena but the main one.
    const ARENA: usize = if usize::BITS < 64 { MIB } else { 64 * MIB };
    /// What a thread takes beside its stack: guard pages, a stack for signals, and its own data.
    const THREAD_EXTRAS: usize = 64 << 10;

    pub(super) fn workers_with_room(workers: usize) -> usize {
        let rooms = [
            under_mapping_limit(),
            under_address_space_limit(workers),
            under_data_limit(workers),
            under_system_limit(workers),
            under_user_limit(workers),
            under_cgroup_limits(workers, &read("/proc/self/cgroup"), cgroup_mounts()),
        ];
        rooms.into_iter().flatten().fold(MAX_WORKERS, usize::min)
    }

    /// How much of `limit` workers may have, if they hold `held` of the `used`.
    fn share(limit: usize, used: usize, held: usize) -> usize {
        let left = limit.saturating_sub(used.saturating_sub(held));
        left - left.div_ceil(4)
    }

    /// A thread takes four mappings, and std aborts the process if it cannot get the last of them.
    fn under_mapping_limit() -> Option<usize> {
        Some(share(read_number("/proc/sys/vm/max_map_count")?, 0, 0) / 4)
    }

    /// `ulimit -v` counts stacks, and the arena that glibc gives each thread until it has enough.
    fn under_address_space_limit(workers: usize) -> Option<usize> {
        let limit = soft_limit(Resource::As)?;
        let status = read("/proc/self/status");
        let (threads, most_arenas) = (field(&status, "Threads:")?, most_arenas());
        // Arenas outlive their threads, and a thread that is starting has none yet, so they are
        // counted. With this many threads all of them exist, and the list of mappings is long.
        let arenas = match threads / 2 >= most_arenas {
            true => most_arenas,
            false => count_arenas(&read("/proc/self/maps")),
        };
        let space = AddressSpace {
            limit,
            used: field(&read("/proc/self/status"), "VmSize:")?.saturating_mul(1024),
            other_threads: threads.saturating_sub(workers),
            arenas,
            most_arenas,
        };
        Some(space.room(workers, bytes_per_worker()))
    }

    /// The counts of arenas include the main one.
    struct AddressSpace {
        limit: usize,
        used: usize,
        other_threads: usize,
        arenas: usize,
        most_arenas: usize,
    }

    impl AddressSpace {
        fn room(&self, workers: usize, per_worker: usize) -> usize {
            let arenas_held = self.arenas.saturating_sub(self.other_threads);
            let held = (workers.saturating_mul(per_worker)).saturating_add(arenas_held * ARENA);
            let bytes = share(self.limit, self.used, held);
            let with_arena = (self.most_arenas.saturating_sub(self.other_threads))
                .min(bytes / per_worker.saturating_add(ARENA));
            match with_arena + self.other_threads < self.most_arenas {
                true => with_arena,
                false => (bytes - with_arena * ARENA) / per_worker,
            }
        }
    }

    /// How many arenas malloc makes before threads share them.
    fn most_arenas() -> usize {
        if !cfg!(target_env = "gnu") {
            return 1;
        }
        let var = |name| env::var(name).unwrap_or_default();
        chosen_arenas(&var("GLIBC_TUNABLES"), &var("MALLOC_ARENA_MAX")).unwrap_or_else(|| {
            // Some versions of glibc count only the cores that the process may use. None heeds a
            // cgroup's quota, as `available_parallelism` does.
            let cores = count_cores(&read("/sys/devices/system/cpu/online"));
            let per_core = if usize::BITS < 64 { 2 } else { 8 };
            // glibc makes one arena more than `per_core` before it looks at the cores.
            cores.map_or(usize::MAX, |cores| (cores * per_core).max(per_core + 1))
        })
    }

    fn chosen_arenas(tunables: &str, arena_max: &str) -> Option<usize> {
        let tunable =
            (tunables.rsplit(':')).find_map(|it| it.strip_prefix("glibc.malloc.arena_max="));
        let count = tunable.unwrap_or(arena_max).parse().ok()?;
        (count > 0).then_some(count)
    }

    /// Counts a list such as `0-3,8`.
    fn count_cores(list: &str) -> Option<usize> {
        let count = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            (last.parse::<usize>().ok()? + 1).checked_sub(first.parse().ok()?)
        };
        list.trim().split(',').map(count).sum()
    }

    /// An arena is aligned to its size, and the part that it has yet to use is inaccessible.
    fn count_arenas(maps: &str) -> usize {
        let inaccessible = maps.lines().filter_map(|line| {
            let (start, end) = line.split_once(" ---p ")?.0.split_once('-')?;
            let address = |hex| usize::from_str_radix(hex, 16).ok();
            Some(address(start)?..address(end)?)
        });
        let ends_arena = |it: &std::ops::Range<usize>| {
            it.end % ARENA == 0 && (THREAD_EXTRAS + 1..ARENA).contains(&it.len())
        };
        1 + inaccessible.filter(ends_arena).count()
    }

    /// `ulimit -d` counts stacks, but not the unused part of an arena.
    fn under_data_limit(workers: usize) -> Option<usize> {
        let limit = soft_limit(Resource::Data)?;
        let used = field(&read("/proc/self/status"), "VmData:")?.saturating_mul(1024);
        Some(share(limit, used, workers.saturating_mul(bytes_per_worker())) / bytes_per_worker())
    }

    fn bytes_per_worker() -> usize {
        worker_stack_size().saturating_add(THREAD_EXTRAS)
    }

    fn under_system_limit(workers: usize) -> Option<usize> {
        let limit = read_number("/proc/sys/kernel/threads-max")?;
        Some(share(limit, threads_of_system()?, workers))
    }

    /// `ulimit -u` counts the threads of all the user's processes.
    fn under_user_limit(workers: usize) -> Option<usize> {
        let limit = soft_limit(Resource::Nproc)?;
        let user = getuid();
        // The kernel exempts root, but not a user that a namespace only maps to root.
        let is_mapped =
            || (read("/proc/self/uid_map").split_whitespace().nth(1)).is_some_and(|id| id != "0");
        if user.is_root() && !is_mapped() {
            return None;
        }
        // Counting the user's threads takes a call for each process, so it waits until it matters.
        let at_least = threads_of_system().map(|threads| share(limit, threads, workers));
        at_least
            .filter(|&room| room >= MAX_WORKERS.min(4 * workers))
            .or_else(|| Some(share(limit, threads_of_user(user.as_raw())?, workers)))
    }

    fn threads_of_system() -> Option<usize> {
        // The fourth field is `running/all`.
        field(read("/proc/loadavg").split_once('/')?.1, "")
    }

    fn threads_of_user(user: u32) -> Option<usize> {
        let is_process = |entry: &fs::DirEntry| {
            (entry.file_name().to_str()).is_some_and(|name| name.parse::<u32>().is_ok())
        };
        let processes = fs::read_dir("/proc").ok()?.flatten().filter(is_process);
        let folders = processes.filter_map(|it| fs::metadata(it.path().join("task")).ok());
        // A folder has two links, and one for each folder in it.
        let threads = |folder: fs::Metadata| (folder.nlink() as usize).saturating_sub(2);
        Some(folders.filter(|it| it.uid() == user).map(threads).sum())
    }

    /// A mounted hierarchy of cgroups that may have the `pids` controller.
    struct CgroupMount {
        is_v2: bool,
        /// The cgroup that `folder` shows. In a container it is often not the hierarchy's root.
        root: PathBuf,
        folder: PathBuf,
    }

    /// Read once, because a host of containers has thousands of mounts.
    fn cgroup_mounts() -> &'static [CgroupMount] {
        static MOUNTS: OnceLock<Vec<CgroupMount>> = OnceLock::new();
        MOUNTS.get().unwrap_or_else(|| {
            // Not in `get_or_init`: the child of a fork made meanwhile would wait for it for good.
            let mounts = parse_mounts(&read("/proc/self/mountinfo"));
            MOUNTS.get_or_init(|| mounts)
        })
    }

    fn parse_mounts(mountinfo: &str) -> Vec<CgroupMount> {
        let unescape = |path: &str| {
            let path = path.replace(r"\040", " ").replace(r"\011", "\t");
            PathBuf::from(path.replace(r"\012", "\n").replace(r"\134", r"\"))
        };
        let parse = |line: &str| {
            let (mount, filesystem) = line.split_once(" - ")?;
            let (mut mount, mut filesystem) = (mount.split(' '), filesystem.split(' '));
            let is_v2 = match filesystem.next()? {
                "cgroup2" => true,
                "cgroup" if lists_pids(filesystem.nth(1)?) => false,
                _ => return None,
            };
            Some(CgroupMount {
                is_v2,
                root: unescape(mount.nth(3)?),
                folder: unescape(mount.next()?),
            })
        };
        mountinfo.lines().filter_map(parse).collect()
    }

    fn lists_pids(controllers: &str) -> bool {
        controllers.split(',').any(|name| name == "pids")
    }

    impl CgroupMount {
        /// The path below `folder` of the cgroup in a line of `/proc/self/cgroup`, if it is there.
        fn locate<'a>(&self, line: &'a str) -> Option<&'a Path> {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let is_same_hierarchy = match self.is_v2 {
                true => controllers.is_empty(),
                false => lists_pids(controllers),
            };
            let path = Path::new(path).strip_prefix(&self.root).ok()?;
            let is_outside = path.components().any(|part| part == Component::ParentDir);
            (is_same_hierarchy && !is_outside).then_some(path)
        }
    }

    /// The `pids.max` of the process's cgroup and of each ancestor counts all threads below it.
    fn under_cgroup_limits(workers: usize, cgroups: &str, mounts: &[CgroupMount]) -> Option<usize> {
        let folders = mounts.iter().flat_map(|mount| {
            let paths = cgroups.lines().filter_map(|line| mount.locate(line));
            paths
                .flat_map(Path::ancestors)
                .map(|path| mount.folder.join(path))
        });
        let room = |folder: PathBuf| {
            let limit = read_number(folder.join("pids.max"))?;
            let used = read_number(folder.join("pids.current")).unwrap_or(0);
            Some(share(limit, used, workers))
        };
        folders.filter_map(room).min()
    }

    fn soft_limit(resource: Resource) -> Option<usize> {
        getrlimit(resource).current?.try_into().ok()
    }

    /// The number after `name`, on the first line that begins with it.
    fn field(text: &str, name: &str) -> Option<usize> {
        let value = text.lines().find_map(|line| line.strip_prefix(name))?;
        value.split_whitespace().next()?.parse().ok()
    }

    fn read_number(path: impl AsRef<Path>) -> Option<usize> {
        read(path).trim().parse().ok()
    }

    /// The names of processes, files and mounts need not be UTF-8.
    fn read(path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        /// The room beside 10 workers, in a tree of `(cgroup, pids.max, pids.current)` that is
        /// mounted from `root` as `filesystem`.
        fn room_in(
            tree: &[(&str, &str, &str)],
            (root, filesystem): (&str, &str),
            cgroups: &str,
        ) -> Option<usize> {
            let temporary = tempfile::tempdir().unwrap();
            let mount = temporary.path().join("c groups");
            for (cgroup, max, current) in tree {
                let folder = mount.join(cgroup);
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join("pids.max"), format!("{max}\n")).unwrap();
                fs::write(folder.join("pids.current"), format!("{current}\n")).unwrap();
            }
            let mount = mount.to_str().unwrap().replace(' ', r"\040");
            let mountinfo = format!(
                "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n\
                 cut short\n\
                 30 22 0:26 {root} {mount} rw,nosuid shared:4 master:1 - {filesystem}\n"
            );
            under_cgroup_limits(10, cgroups, &parse_mounts(&mountinfo))
        }

        const V1: &str = "cgroup cgroup rw,cpu,pids";
        const V2: &str = "cgroup2 cgroup2 rw,nsdelegate";

        #[test]
        fn the_cgroup_with_the_least_room_decides_even_if_its_limit_is_not_the_lowest() {
            let tree = [
                ("a", "1000", "910"),
                ("a/b", "max", "30"),
                ("a/b/c:d", "500", "30"),
                ("other", "1", "1"),
            ];
            assert_eq!(room_in(&tree, ("/", V2), "0::/a/b/c:d\n"), Some(75));
            assert_eq!(room_in(&tree[1..], ("/", V2), "0::/a/b/c:d\n"), Some(360));
            assert_eq!(room_in(&tree[1..], ("/", V2), "0::/a/b\n"), None);
        }

        #[test]
        fn only_the_hierarchy_with_the_pids_controller_counts() {
            let tree = [("a", "100", "10"), ("b", "8", "8")];
            let cgroups = "4:memory:/b\n3:cpu,pids:/a\n1:name=systemd:/b\n0::/b\n";
            assert_eq!(room_in(&tree, ("/", V1), cgroups), Some(75));
            assert_eq!(
                room_in(&tree, ("/", "cgroup cgroup rw,memory"), cgroups),
                None
            );
            assert_eq!(room_in(&tree, ("/", V2), "3:pids:/b\n0::/a\n"), Some(75));
        }

        #[test]
        fn a_container_finds_its_limit_at_the_top_of_the_mount() {
            let tree = [("", "100", "10"), ("../beside", "8", "8"), ("..", "8", "8")];
            assert_eq!(room_in(&tree, ("/", V2), "0::/\n"), Some(75));
            assert_eq!(room_in(&tree, ("/pod/1", V1), "3:pids:/pod/1\n"), Some(75));
            assert_eq!(room_in(&tree, ("/pod/1", V1), "3:pids:/pod/12\n"), None);
            assert_eq!(room_in(&tree, ("/", V2), "0::/../beside\n"), None);
        }

        #[test]
        fn a_full_cgroup_has_no_room_and_an_unreadable_one_has_no_limit() {
            let room = |max, current| room_in(&[("", max, current)], ("/", V2), "0::/\n");
            assert_eq!(room("20", "500"), Some(0));
            assert_eq!(room("100", "?"), Some(75));
            assert_eq!(room("", "10"), None);
            assert_eq!(room_in(&[], ("/", V2), "nonsense"), None);
        }

        #[test]
        fn the_room_in_the_address_space_does_not_change_as_workers_take_it() {
            let stack = ARENA / 32;
            let room = |limit, workers, arenas_made| {
                let space = AddressSpace {
                    limit: limit * ARENA,
                    used: 4 * ARENA + workers * stack + arenas_made * ARENA,
                    other_threads: 2,
                    arenas: 2 + arenas_made,
                    most_arenas: 16,
                };
                space.room(workers, stack)
            };
            for (workers, arenas_made) in [(0, 0), (8, 2), (8, 8), (0, 8)] {
                assert_eq!(room(16, workers, arenas_made), 8);
                assert_eq!(room(36, workers, arenas_made), (24 - 14) * 32);
            }
            assert_eq!(room(3, 0, 0), 0);
        }

        #[test]
        fn glibc_s_settings_and_the_list_of_cores_are_read() {
            let tunables = "glibc.malloc.check=1:glibc.malloc.arena_max=3";
            assert_eq!(chosen_arenas(tunables, "2"), Some(3));
            assert_eq!(chosen_arenas("", "2"), Some(2));
            assert_eq!(chosen_arenas("", "0"), None);
            assert_eq!(count_cores("0-3,8,10-11\n"), Some(7));
            assert_eq!(count_cores(""), None);
        }

        #[test]
        #[cfg(target_pointer_width = "64")]
        fn arenas_are_told_from_guard_pages_and_other_reservations() {
            let maps = "7f0000000000-7f0000021000 rw-p 00000000 00:00 0\n\
                        7f0000021000-7f0004000000 ---p 00000000 00:00 0\n\
                        7f0007fff000-7f0008000000 ---p 00000000 00:00 0\n\
                        7f0010000000-7f0050000000 ---p 00000000 00:00 0\n";
            assert_eq!(count_arenas(maps), 2);
        }
    }
}
