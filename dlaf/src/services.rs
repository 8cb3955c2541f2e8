//! What a runtime lends to its calls.

use std::sync::Arc;

use dlaf_comm::Traffic;
use dlaf_kernels::Kernels;

use crate::device::DirectGpu;
use crate::task::{Disturbance, Recording, Scheduler, Timeline};

/// How finely algorithms cut their work. Only tests change it, so that small matrices take all the
/// ways that large ones do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "internal-testing"), expect(dead_code))]
pub(crate) enum Grain {
    #[default]
    Coarse,
    Fine,
    /// The eigenvectors' rows are split among ranks too.
    FineWithHalos,
}

/// What calls use of their runtime. Holding it does not keep the runtime's threads alive.
pub(crate) struct Services {
    pub scheduler: Arc<Scheduler>,
    #[cfg_attr(not(feature = "internal-measuring"), expect(dead_code))]
    pub traffic: Arc<Traffic>,
    pub kernels: Kernels,
    pub kernels_in_modulus: Kernels,
    pub grain: Grain,
    pub timeline: Option<Timeline>,
    pub recording: Option<Arc<Recording>>,
    pub direct_gpu: DirectGpu,
    pub before_kernel: Option<Disturbance>,
}
