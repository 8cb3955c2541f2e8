//! Copies of matrices with changed entries.

use dlaf::{Diagonal, Grid, Matrix, Scalar, Tiling, Uplo};

use crate::Result;

/// Minus log₂ of the smallest normal number.
pub fn exponent_range<T: Scalar>() -> f64 {
    f64::from(1 - if size_of::<T::Real>() == 4 { f32::MIN_EXP } else { f64::MIN_EXP })
}

/// `entry`·2^`log`, where the factor itself may be out of range.
pub fn scaled<T: Scalar>(entry: T, log: f64) -> T {
    let half = (log / 2.0).round();
    T::from_complex(entry.to_complex() * half.exp2() * (log - half).exp2())
}

/// A copy with each entry (i, j) changed by `change`.
pub fn mapped<T: Scalar>(
    grid: &mut Grid,
    matrix: &Matrix<T>,
    change: impl Fn(usize, usize, T) -> T,
) -> Result<Matrix<T>> {
    let (rows, cols, (block, source)) =
        (matrix.local_rows(), matrix.local_cols(), (matrix.block_size(), matrix.source_rank()));
    // A rank that has no memory for its part still takes part, so that all get an error.
    let mut part = matrix.to_local_array().unwrap_or_else(|_| dlaf::ndarray::Array2::zeros((0, 0)));
    part.indexed_iter_mut().for_each(|((i, j), entry)| *entry = change(rows[i], cols[j], *entry));
    let tiling = Tiling::new().block_size(block.0, block.1).source_rank(source.0, source.1);
    Matrix::from_local_array(grid, matrix.size(), tiling, part.view()).map_err(
        |error| match error {
            dlaf::Error::ShapeMismatch { .. } => {
                crate::Failure::Computation("out of memory for the check's copy of a matrix".into())
            }
            error => error.into(),
        },
    )
}

/// The entries of one triangle that lie within `band` of the diagonal, with zeros around them.
pub fn banded<T: Scalar>(
    grid: &mut Grid,
    (uplo, matrix): (Uplo, &Matrix<T>),
    band: usize,
) -> Result<Matrix<T>> {
    mapped(grid, matrix, |i, j, entry| {
        if distance(uplo, i, j).is_some_and(|far| far <= band) { entry } else { T::zero() }
    })
}

/// A triangle written out in full. Without a `diagonal`, it is a Cholesky factor, whose own is real.
pub fn triangle<T: Scalar>(
    grid: &mut Grid,
    (uplo, matrix): (Uplo, &Matrix<T>),
    diagonal: Option<Diagonal>,
) -> Result<Matrix<T>> {
    mapped(grid, matrix, |i, j, entry| match (distance(uplo, i, j), diagonal) {
        (None, _) => T::zero(),
        (Some(0), None) => T::from_complex(entry.to_complex().re.into()),
        (Some(0), Some(Diagonal::Unit)) => T::one(),
        _ => entry,
    })
}

/// How far from the diagonal an entry of the triangle is.
pub fn distance(uplo: Uplo, i: usize, j: usize) -> Option<usize> {
    if uplo == Uplo::Lower { i.checked_sub(j) } else { j.checked_sub(i) }
}
