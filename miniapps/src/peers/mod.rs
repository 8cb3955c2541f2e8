//! The libraries that dlaf is timed against: ScaLAPACK, and ELPA on its arrays.
//!
//! They are found at run time, so nothing here needs them to build.
#![allow(unsafe_code)]

mod blacs;
mod elpa;
pub mod fortran;
mod scalapack;

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::Path;
use std::time::Instant;

pub use blacs::{Blacs, Local};
use dlaf::{Scalar, Uplo};
use libloading::os::unix::{Library, RTLD_NOW};

use crate::{Failure, Result, World};

/// A shared library, with all that it links.
pub struct Peer(ManuallyDrop<Library>);

/// Who does a job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    Scalapack,
    /// With the number of stages in its eigensolver.
    Elpa(c_int),
}

/// What is done to A. B is only read, but by a generalized eigensolver, and C is written.
#[derive(Clone, Debug)]
pub enum Job {
    /// ELPA leaves the factor in the upper triangle.
    Cholesky,
    /// With a factor B. The faster routine needs a workspace.
    GenToStd {
        with_workspace: bool,
    },
    /// `C := B·A`
    Multiply,
    /// With a triangle B, and BLAS's letters for its side, operation and diagonal.
    Triangular {
        solves: bool,
        letters: [u8; 3],
    },
    /// With the letter for its diagonal.
    TriangularInverse(u8),
    InverseFromFactor,
    /// `C := A`
    Redistribute,
    /// The vectors go into C, which is square, unless that is empty. The problem is generalized unless B is.
    Eigenpairs(Range<usize>),
}

/// What a job has found.
pub struct Done<T: Scalar> {
    /// Those of the slowest rank, without setting up.
    pub seconds: f64,
    /// Each eigenvalue that is known in its place, and zeros for the others.
    pub values: Vec<T::Real>,
    /// The column of C that has the first vector that is wanted.
    pub first_vector: usize,
}

/// The time that the slowest rank takes.
pub fn time(world: &World, work: impl FnOnce()) -> f64 {
    world.barrier();
    let start = Instant::now();
    work();
    world.max(start.elapsed().as_secs_f64())
}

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

    /// Does a job on one triangle of A, B and C. ELPA reads both. Collective.
    pub fn run<T: Scalar>(
        &self,
        world: &World,
        (solver, job, uplo): (Solver, &Job, Uplo),
        operands: [&mut Local<T>; 3],
    ) -> Result<Done<T>> {
        match solver {
            Solver::Scalapack => scalapack::run((self, world), (job, uplo), operands),
            Solver::Elpa(stages) => elpa::run((self, world), (job, stages), operands),
        }
    }
}
