//! Choosing one release of cuBLAS, cuSOLVER and NVRTC.

use std::ffi::c_int;

use super::library::require;
use super::{blas, compiler, solver};
use crate::{Error, Result};

/// The major versions of CUDA, newest first, each with that of its cuSOLVER.
pub const RELEASES: [(c_int, c_int); 2] = [(13, 12), (12, 11)];

/// Loads the newest release that is all there, and that a driver of this major version can run. A
/// driver runs the libraries and CUBINs of any release up to its own major version.
pub fn choose(driver: c_int) -> Result<()> {
    let mut faults = Vec::new();
    for (cuda, cusolver) in RELEASES.into_iter().filter(|&(cuda, _)| cuda <= driver) {
        match load(cuda, cusolver) {
            Ok(()) => return Ok(()),
            Err(fault) => faults.push(format!("for CUDA {cuda}, {fault}")),
        }
    }
    Err(Error::Failed(match faults.is_empty() {
        true => format!("the driver is too old: it supports CUDA {driver}, and dlaf needs 12.2"),
        false => format!(
            "no whole set of cuBLAS, cuSOLVER and NVRTC that a driver for CUDA {driver} can run is on \
             LD_LIBRARY_PATH: {}",
            faults.join("; ")
        ),
    }))
}

fn load(cuda: c_int, cusolver: c_int) -> std::result::Result<(), String> {
    let found = [
        (&blas::LIBRARY, require(&format!("libcublas.so.{cuda}"), blas::SYMBOLS)?),
        (&solver::LIBRARY, require(&format!("libcusolver.so.{cusolver}"), solver::SYMBOLS)?),
        (&compiler::LIBRARY, require(&format!("libnvrtc.so.{cuda}"), compiler::SYMBOLS)?),
    ];
    found.into_iter().for_each(|(place, library)| _ = place.set(library));
    Ok(())
}
