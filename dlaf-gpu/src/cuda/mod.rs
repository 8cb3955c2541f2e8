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
        // A driver runs the libraries and CUBINs of any release with its own major version.
        let driver = cust::CudaApiVersion::get().explain("asking for the driver's version")?;
        for (library, needed) in [("cuBLAS", blas::load()?), ("NVRTC", compiler::load()?)] {
            if driver.major() < needed {
                return Err(Error::Failed(format!(
                    "the driver is too old: it supports CUDA {}.{}, and {library} is from CUDA {needed}",
                    driver.major(),
                    driver.minor()
                )));
            }
        }
        solver::load()?;
        Device::new(Arc::new(device::Gpu::open(index as u32)?))
    }
}

/// Open MPI and MPICH have this extension, where they were built with it.
pub(crate) fn mpi_is_cuda_aware() -> Option<bool> {
    let query = library::Library::process().symbol("MPIX_Query_cuda_support")?;
    // SAFETY: both declare it as `int (void)`.
    Some(unsafe { std::mem::transmute::<NonNull<c_void>, extern "C" fn() -> c_int>(query)() } != 0)
}
