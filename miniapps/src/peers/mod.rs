//! The libraries that dlaf is timed against: ScaLAPACK, and ELPA on its arrays.
//!
//! They are found at run time, so nothing here needs them to build.
#![allow(unsafe_code)]

mod blacs;
mod elpa;
pub mod fortran;
mod job;
mod library;
mod rectangles;
mod scalapack;

use std::ffi::c_int;

pub use blacs::{Blacs, Local};
use dlaf::{Scalar, Uplo};
pub use job::{Done, Job, time};
pub use library::Peer;

use crate::{Result, World};

/// Who does a job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    Scalapack,
    /// With the number of stages in its eigensolver.
    Elpa(c_int),
}

impl Solver {
    /// After each column. A leading dimension that is a power of two would slow ScaLAPACK down, and ELPA takes none.
    pub fn padding(self) -> usize {
        if self == Self::Scalapack { 8 } else { 0 }
    }
}

impl Peer {
    /// Does a job on one triangle of A, B and C. ELPA reads both. Collective.
    pub fn run<T: Scalar>(
        &self,
        world: &World,
        (solver, job, uplo): (Solver, &Job, Uplo),
        operands: [&mut Local<T>; 3],
    ) -> Result<Done<T>> {
        match solver {
            _ if matches!(job, Job::Lu | Job::Qr | Job::Svd) => {
                rectangles::run((self, world), job, operands)
            }
            Solver::Scalapack => scalapack::run((self, world), (job, uplo), operands),
            Solver::Elpa(stages) => elpa::run((self, world), (job, stages), operands),
        }
    }
}
