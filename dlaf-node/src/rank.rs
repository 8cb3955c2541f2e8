//! How the ranks of a node share it.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZero;

use rustix::thread::sched_getaffinity;
use sysinfo::System;

use crate::openmp::AllPlaces;
use crate::{address_space, memory};

/// One rank's account of its node. Ranks exchange these when they make a grid.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Node {
    host: u64,
    affinity: u64,
    cores: u64,
    /// The node's, with its swap.
    memory: u64,
    /// The control group that limits the rank's memory, and what it allows its processes together.
    group: u64,
    group_memory: u64,
    /// The most that the rank could have, within `ulimit` too.
    own_memory: u64,
    /// What its launcher says is its number on the node, or else [`UNNUMBERED`].
    local_rank: u64,
    /// The rank in `MPI_COMM_WORLD`.
    pub process: u64,
    /// More than the number of any grid that the rank's runtime has made.
    pub grids: u64,
}

/// The memory of a grid's nodes, in bytes. All its ranks have the same figures.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub total: u128,
    /// The least that any one rank could have.
    pub smallest_rank: u128,
}

/// Slurm's comes last, since another launcher's ranks inherit it from their job.
const LOCAL_RANK: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
];
const UNNUMBERED: u64 = u64::MAX;

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Node {
    pub fn here() -> Self {
        let _places = AllPlaces::enter();
        let ((memory, swap), groups) = (memory::installed(), memory::groups());
        let group_memory = groups.confine(memory, swap).total;
        Self {
            host: digest(System::host_name()),
            affinity: digest(sched_getaffinity(None).ok()),
            cores: std::thread::available_parallelism().map_or(1, NonZero::get) as u64,
            memory: memory.plus(swap).total,
            group: digest(groups.tightest()),
            group_memory,
            own_memory: group_memory.min(address_space::limit().unwrap_or(u64::MAX)),
            local_rank: LOCAL_RANK
                .into_iter()
                .find_map(|name| std::env::var(name).ok()?.parse().ok())
                .unwrap_or(UNNUMBERED),
            process: 0,
            grids: 0,
        }
    }

    /// The cores in this rank's affinity mask, divided among the ranks that have the same mask.
    pub fn share_of_cores(&self, all: &[Self]) -> usize {
        let rivals =
            all.iter().filter(|node| (node.host, node.affinity) == (self.host, self.affinity));
        (self.cores as usize / rivals.count().max(1)).max(1)
    }

    /// This rank's number among those of its node: the launcher's, which also counts ranks that
    /// are not in the grid. If that does not tell the node's ranks apart, it is its place among the grid's.
    pub fn rank_on_node(all: &[Self], rank: usize) -> usize {
        let is_neighbour = |node: &&Self| node.host == all[rank].host;
        let mut given = BTreeSet::from([UNNUMBERED]);
        match all.iter().filter(is_neighbour).all(|node| given.insert(node.local_rank)) {
            true => all[rank].local_rank as usize,
            false => all[..rank].iter().filter(is_neighbour).count(),
        }
    }

    pub fn ranks_on_node(all: &[Self], rank: usize) -> usize {
        all.iter().filter(|node| node.host == all[rank].host).count()
    }

    pub fn capacity(all: &[Self]) -> Capacity {
        let mut groups = all.to_vec();
        groups.sort_unstable_by_key(|node| (node.host, node.group, u64::MAX - node.group_memory));
        groups.dedup_by_key(|node| (node.host, node.group));
        let of_host = |groups: &[Self]| {
            let allowed: u128 = groups.iter().map(|node| u128::from(node.group_memory)).sum();
            allowed.min(groups[0].memory.into())
        };
        Capacity {
            total: groups.chunk_by(|a, b| a.host == b.host).map(of_host).sum(),
            smallest_rank: all.iter().map(|node| node.own_memory).min().unwrap_or(0).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_are_shared_only_between_ranks_with_one_mask_and_memory_counts_once_a_node() {
        let node = |host, affinity, cores| Node {
            host,
            affinity,
            cores,
            memory: 100 + host,
            group_memory: 100 + host,
            own_memory: 100 + host,
            ..bytemuck::Zeroable::zeroed()
        };
        let all = [node(1, 7, 8), node(1, 7, 8), node(1, 9, 8), node(2, 7, 1), node(2, 7, 1)];
        assert_eq!(all.map(|node| node.share_of_cores(&all)), [4, 4, 8, 1, 1]);
        let capacity = Node::capacity(&all);
        assert_eq!((capacity.total, capacity.smallest_rank), (203, 101));
    }

    #[test]
    fn a_launchers_numbers_count_only_if_they_tell_the_ranks_of_a_node_apart() {
        let numbers = |given: [u64; 4]| {
            let all = [0, 1, 2, 3].map(|rank| Node {
                host: rank as u64 % 2,
                local_rank: given[rank],
                ..bytemuck::Zeroable::zeroed()
            });
            [0, 1, 2, 3].map(|rank| Node::rank_on_node(&all, rank))
        };
        assert_eq!(numbers([3, 3, 2, 5]), [3, 3, 2, 5]);
        assert_eq!(numbers([0; 4]), [0, 0, 1, 1]);
        assert_eq!(numbers([UNNUMBERED, 3, 2, 5]), [0, 3, 1, 5]);
    }

    #[test]
    fn a_groups_limit_counts_once_and_groups_add_up_to_no_more_than_their_node() {
        let node = |host, group, group_memory| Node {
            host,
            group,
            memory: 100,
            group_memory,
            own_memory: group_memory,
            ..bytemuck::Zeroable::zeroed()
        };
        let total = |all: &[Node]| Node::capacity(all).total;
        assert_eq!(total(&[node(1, 1, 30), node(1, 1, 30), node(2, 1, 30)]), 60);
        assert_eq!(total(&[node(1, 1, 30), node(1, 2, 40)]), 70);
        assert_eq!(total(&[node(1, 1, 80), node(1, 2, 80)]), 100);
    }
}
