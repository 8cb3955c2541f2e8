//! Binds the ranks as mpirun would. It cannot do so itself, since one process needs all the cores.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// While it lives, this thread and those that it starts keep to their rank's share of the cores.
pub struct Binding(CpuSet);

impl Binding {
    /// Ranks that outnumber the cores stay unbound.
    pub fn new(rank: usize, ranks: usize) -> Self {
        let all = sched_getaffinity(None).expect("a thread may read its own");
        let cores: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&core| all.is_set(core)).collect();
        let (each, mut own) = (cores.len() / ranks, CpuSet::new());
        cores.iter().skip(rank * each).take(each).for_each(|&core| own.set(core));
        if each > 0 {
            sched_setaffinity(None, &own).expect("it may use these cores");
        }
        Self(all)
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        sched_setaffinity(None, &self.0).expect("it had these cores");
    }
}
