//! What a runtime lends to its calls.

use std::sync::Arc;

use dlaf_comm::Traffic;

use crate::device::DirectGpu;
use crate::kernel::Kernels;
use crate::task::{Disturbance, Scheduler, Timeline};

/// How finely the eigensolver cuts its work. Only tests change it, so that small matrices take all
/// the ways that large ones do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grain {
    /// The columns of a bulge-chasing task: enough to outweigh its cost, and few enough to stay in
    /// the L2 cache.
    pub chase_columns: usize,
    /// The fewest such tasks in a row that one rank does. Handing the band on to the next rank
    /// costs about as much as several of them.
    pub chase_tasks: usize,
    /// The largest tridiagonal matrix that is not divided.
    pub leaf: usize,
    /// The sweeps that go over the eigenvectors in one step.
    pub sweeps: usize,
    /// The eigenvectors that a rank takes through that stage at a time need not be fewer than this.
    pub pass_bytes: usize,
    /// How much a row that crosses between ranks there counts, beside a reflector's entry.
    pub halo_cost: f64,
    /// The most reflectors of the band reduction that are applied as one.
    pub reflectors: usize,
}

impl Default for Grain {
    fn default() -> Self {
        Self {
            chase_columns: 512,
            chase_tasks: 6,
            leaf: 128,
            sweeps: 96,
            pass_bytes: 32 << 20,
            halo_cost: 1.0,
            reflectors: 256,
        }
    }
}

/// What calls use of their runtime. Holding it does not keep the runtime's threads alive.
pub(crate) struct Services {
    pub scheduler: Arc<Scheduler>,
    pub traffic: Arc<Traffic>,
    pub kernels: Kernels,
    pub grain: Grain,
    pub timeline: Option<Timeline>,
    pub direct_gpu: DirectGpu,
    pub before_kernel: Option<Disturbance>,
}
