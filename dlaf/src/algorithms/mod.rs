//! The algorithms. Each is written once, and serves every grid, triangle and scalar.

mod cholesky;
mod condition;
mod diagonal;
mod eigensolver;
mod entrywise;
mod factors;
mod gen_to_std;
mod halves;
mod in_place;
mod inverse;
mod least_squares;
mod lu;
mod map;
mod multiply;
mod norm;
mod options;
mod polar;
mod qr;
mod reduction_to_band;
mod solve;
mod sums;
mod svd;
mod taus;
mod triangular;
mod unitary;
mod vector;
mod weights;

pub use cholesky::cholesky;
pub use condition::{cholesky_condition, lu_condition, triangular_condition};
pub use diagonal::{diagonal, log_determinant, set_diagonal, shift_diagonal, trace};
pub use eigensolver::{
    EigenOptions, PositiveDefinite, Spectrum, Tridiagonal, TridiagonalReflectors,
    back_transform_band_to_tridiagonal, back_transform_reduction_to_band, band_to_tridiagonal,
    eigensolver, generalized_eigensolver, is_graded, tridiagonal_eigensolver,
};
pub use entrywise::{add, conjugate_transpose, copy, scale, transpose};
pub use gen_to_std::{gen_to_std, gen_to_std_with};
pub use halves::{keep_triangle, mirror_triangle};
pub use inverse::{inverse_from_cholesky, triangular_inverse};
pub use least_squares::{least_squares, least_squares_with};
pub use lu::{Pivots, adopt_lu, inverse_from_lu, lu, lu_solve};
pub use map::{convert, map, zip};
pub use multiply::{hermitian_multiply, hermitian_rank_k_update, multiply};
pub use norm::{Norm, column_norms, hermitian_norm, norm, row_norms};
pub use options::{Diagonal, Op, ProblemType, Side, Triangular};
pub use polar::polar;
pub use qr::{QrReflectors, apply_q, form_q, qr};
pub use reduction_to_band::{BandSize, Reflectors, reduction_to_band};
pub use solve::solve;
pub use sums::{column_sums, inner_product, row_sums, sum_over_grid, sum_vector_over_grid};
pub use svd::svd;
pub use triangular::{cholesky_solve, triangular_multiply, triangular_solve};
pub use weights::{hermitian_function, scale_columns, scale_rows};
