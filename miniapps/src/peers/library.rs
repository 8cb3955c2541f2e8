//! Loading a peer, and finding its functions.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::path::Path;

use libloading::os::unix::{Library, RTLD_NOW};

use crate::{Failure, Result};

/// A shared library, with all that it links.
pub struct Peer(ManuallyDrop<Library>);

impl Peer {
    /// What the program has been linked with.
    pub fn linked() -> Self {
        Self(ManuallyDrop::new(Library::this()))
    }

    /// With its own BLAS, even if dlaf has loaded another. It stays loaded, since it may have threads.
    pub fn load(path: &Path) -> Result<Self> {
        Self::open(path, libc::RTLD_DEEPBIND)
    }

    /// With the BLAS and ScaLAPACK that the program has already.
    pub fn load_beside(path: &Path) -> Result<Self> {
        Self::open(path, 0)
    }

    fn open(path: &Path, flags: c_int) -> Result<Self> {
        // SAFETY: the user has named it as a library to run.
        let opened = unsafe { Library::open(Some(path), RTLD_NOW | flags) };
        opened.map(|library| Self(ManuallyDrop::new(library))).map_err(|error| {
            let cause =
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            Failure::Usage(format!("the peer's library cannot be loaded: {cause}"))
        })
    }

    /// # Safety
    ///
    /// `F` is the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller gives the signature.
        let found = unsafe { self.0.get::<F>(name.as_bytes()) };
        found
            .map(|function| *function)
            .map_err(|_| Failure::Usage(format!("the peer's library has no {name}")))
    }

    /// For its BLAS and its OpenMP, as far as it has them.
    pub fn set_threads(&self, threads: usize) {
        for name in [
            "MKL_Set_Num_Threads",
            "openblas_set_num_threads",
            "bli_thread_set_num_threads",
            "omp_set_num_threads",
        ] {
            // SAFETY: each takes one integer, in a register that is wide enough for any.
            let _ = unsafe { self.function::<extern "C" fn(usize)>(name) }.map(|set| set(threads));
        }
    }
}
