//! How the ranks sit on their nodes' cores, and warnings if that is badly.

use std::collections::BTreeSet;

use bytemuck::{Pod, Zeroable};
use rustix::process::{Pid, getppid};
use rustix::thread::{CpuSet, sched_getaffinity};

use crate::World;

/// A set of hardware threads, or of cores by their first hardware thread.
type Set = [u64; CpuSet::MAX_CPU / 64];

/// What a rank tells the others.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Seat {
    node: [u8; 64],
    workers: u64,
    /// The hardware threads that it may use, and their cores.
    cpus: Set,
    cores: Set,
    /// The cores that its launcher may use.
    offered: Set,
}

fn set(members: impl IntoIterator<Item = usize>) -> Set {
    let mut set = Set::default();
    members.into_iter().for_each(|member| set[member / 64] |= 1 << (member % 64));
    set
}

fn size_of_union<'s>(sets: impl Iterator<Item = &'s Set>) -> u64 {
    let union = sets.fold(Set::default(), |all, set| std::array::from_fn(|k| all[k] | set[k]));
    union.iter().map(|word| u64::from(word.count_ones())).sum()
}

fn cpus_of(process: Option<Pid>) -> impl Iterator<Item = usize> {
    let mask = sched_getaffinity(process).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(move |&cpu| mask.is_set(cpu))
}

/// Those that any of this process's threads may use. OpenMP may have pinned the first alone.
fn own_cpus() -> impl Iterator<Item = usize> {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let ids = threads.filter_map(|thread| thread.file_name().to_str()?.parse().ok());
    ids.map(Pid::from_raw).chain([None]).flat_map(cpus_of)
}

fn core_of(cpu: usize) -> usize {
    let file = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
    let siblings = std::fs::read_to_string(file).unwrap_or_default();
    siblings.split([',', '-', '\n']).next().and_then(|first| first.parse().ok()).unwrap_or(cpu)
}

/// Those of all ranks.
pub struct Seats(Vec<Seat>);

impl Seats {
    /// Collective.
    pub fn gather(world: &World, workers: usize) -> Self {
        let mut node = [0; 64];
        node.iter_mut()
            .zip(rustix::system::uname().nodename().to_bytes())
            .for_each(|(to, &from)| *to = from);
        let own: BTreeSet<_> = own_cpus().collect();
        Self(world.gather(Seat {
            node,
            workers: workers as u64,
            cpus: set(own.iter().copied()),
            cores: set(own.into_iter().map(core_of)),
            offered: set(cpus_of(getppid()).map(core_of)),
        }))
    }

    /// At most one of each kind, for the first node that needs it.
    pub fn warnings(&self) -> Vec<String> {
        assess(&self.0)
    }

    pub fn hosts(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.0.iter().map(|seat| seat.node).collect();
        names
            .iter()
            .map(|name| String::from_utf8_lossy(name).trim_end_matches('\0').into())
            .collect()
    }

    /// The hardware threads of each rank on the first rank's node, as in `0-3 4-7`.
    pub fn binding(&self) -> String {
        let list = |seat: &Seat| {
            let cpus = Vec::from_iter(
                (0..CpuSet::MAX_CPU).filter(|cpu| seat.cpus[cpu / 64] >> (cpu % 64) & 1 == 1),
            );
            let runs = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
                [first, .., last] => format!("{first}-{last}"),
                _ => run[0].to_string(),
            });
            Vec::from_iter(runs).join(",")
        };
        Vec::from_iter(self.0.iter().filter(|seat| seat.node == self.0[0].node).map(list)).join(" ")
    }
}

fn assess(seats: &[Seat]) -> Vec<String> {
    let names: BTreeSet<_> = seats.iter().map(|seat| seat.node).collect();
    let on = |name| seats.iter().filter(|seat| seat.node == name).collect::<Vec<_>>();
    let nodes: Vec<_> = names.into_iter().map(on).collect();
    let first = |fault: fn(&[&Seat]) -> Option<String>| nodes.iter().find_map(|node| fault(node));
    [first(idle_cores), first(crowding)].into_iter().flatten().collect()
}

fn idle_cores(node: &[&Seat]) -> Option<String> {
    let used = size_of_union(node.iter().map(|seat| &seat.cores));
    let all = size_of_union(node.iter().flat_map(|seat| [&seat.cores, &seat.offered]));
    let confined = node.iter().any(|seat| size_of_union([&seat.cores].into_iter()) == 1);
    (confined && used < all).then(|| {
        let share = (all / node.len() as u64).max(2);
        format!(
            "a rank is bound to one core, and its node's ranks use only {used} of {all}; \
             pass `--bind-to none` to mpirun, or `--cpus-per-task {share}` to srun"
        )
    })
}

fn crowding(node: &[&Seat]) -> Option<String> {
    // Each rank with those that may use no hardware thread beyond its own.
    node.iter().find_map(|seat| {
        let cpus = size_of_union([&seat.cpus].into_iter());
        let is_within =
            |other: &&&Seat| size_of_union([&seat.cpus, &other.cpus].into_iter()) == cpus;
        let (ranks, workers) = (node.iter().filter(is_within))
            .fold((0, 0), |(ranks, workers), other| (ranks + 1, workers + other.workers));
        let cores = if cpus == 1 { "1 core".into() } else { format!("{cpus} cores") };
        match cpus / ranks {
            _ if workers <= cpus || cpus == 0 => None,
            0 => Some(format!(
                "{ranks} ranks share {cores}; start fewer on a node, as with `mpirun -n {cpus}`"
            )),
            share => Some(format!("{workers} threads share {cores}; pass `--threads {share}`")),
        }
    })
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    /// On a node of 8 cores, whose hardware threads are k and k + 8.
    fn seat(node: u8, workers: u64, cpus: Range<usize>) -> Seat {
        let cores = set(cpus.clone().map(|cpu| cpu % 8));
        Seat { node: [node; 64], workers, cpus: set(cpus), cores, offered: set(0..8) }
    }

    #[test]
    fn ranks_that_fill_their_cores_get_no_warning() {
        let one_on_each_core: Vec<_> = (0..8).map(|k| seat(0, 1, k..k + 1)).collect();
        let unbound = [seat(0, 8, 0..16), seat(0, 8, 0..16), seat(1, 16, 0..16)];
        for seats in [&one_on_each_core[..], &unbound, &[seat(0, 4, 0..4), seat(0, 4, 4..8)]] {
            assert_eq!(assess(seats), [""; 0]);
        }
    }

    #[test]
    fn each_fault_names_the_flag_that_mends_it() {
        let warning = |seats: &[Seat]| assess(seats).join("\n");
        let idle = warning(&[seat(0, 8, 0..8), seat(1, 1, 0..1), seat(1, 1, 1..2)]);
        assert!(idle.contains("only 2 of 8") && idle.contains("--cpus-per-task 4"), "{idle}");
        let threads = warning(&[seat(0, 3, 0..4), seat(0, 3, 0..4), seat(0, 1, 4..8)]);
        assert_eq!(threads, "6 threads share 4 cores; pass `--threads 2`");
        assert!(warning(&[seat(0, 1, 0..2); 3]).starts_with("3 ranks share 2 cores"));
    }
}
