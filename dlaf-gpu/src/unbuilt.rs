//! What takes the place of the `cuda` module in a build without that feature.

use crate::{Device, Error, Platform, Result};

pub(crate) struct Cuda;

fn unbuilt() -> Error {
    Error::Failed("this build has no CUDA backend; build with `--features cuda`".into())
}

impl Platform for Cuda {
    fn count(&self) -> Result<usize> {
        Err(unbuilt())
    }

    fn open(&self, _index: usize) -> Result<Device> {
        Err(unbuilt())
    }
}

pub(crate) fn mpi_is_cuda_aware() -> bool {
    false
}
