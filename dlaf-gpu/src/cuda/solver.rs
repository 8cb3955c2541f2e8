//! cuSOLVER, through its typed routines, which need no workspace on the host.

use std::ffi::c_int;
use std::sync::OnceLock;

use cudarc::cusolver::sys::{
    self, cublasFillMode_t, cusolverDeterministicMode_t, cusolverStatus_t,
};
use cust::sys::CUstream;

use super::blas::{HANDLE_BYTES, for_kind};
use super::library::{Library, call};
use crate::driver::{Extras, Raw};
use crate::{Error, Kind, Result};

const LOWER: cublasFillMode_t = cublasFillMode_t::CUBLAS_FILL_MODE_LOWER;

pub static LIBRARY: OnceLock<Library> = OnceLock::new();
pub const SYMBOLS: &[&str] = &[
    "cusolverDnCreate",
    "cusolverDnDestroy",
    "cusolverDnSetStream",
    "cusolverDnSetDeterministicMode",
    "cusolverDn?potrf",
    "cusolverDn?potrf_bufferSize",
];

fn check(status: cusolverStatus_t, doing: &str) -> Result<()> {
    match status {
        cusolverStatus_t::CUSOLVER_STATUS_SUCCESS => Ok(()),
        cusolverStatus_t::CUSOLVER_STATUS_ALLOC_FAILED => Err(Error::OutOfMemory(HANDLE_BYTES)),
        _ => Err(Error::Failed(format!("CUDA's cuSOLVER failed in {doing}: {status:?}"))),
    }
}

/// The number of scalars that a query for the size of a workspace gives.
fn size(doing: &str, query: impl FnOnce(*mut c_int) -> cusolverStatus_t) -> Result<usize> {
    let mut scalars = 0;
    check(query(&mut scalars), doing)?;
    let overflow = |_| format!("the block is too large for {doing} in CUDA's cuSOLVER");
    usize::try_from(scalars).map_err(overflow).map_err(Error::Failed)
}

/// A handle that stays on one stream.
///
/// For each factorization, the block and the extras must be the device's memory until the work has
/// completed, and the workspace must have the size that was asked for. `info` goes to the report.
pub struct Solver(sys::cusolverDnHandle_t);

#[rustfmt::skip]
impl Solver {
    pub fn new(stream: CUstream) -> Result<Self> {
        let (mut handle, doing) = (std::ptr::null_mut(), "making a handle");
        let mode = cusolverDeterministicMode_t::CUSOLVER_DETERMINISTIC_RESULTS;
        // SAFETY: the context is current, and the stream outlives the handle.
        unsafe {
            check(call!(cusolverDnCreate(&mut handle)), doing)?;
            let solver = Self(handle);
            check(call!(cusolverDnSetStream(handle, stream.cast())), doing)?;
            check(call!(cusolverDnSetDeterministicMode(handle, mode)), doing)?;
            Ok(solver)
        }
    }

    pub fn potrf_size(&self, kind: Kind, a: Raw) -> Result<usize> {
        // SAFETY: it only writes `scalars`.
        size("potrf", |scalars| unsafe {
            for_kind!(kind, [
                cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize,
                cusolverDnCpotrf_bufferSize, cusolverDnZpotrf_bufferSize
            ](self.0, LOWER, a.rows as _, a.address as _, a.stride as _, scalars))
        })
    }

    /// In the lower triangle.
    pub unsafe fn potrf(&self, kind: Kind, a: Raw, extras: Extras) -> Result<()> {
        // SAFETY: the caller answers for the memory.
        check(unsafe {
            for_kind!(kind, [cusolverDnSpotrf, cusolverDnDpotrf, cusolverDnCpotrf, cusolverDnZpotrf](
                self.0, LOWER, a.rows as _, a.address as _, a.stride as _,
                extras.workspace as _, (extras.workspace_bytes / kind.bytes()) as _, extras.report as _,
            ))
        }, "potrf")
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and its context is current.
        unsafe { call!(cusolverDnDestroy(self.0)) };
    }
}
