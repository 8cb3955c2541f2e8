//! What a peer is asked to do, and what it gives back.

use std::ops::Range;
use std::time::Instant;

use dlaf::Scalar;

use crate::World;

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
    Lu,
    /// Unless C is empty, it gets the thin Q afterwards.
    Qr,
    /// Unless they are empty, B gets the thin U and C the thin Vᴴ.
    Svd,
}

/// What a job has found.
pub struct Done<T: Scalar> {
    /// Those of the slowest rank, without setting up.
    pub seconds: f64,
    /// The singular values, or each eigenvalue that is known in its place and zeros for the others.
    pub values: Vec<T::Real>,
    /// The column of C that has the first vector that is wanted.
    pub first_vector: usize,
    /// Those of an LU, from 0.
    pub pivots: Vec<usize>,
}

/// The time that the slowest rank takes.
pub fn time(world: &World, work: impl FnOnce()) -> f64 {
    world.barrier();
    let start = Instant::now();
    work();
    world.max(start.elapsed().as_secs_f64())
}
