//! The memory behind tiles, wherever it is.
//!
//! A temporary is taken from its pool only when its first task runs. The graph can therefore run
//! ahead of the work without holding memory.

use std::ptr::NonNull;
use std::sync::OnceLock;

use dlaf_gpu::{Block, Kind, Pinned};
use dlaf_node::{Buffer, Buffers, Pooled};

use crate::device::Gpu;
use crate::{Error, Result};

pub(crate) enum Memory {
    /// A matrix's own, on the host.
    Owned(Buffer),
    /// The user's, at this address.
    Borrowed(std::num::NonZero<usize>),
    Pooled {
        bytes: usize,
        zeroed: bool,
        pool: Buffers,
        taken: OnceLock<Option<Pooled>>,
    },
    /// On the host, where `gpu` can copy from and to it.
    Pinned {
        bytes: usize,
        gpu: Gpu,
        taken: OnceLock<dlaf_gpu::Result<Pinned>>,
    },
    /// One column-major block.
    OnGpu {
        kind: Kind,
        dim: (usize, usize),
        gpu: Gpu,
        taken: OnceLock<dlaf_gpu::Result<Block>>,
    },
}

impl Memory {
    /// The first byte of host memory.
    pub fn start(&self) -> Result<NonNull<u8>> {
        match *self {
            Self::Owned(ref buffer) => Ok(buffer.start()),
            Self::Borrowed(address) => Ok(NonNull::with_exposed_provenance(address)),
            Self::Pooled { bytes, zeroed, ref pool, ref taken } => {
                let take = || {
                    let mut pooled = pool.take(bytes).ok()?;
                    if zeroed {
                        pooled.slice::<u8>(bytes).fill(0);
                    }
                    Some(pooled)
                };
                let pooled = taken.get_or_init(take).as_ref();
                Ok(pooled.ok_or(Error::out_of_memory(bytes as u128))?.start())
            }
            Self::Pinned { bytes, ref gpu, ref taken } => {
                Ok(taken.get_or_init(|| gpu.pinned(bytes)).as_ref().map_err(Clone::clone)?.start())
            }
            Self::OnGpu { .. } => unreachable!("the host cannot touch a GPU's memory"),
        }
    }

    /// All of a GPU's memory.
    pub fn block(&self) -> Result<&Block> {
        let Self::OnGpu { kind, dim, gpu, taken } = self else {
            unreachable!("a GPU works on its own memory")
        };
        Ok(taken.get_or_init(|| gpu.temporary(*kind, *dim)).as_ref().map_err(Clone::clone)?)
    }
}
