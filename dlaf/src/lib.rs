//! Distributed dense linear algebra, driven by graphs of futures.
//!
//! A [`Matrix`] is cut into tiles and dealt over a [`Grid`] of MPI ranks. An algorithm call starts
//! its work and returns at once, and takes each tile as soon as the call before is done with it.
//!
//! ```
//! use dlaf::{BandSize, Matrix, Runtime, Uplo};
//!
//! # fn main() -> dlaf::Result<()> {
//! let mut runtime = Runtime::new()?;
//! let mut grid = runtime.local_grid()?; // or `runtime.grid(2, 3)?` under mpirun
//! let n = 300;
//! let mut a = Matrix::from_fn(&grid, (n, n), |i, j| 1.0 / (1 + i + j) as f64)?;
//! let mut b = Matrix::from_fn(&grid, (n, n), |i, j| 0.5_f64.powi(i.abs_diff(j) as i32))?;
//!
//! // A·x = λ·B·x becomes a standard problem, and then a banded one.
//! dlaf::cholesky(&mut grid, Uplo::Lower, &mut b);
//! dlaf::gen_to_std(&mut grid, Uplo::Lower, &mut a, &b);
//! let reflectors = dlaf::reduction_to_band(&mut grid, Uplo::Lower, &mut a, BandSize::Auto);
//! reflectors.wait()?; // a failed Cholesky would surface here too
//! # Ok(())
//! # }
//! ```
//!
//! A function that takes `&mut Grid` is *collective*: every rank of the grid calls it, in the same
//! order and with matching arguments. If they differ, each gets an [`Error`], not a hang.
//!
//! The feature `cuda` adds the GPU backend, and `hdf5` that file format.

// Each group builds on those below it.
mod algorithms;
mod borrowed;
mod convert;
mod io;
#[cfg(feature = "internal-measuring")]
#[doc(hidden)]
pub mod measuring;
#[cfg(feature = "internal-testing")]
#[doc(hidden)]
pub mod testing;

mod runtime;

mod ops;

mod backend;

mod view;

mod call;

mod matrix;

mod grid;
mod services;

mod device;

mod task;

mod area;
mod error;
mod kernel;
mod scalar;
mod tuning;

pub use algorithms::{
    BandSize, Diagonal, Norm, Op, ProblemType, Reflectors, Side, Triangular, add, cholesky,
    cholesky_solve, conjugate_transpose, copy, gen_to_std, gen_to_std_with, hermitian_multiply,
    hermitian_norm, hermitian_rank_k_update, inverse_from_cholesky, multiply, norm,
    reduction_to_band, scale, transpose, triangular_inverse, triangular_multiply, triangular_solve,
};
pub use algorithms::{
    EigenOptions, PositiveDefinite, Spectrum, Tridiagonal, TridiagonalReflectors,
    back_transform_band_to_tridiagonal, back_transform_reduction_to_band, band_to_tridiagonal,
    eigensolver, generalized_eigensolver, is_graded, tridiagonal_eigensolver,
};
pub use algorithms::{
    Pivots, QrReflectors, adopt_lu, apply_q, cholesky_condition, form_q, inverse_from_lu,
    least_squares, least_squares_with, lu, lu_condition, lu_solve, polar, qr, solve, svd,
    triangular_condition,
};
pub use algorithms::{
    column_norms, column_sums, convert, diagonal, hermitian_function, inner_product, keep_triangle,
    log_determinant, map, mirror_triangle, row_norms, row_sums, scale_columns, scale_rows,
    set_diagonal, shift_diagonal, sum_over_grid, sum_vector_over_grid, trace, zip,
};
pub use borrowed::Region;
pub use call::Pending;
pub use device::Device;
pub use error::{Error, Result};
pub use grid::{Grid, RankOrder};
pub use io::{FileInfo, FileWriter, MatrixFile};
pub use kernel::Kernel;
pub use matrix::{Matrix, Part, PartMut, Tiling, Uplo};
pub use num_complex::Complex;
pub use runtime::{Runtime, RuntimeOptions};
pub use scalar::{Scalar, ScalarType};
pub use {mpi, ndarray};
