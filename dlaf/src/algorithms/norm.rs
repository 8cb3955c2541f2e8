//! Matrix norms.

use dlaf_kernels::Total;

use super::options::Op;
use crate::call::{Call, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Entries, View};
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

/// A measure of a matrix's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The largest magnitude of an entry.
    Max,
    /// The largest sum of the magnitudes in a column.
    One,
    /// The largest sum of the magnitudes in a row.
    Infinity,
    /// The root of the sum of the squares of all magnitudes.
    Frobenius,
}

/// A norm of A, computed in `f64`, with the same bits on every rank.
///
/// It is NaN if any part of an entry is. Otherwise it is infinite only if an entry is, or if the
/// norm itself is beyond `f64`. Collective; returns at once.
///
/// # Errors
///
/// That of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Norm, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[3.0, -4.0]].view())?;
/// assert_eq!(dlaf::norm(&mut grid, Norm::Frobenius, &a).wait()?, 5.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn norm<T: Scalar>(grid: &mut Grid, norm: Norm, a: &Matrix<T>) -> Pending<f64> {
    start(grid, norm, None, &a.any)
}

/// Like [`norm`], for the Hermitian matrix that has one triangle of `a`, which must be square.
///
/// ```
/// use dlaf::{Matrix, Norm, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[1.0, f64::NAN], [2.0, 3.0]].view())?;
/// assert_eq!(dlaf::hermitian_norm(&mut grid, Norm::One, (Uplo::Lower, &a)).wait()?, 5.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn hermitian_norm<T: Scalar>(
    grid: &mut Grid,
    norm: Norm,
    (uplo, a): (Uplo, &Matrix<T>),
) -> Pending<f64> {
    start(grid, norm, Some(uplo), &a.any)
}

/// A norm of each row, taken as a vector: [`Norm::One`] is the sum of its magnitudes, [`Norm::Frobenius`]
/// its Euclidean length, and the other two its largest magnitude. Otherwise like [`norm`].
///
/// ```
/// use dlaf::{Matrix, Norm, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[3.0, -4.0], [0.0, 1.0]].view())?;
/// assert_eq!(dlaf::row_norms(&mut grid, Norm::Frobenius, &a).wait()?, [5.0, 1.0]);
/// assert_eq!(dlaf::column_norms(&mut grid, Norm::One, &a).wait()?, [3.0, 5.0]);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn row_norms<T: Scalar>(grid: &mut Grid, norm: Norm, a: &Matrix<T>) -> Pending<Vec<f64>> {
    start_by_columns(Request::new(grid, "row_norms"), norm, (Op::Transpose, &a.any))
}

/// Like [`row_norms`], for each column.
#[must_use]
pub fn column_norms<T: Scalar>(grid: &mut Grid, norm: Norm, a: &Matrix<T>) -> Pending<Vec<f64>> {
    start_by_columns(Request::new(grid, "column_norms"), norm, (Op::None, &a.any))
}

fn start_by_columns(
    mut request: Request,
    norm: Norm,
    (op, a): (Op, &AnyMatrix),
) -> Pending<Vec<f64>> {
    request.choice("norm", norm);
    request.run_on(a.device());
    let a = op.apply(request.read("A", a, Role::General)).view;
    request.start(async move |call| measure_columns(&call, norm, &a).await).unless_failed()
}

async fn measure_columns(call: &Call, norm: Norm, a: &View) -> Option<Vec<f64>> {
    let totals = |scale, how| a.column_totals(call, Entries::ALL, scale, how);
    if norm != Norm::Frobenius {
        return totals(1.0, if norm == Norm::One { Total::Sum } else { Total::Largest }).await;
    }
    // For each column, one of three powers of two keeps the squares that matter in range.
    let (largest, far) = (totals(1.0, Total::Largest).await?, 2_f64.powi(300));
    let scales = [1.0, far * far, (far * far).recip()];
    let choice =
        |most: f64| usize::from(0.0 < most && most < far.recip()) + 2 * usize::from(most > far);
    let mut lengths = largest.clone();
    for (index, scale) in scales.into_iter().enumerate() {
        if largest.iter().any(|&most| choice(most) == index) {
            for (j, sum) in totals(scale, Total::SumOfSquares).await?.into_iter().enumerate() {
                if choice(largest[j]) == index {
                    lengths[j] = sum.sqrt() / scale;
                }
            }
        }
    }
    Some(lengths)
}

fn start(grid: &mut Grid, norm: Norm, uplo: Option<Uplo>, a: &AnyMatrix) -> Pending<f64> {
    let mut request = Request::new(grid, uplo.map_or("norm", |_| "hermitian_norm"));
    request.choice("norm", norm);
    request.choice("triangle", uplo);
    request.run_on(a.device());
    let (size, a) = (a.size(), request.read("A", a, uplo.map_or(Role::General, Role::Hermitian)));
    let parts = match uplo {
        None => vec![(View::from(a).t_if(norm == Norm::Infinity), Entries::ALL)],
        Some(uplo) => {
            request.require_square("A", size);
            let a = uplo.view(a);
            vec![(a.t(), Entries::MIRRORED), (a, Entries::HERMITIAN)]
        }
    };
    request.start(async move |call| measure(&call, norm, &parts).await).unless_failed()
}

pub(super) async fn measure(call: &Call, norm: Norm, parts: &[(View, Entries)]) -> Option<f64> {
    let largest = |totals: Vec<f64>| totals.into_iter().fold(0.0, |a, b| Total::Largest.join(a, b));
    if let Norm::One | Norm::Infinity = norm {
        return column_totals(call, parts, 1.0, Total::Sum).await.map(largest);
    }
    let most = largest(column_totals(call, parts, 1.0, Total::Largest).await?);
    if norm == Norm::Max || most == 0.0 || !most.is_finite() {
        return Some(most);
    }
    // A power of two, which is exact, keeps the squares that matter in range.
    let scale = f64::from_bits((2046 - (most.to_bits() >> 52)).max(1) << 52);
    let squares = column_totals(call, parts, scale, Total::SumOfSquares).await?;
    Some(squares.iter().sum::<f64>().sqrt() / scale)
}

async fn column_totals(
    call: &Call,
    parts: &[(View, Entries)],
    scale: f64,
    how: Total,
) -> Option<Vec<f64>> {
    let mut totals = vec![0.0; parts[0].0.cols.len()];
    for (part, entries) in parts {
        let terms = part.column_totals(call, *entries, scale, how).await?;
        totals.iter_mut().zip(terms).for_each(|(total, term)| *total = how.join(*total, term));
    }
    Some(totals)
}
