//! The memory limits of this process's control group and its ancestors, by which Slurm's `--mem`
//! and containers bind it.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

/// Version 1 spells "no limit" as a number near 2⁶³.
const NO_LIMIT: u64 = 1 << 62;

/// An amount of memory in bytes, and how much of it is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Amount {
    pub total: u64,
    pub free: u64,
}

impl Amount {
    fn min(self, other: Self) -> Self {
        Self { total: self.total.min(other.total), free: self.free.min(other.free) }
    }

    pub fn plus(self, other: Self) -> Self {
        let total = self.total.saturating_add(other.total);
        Self { total, free: self.free.saturating_add(other.free) }
    }
}

/// The folders of the process's own group and of its ancestors, innermost first.
pub(crate) struct Groups(Vec<PathBuf>);

impl Groups {
    /// Finds them in the file system that starts at `root`.
    pub fn under(root: &Path) -> Self {
        let read = |name| read_to_string(root.join("proc/self").join(name)).unwrap_or_default();
        let (memberships, mounts) = (read("cgroup"), read("mountinfo"));
        let mut folders = Vec::new();
        for line in memberships.lines() {
            let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
                continue;
            };
            let within = |mount| {
                let (shown, point) = memory_mount(mount, controllers)?;
                let below = Path::new(group).strip_prefix(shown).ok()?;
                Some((root.join(point.trim_start_matches('/')), below))
            };
            // A later mount hides an earlier one in the same place.
            if let Some((top, below)) = mounts.lines().rev().find_map(within) {
                folders.extend(below.ancestors().map(|group| top.join(group)));
            }
        }
        Self(folders)
    }

    /// What the groups leave of the node's memory and swap, together.
    pub fn confine(&self, mut memory: Amount, mut swap: Amount) -> Amount {
        let mut both = memory.plus(swap);
        for folder in &self.0 {
            // The usage that the kernel reports includes the page cache, which gives way.
            let limited = |file, used: &[&str]| {
                let total = number(folder, file)?;
                Some(Amount { total, free: total.saturating_sub(statistic(folder, used)) })
            };
            let version_2 = limited("memory.max", &["anon", "shmem"]);
            let version_1 = limited("memory.limit_in_bytes", &["total_rss", "total_shmem"]);
            memory = version_2.into_iter().chain(version_1).fold(memory, Amount::min);
            if let Some(total) = number(folder, "memory.swap.max") {
                let used = number(folder, "memory.swap.current").unwrap_or(0);
                swap = swap.min(Amount { total, free: total.saturating_sub(used) });
            }
            let used = ["total_rss", "total_shmem", "total_swap"];
            both = limited("memory.memsw.limit_in_bytes", &used).map_or(both, |of| of.min(both));
        }
        both.min(memory.plus(swap))
    }

    /// The outermost group with the lowest limit. Processes for which it is the same share that limit.
    pub fn tightest(&self) -> Option<&Path> {
        let limit = |folder: &Path| {
            number(folder, "memory.max").or_else(|| number(folder, "memory.limit_in_bytes"))
        };
        let limited = self.0.iter().rev().filter_map(|folder| Some((limit(folder)?, folder)));
        limited.min_by_key(|&(limit, _)| limit).map(|(_, folder)| folder.as_path())
    }
}

/// The group that a line of `mountinfo` shows and where, if it is of the hierarchy with these
/// controllers and that may limit memory. Version 2 names no controllers.
fn memory_mount<'m>(line: &'m str, controllers: &str) -> Option<(&'m str, &'m str)> {
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let (place, file_system) = line.split_once(" - ")?;
    let fits = match file_system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => controllers.is_empty(),
        ["cgroup", _, options] => has_memory(controllers) && has_memory(options),
        _ => false,
    };
    let mut fields = place.split(' ').skip(3);
    fields.next().zip(fields.next()).filter(|_| fits)
}

/// There is none for a file that is missing or says `max`.
fn number(folder: &Path, file: &str) -> Option<u64> {
    read_to_string(folder.join(file)).ok()?.trim().parse().ok().filter(|&bytes| bytes < NO_LIMIT)
}

