//! `dlaf._core`: the library's routines under their own names. The package's Python source gives them SciPy's forms.
#![cfg(feature = "python")]

mod errors;
mod grid;
mod matrix;
mod operand;
mod routines;
mod runtime;
mod scalar;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        grid::Grid,
        matrix::Matrix,
        routines::{
            add, cholesky, cholesky_condition, cholesky_solve, column_norms, convert, diagonal,
            eigensolver, hermitian_norm, keep_triangle, least_squares, lu, lu_solve,
            mirror_triangle, multiply, polar, qr, scale_rows, set_diagonal, shift_diagonal, solve,
            sum_over_grid, svd, trace, triangular_condition, triangular_solve,
        },
        runtime::{Runtime, abort_other_ranks, mpi_library},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
