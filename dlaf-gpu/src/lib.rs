//! GPUs for `dlaf`: devices, their memory and streams, and operations on dense blocks.
//!
//! This crate knows nothing of distributed matrices or MPI. It exports what `dlaf` needs and
//! changes with it; programs should depend on `dlaf`.
//!
//! - A [`Device`] has pools of memory and streams, and one thread that polls its events and frees.
//! - [`Streams::launch`] queues a [`Routine`] and returns at once. Launches whose blocks overlap run in
//!   the order in which they were queued, whatever streams they are on.
//! - Only a [`Platform`] calls CUDA. All the rest also runs on the tests' stand-in.
// Without a platform, much of it has no caller.
#![cfg_attr(not(any(test, feature = "cuda", feature = "stand-in")), allow(dead_code))]

#[cfg(test)]
mod conformance;
#[cfg_attr(not(feature = "cuda"), path = "unbuilt.rs")]
mod cuda;
mod device;
mod driver;
mod dry;
mod error;
mod hazards;
mod keeper;
mod memory;
mod op;
mod platform;
mod report;
mod rules;
#[cfg(any(test, feature = "stand-in"))]
pub mod stand_in;
mod streams;

use std::sync::Arc;

pub use device::Device;
use dlaf_block::Diagonals;
pub use dry::Dry;
pub use error::{Error, Result};
pub use memory::{Block, Pinned};
pub use op::{Kind, Operand, Routine, Side, Uplo, WIDEST};
pub use platform::Platform;
pub use report::Report;
pub use streams::{Completion, StreamRole, Streams};

/// The GPUs of this node. Nothing is loaded before they are counted.
pub fn cuda() -> Arc<dyn Platform> {
    Arc::new(cuda::Cuda)
}

/// Whether the MPI library in this process is known to send device memory. MPI must have been started.
pub fn mpi_is_cuda_aware() -> bool {
    cuda::mpi_is_cuda_aware()
}