/// The sum of some lines of `memory.stat`.
fn statistic(folder: &Path, names: &[&str]) -> u64 {
    let text = read_to_string(folder.join("memory.stat")).unwrap_or_default();
    let wanted = text
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(name, _)| names.contains(name));
    wanted.filter_map(|(_, bytes)| bytes.parse::<u64>().ok()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMORY: Amount = Amount { total: 9000, free: 8000 };
    const NO_SWAP: Amount = Amount { total: 0, free: 0 };
    const SWAP: Amount = Amount { total: 700, free: 600 };
    const VERSION_2: &str = "25 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n\
        30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
    const VERSION_1: &str = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
        40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n\
        41 36 0:37 / /sys/fs/cgroup/pids rw - cgroup cgroup rw,pids\n\
        46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";

    /// What is left without swap and with it, and the group that binds.
    fn confined(
        memberships: &str,
        mounts: &str,
        files: &[(&str, &str)],
    ) -> ([(u64, u64); 2], Option<PathBuf>) {
        let root = tempfile::tempdir().unwrap();
        let (process, top) = (root.path().join("proc/self"), root.path().join("sys/fs/cgroup"));
        let own = [(process.join("cgroup"), memberships), (process.join("mountinfo"), mounts)];
        for (path, text) in files.iter().map(|&(name, text)| (top.join(name), text)).chain(own) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let groups = Groups::under(root.path());
        let left = [NO_SWAP, SWAP].map(|swap| groups.confine(MEMORY, swap));
        let tightest = groups.tightest().map(|folder| folder.strip_prefix(&top).unwrap().into());
        (left.map(|amount| (amount.total, amount.free)), tightest)
    }

    #[test]
    fn the_limit_of_a_slurm_job_binds_its_tasks_in_version_2() {
        let files = [
            ("job/step/task/memory.max", "max\n"),
            ("job/step/memory.max", "1000\n"),
            ("job/step/memory.stat", "anon 100\nfile 800\nshmem 0\n"),
            ("job/step/memory.swap.max", "max\n"),
            // Another step of the job has taken more.
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon 300\nfile 650\nshmem 50\nanon_thp 200\n"),
            ("job/memory.swap.max", "40\n"),
            ("job/memory.swap.current", "10\n"),
            ("other/memory.max", "5\n"),
        ];
        let found = confined("0::/job/step/task\n", VERSION_2, &files);
        assert_eq!(found, ([(1000, 650), (1040, 680)], Some("job".into())));
    }

    #[test]
    fn the_limit_of_a_slurm_job_binds_its_tasks_in_version_1() {
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/job/memory.limit_in_bytes", "2000\n"),
            ("memory/job/memory.memsw.limit_in_bytes", "2100\n"),
            ("memory/job/memory.stat", "rss 0\ntotal_cache 90\ntotal_rss 1500\ntotal_swap 20\n"),
            ("memory/job/task/memory.limit_in_bytes", "1000\n"),
            ("memory/job/task/memory.stat", "rss 100\ntotal_rss 100\ntotal_shmem 7\n"),
            ("memory/other/memory.limit_in_bytes", "5\n"),
        ];
        let found = confined("8:pids:/other\n4:memory:/job/task\n0::/\n", VERSION_1, &files);
        assert_eq!(found, ([(1000, 500), (1700, 580)], Some("memory/job/task".into())));
    }

    #[test]
    fn a_container_has_its_own_group_at_the_top() {
        let mounts = "40 36 0:36 /docker/a:b /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n";
        let files = [("memory/memory.limit_in_bytes", "500\n")];
        assert_eq!(confined("4:memory:/docker/a:b\n", mounts, &files).0[0], (500, 500));
        let files = [("memory.max", "500\n"), ("memory.stat", "anon 600\n")];
        assert_eq!(confined("0::/\n", VERSION_2, &files).0[0], (500, 0));
    }

    #[test]
    fn without_a_limit_the_whole_node_is_there() {
        let whole = ([(9000, 8000), (9700, 8600)], None);
        assert_eq!(confined("0::/job\n", VERSION_2, &[("job/memory.max", "max\n")]), whole);
        assert_eq!(confined("", "", &[]), whole);
        assert_eq!(confined("nonsense\n0::/\n", "- -\n - cgroup2\n", &[]), whole);
    }
}
