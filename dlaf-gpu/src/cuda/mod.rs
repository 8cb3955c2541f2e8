//! The thin layer on CUDA. Every library is loaded at run time, so a program starts without them.
#![allow(unsafe_code)]

mod blas;
mod compiler;
mod device;
mod event;
mod kernels;
mod libcuda;
mod library;
mod modules;
mod solver;
mod stream;
#[cfg(test)]
mod tests;
mod toolkit;

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::sync::Arc;

use libcuda::Explain;

use crate::{Device, Error, Platform, Result};

/// NVIDIA's GPUs.
pub(crate) struct Cuda;

impl Platform for Cuda {
    fn count(&self) -> Result<usize> {
        libcuda::start()?;
        match cust::device::Device::num_devices().explain("counting devices")? {
            0 => Err(libcuda::no_device()),
            count => Ok(count as usize),
        }
    }

    fn open(&self, index: usize) -> Result<Device> {
        let count = self.count()?;
        if index >= count {
            return Err(Error::Failed(format!(
                "there is no CUDA device {index}; this process sees {count}"
            )));
        }
        toolkit::choose(
            cust::CudaApiVersion::get().explain("asking for the driver's version")?.major(),
        )?;
        Device::new(Arc::new(device::Gpu::open(index as u32)?))
    }
}

/// Open MPI and MPICH say so through an extension. The MPIs of Cray, Intel and MVAPICH may lack that,
/// and are aware when a variable tells them to be.
pub(crate) fn mpi_is_cuda_aware() -> bool {
    let Some(query) = library::Library::process().symbol("MPIX_Query_cuda_support") else {
        let switches = ["MPICH_GPU_SUPPORT_ENABLED", "I_MPI_OFFLOAD", "MV2_USE_CUDA"];
        let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
        return switches.into_iter().any(|name| number(name) > Some(0));
    };
    // SAFETY: both declare it as `int (void)`.
    unsafe { std::mem::transmute::<NonNull<c_void>, extern "C" fn() -> c_int>(query)() != 0 }
}
