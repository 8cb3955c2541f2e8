//! Estimates of the condition number.

use super::factors::Factors;
use super::lu::{Findings, Pivots};
use super::norm::{Norm, measure};
use crate::call::Request;
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Entries, View, check_triangle};
use crate::{Error, Grid, Matrix, Pending, Scalar, Uplo};

/// An estimate of `‖A‖₁·‖A⁻¹‖₁`, from the factors of an [`lu`](crate::lu) and the [1-norm](crate::Norm::One) that A had.
///
/// It is the inverse of what LAPACK's `gecon` gives, by the same method and in O(n²) flops. It is never too
/// large, and seldom more than three times too small. A singular matrix gives infinity. Collective; returns at once.
///
/// # Errors
///
/// [`InvalidArgument`](Error::InvalidArgument) if the norm is negative or NaN, or if `a` is another matrix or has been written
/// since, [`NotSquare`](Error::NotSquare), or the error of the factorization.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Norm, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[0.0, 16.0], [0.5, 0.0]].view())?;
/// let norm = dlaf::norm(&mut grid, Norm::One, &a).wait()?;
/// let pivots = dlaf::lu(&mut grid, &mut a);
/// assert_eq!(dlaf::lu_condition(&mut grid, &pivots, &a, norm).wait()?, 32.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn lu_condition<T: Scalar>(
    grid: &mut Grid,
    pivots: &Pivots<T>,
    a: &Matrix<T>,
    norm: f64,
) -> Pending<f64> {
    start_lu(grid, pivots.found.clone(), &a.any, norm)
}

/// The same from the [`cholesky`](crate::cholesky) factor in one triangle of `a`, as with LAPACK's `pocon`.
///
/// ```
/// use dlaf::{Matrix, Norm, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[16.0, 0.0], [0.0, 0.25]].view())?;
/// let norm = dlaf::hermitian_norm(&mut grid, Norm::One, (Uplo::Lower, &a)).wait()?;
/// dlaf::cholesky(&mut grid, Uplo::Lower, &mut a);
/// assert_eq!(dlaf::cholesky_condition(&mut grid, (Uplo::Lower, &a), norm).wait()?, 64.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn cholesky_condition<T: Scalar>(
    grid: &mut Grid,
    (uplo, a): (Uplo, &Matrix<T>),
    norm: f64,
) -> Pending<f64> {
    start_cholesky(grid, uplo, &a.any, norm)
}

/// The same for a triangle of `a` itself, as with LAPACK's `trcon`. It finds the norm too.
///
/// ```
/// use dlaf::{Matrix, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[4.0, 0.0], [9.0, 0.25]].view())?;
/// assert_eq!(dlaf::triangular_condition(&mut grid, (Uplo::Upper, &a)).wait()?, 16.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn triangular_condition<T: Scalar>(
    grid: &mut Grid,
    (uplo, a): (Uplo, &Matrix<T>),
) -> Pending<f64> {
    start_triangle(grid, uplo, &a.any)
}

fn declare(request: &mut Request, a: &AnyMatrix, norm: f64) {
    request.choice("norm", norm);
    request.run_on(a.device());
    if norm.is_nan() || norm < 0.0 {
        request.require(Err(Error::invalid(format!("{norm:?} is not a norm"))));
    }
}

fn start_lu(grid: &mut Grid, found: Pending<Findings>, a: &AnyMatrix, norm: f64) -> Pending<f64> {
    let mut request = Request::new(grid, "lu_condition");
    found.require_factors(&mut request, a);
    declare(&mut request, a, norm);
    let a = View::from(request.read("A", a, Role::Opaque));
    let estimate = request.start(async move |call| {
        Factors::Lu(a, found.value().await?.rows).condition(&call, norm).await
    });
    estimate.unless_failed()
}

fn start_cholesky(grid: &mut Grid, uplo: Uplo, a: &AnyMatrix, norm: f64) -> Pending<f64> {
    let mut request = Request::new(grid, "cholesky_condition");
    request.choice("triangle", uplo);
    request.require_square("A", a.size());
    declare(&mut request, a, norm);
    let l = uplo.factor(uplo.view(request.read("A", a, Role::Factor(uplo))));
    let estimate = request.start(async move |call| {
        check_triangle(&call, "A", &l);
        Factors::Cholesky(l).condition(&call, norm).await
    });
    estimate.unless_failed()
}

fn start_triangle(grid: &mut Grid, uplo: Uplo, a: &AnyMatrix) -> Pending<f64> {
    let mut request = Request::new(grid, "triangular_condition");
    request.choice("triangle", uplo);
    request.require_square("A", a.size());
    request.run_on(a.device());
    let a = View::from(request.read("A", a, Role::Triangular(uplo)));
    let estimate = request.start(async move |call| {
        let triangle = if uplo == Uplo::Lower { a.as_lower() } else { a.as_upper() };
        check_triangle(&call, "A", &triangle);
        let norm = measure(&call, Norm::One, &[(a, Entries::on(triangle.stored()))]).await?;
        Factors::Triangle(triangle).condition(&call, norm).await
    });
    estimate.unless_failed()
}
