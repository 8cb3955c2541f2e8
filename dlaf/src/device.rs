//! Where a matrix lives, and a runtime's GPUs.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Once, OnceLock};

use dlaf_comm::Origin;
pub(crate) use dlaf_gpu::Device as Gpu;
use dlaf_gpu::{Kind, Platform, StreamRole, Streams};

use crate::task::{Disturbance, Urgency};
use crate::tuning::{self, Tuning};
use crate::{Error, Result, ScalarType};

/// The host, or a GPU from [`Runtime::gpu`](crate::Runtime::gpu).
///
/// A call runs on the device of the matrix that it writes. Operands that are elsewhere are copied
/// there as they are needed.
#[derive(Clone, PartialEq)]
pub struct Device(pub(crate) Option<Gpu>);

impl Device {
    /// The processor and its memory.
    pub const HOST: Self = Self(None);

    /// Whether it is not the host.
    pub fn is_gpu(&self) -> bool {
        self.0.is_some()
    }

    /// Fails unless there is room for temporaries. A GPU says so itself, when they are made.
    pub(crate) fn check_free_memory(&self, bytes: usize) -> Result<()> {
        if self.is_gpu() { Ok(()) } else { Ok(dlaf_node::check_free_memory(bytes)?) }
    }

    pub(crate) fn tuning(&self) -> &'static Tuning {
        if self.is_gpu() { &tuning::GPU } else { &tuning::HOST }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0.as_ref().map_or("host".into(), Gpu::name))
    }
}

pub(crate) fn kind_of(scalar: ScalarType) -> Kind {
    match scalar {
        ScalarType::F32 => Kind::F32,
        ScalarType::F64 => Kind::F64,
        ScalarType::ComplexF32 => Kind::ComplexF32,
        ScalarType::ComplexF64 => Kind::ComplexF64,
    }
}

/// A call's streams on each GPU that it uses.
#[derive(Default)]
pub(crate) struct Launches {
    streams: Vec<(Gpu, Arc<Streams>)>,
    bulk: usize,
}

impl Launches {
    pub fn streams(&mut self, gpu: &Gpu) -> Arc<Streams> {
        let index = self.streams.iter().position(|(known, _)| known == gpu).unwrap_or_else(|| {
            self.streams.push((gpu.clone(), Arc::new(Streams::new(gpu))));
            self.streams.len() - 1
        });
        Arc::clone(&self.streams[index].1)
    }

    /// Bulk work takes turns at its streams.
    pub fn next_role(&mut self, urgency: Urgency) -> StreamRole {
        self.bulk += usize::from(urgency == Urgency::Bulk);
        if urgency == Urgency::Bulk { StreamRole::Bulk(self.bulk) } else { StreamRole::Critical }
    }
}

/// The GPU whose memory MPI is given directly, if there is one.
#[derive(Clone, Default)]
pub(crate) struct DirectGpu(Arc<OnceLock<Gpu>>);

impl DirectGpu {
    pub fn is(&self, gpu: &Gpu) -> bool {
        self.0.get() == Some(gpu)
    }

    pub fn choose(&self, gpu: &Gpu) {
        self.0.get_or_init(|| gpu.clone());
    }

    /// A hook for the executor, which runs `next` as well. MPI needs the GPU's context to be
    /// current on the thread that calls it.
    pub fn before_posting(&self, next: Option<Disturbance>) -> Disturbance {
        let (chosen, once) = (Arc::clone(&self.0), Once::new());
        Arc::new(move || {
            if let Some(gpu) = chosen.get() {
                // A context that cannot be entered fails every launch too, with the reason.
                once.call_once(|| _ = gpu.claim_thread());
            }
            next.iter().for_each(|hook| hook());
        })
    }
}

/// The GPUs that a runtime has opened. Each has its own pools.
pub(crate) struct Gpus {
    platform: Arc<dyn Platform>,
    open: BTreeMap<usize, Gpu>,
    origin: Origin,
}

impl Gpus {
    pub fn new(platform: Option<Arc<dyn Platform>>) -> Self {
        let platform = platform.unwrap_or_else(dlaf_gpu::cuda);
        Self { platform, open: BTreeMap::new(), origin: Origin::default() }
    }

    /// The GPU of the given number, or else the one for the `rank_on_node`.
    pub fn open(&mut self, number: Option<usize>, rank_on_node: usize) -> Result<Gpu> {
        self.origin.check().map_err(Error::from_comm)?;
        let count = self.platform.count()?;
        let number = number.unwrap_or(rank_on_node % count);
        if number >= count {
            let reason = format!("there is no CUDA device {number}; this rank sees {count}");
            return Err(Error::Gpu { reason });
        }
        if !self.open.contains_key(&number) {
            self.open.insert(number, self.platform.open(number)?);
        }
        Ok(self.open[&number].clone())
    }
}

impl Drop for Gpus {
    fn drop(&mut self) {
        let open = std::mem::take(&mut self.open);
        match self.origin.check() {
            Ok(()) => open.into_values().for_each(Gpu::close),
            Err(_) => std::mem::forget(open),
        }
    }
}
