//! The Hermitian eigensolvers.
//!
//! ```text
//!  A, B ──gen-to-std──▶ A ──to band──▶ band ──chase──▶ T ──divide and conquer──▶ λ
//!   Z ◀──solve with L── Z ◀─back to full─ Z ◀─back to band─ Z ◀──────┘
//! ```

pub(super) mod back_to_band;
pub(super) mod back_to_full;
pub(super) mod chase;
pub(super) mod grading;
mod options;
mod pair;
mod spectrum;
pub(super) mod tridiagonal;

pub use back_to_band::back_transform_band_to_tridiagonal;
pub use back_to_full::back_transform_reduction_to_band;
pub use chase::{TridiagonalReflectors, band_to_tridiagonal};
pub use grading::query::is_graded;
pub use options::{EigenOptions, PositiveDefinite};
use pair::Pair;
pub use spectrum::Spectrum;
use spectrum::Stopwatch;
pub use tridiagonal::{Tridiagonal, tridiagonal_eigensolver};

use super::in_place::{square_operand, square_tiled_copy};
use super::reduction_to_band;
use super::reflectors::Scalars;
use crate::call::{Call, Change, Request};
use crate::kernel::Blend;
use crate::matrix::{Kind, Role, Undo};
use crate::view::{Scaling, View, check_input, redistribute};
use crate::{Device, Grid, Matrix, Pending, Scalar, Uplo};

/// Solves `A·z = λ·z` for the Hermitian A that has the `uplo` triangle of `a`, which is destroyed.
///
/// If there is a `z`, the wanted eigenvectors go into its first columns, orthonormal, and any
/// others become zero. It has A's rows, and may have any tiling. That takes about 4n³/3 flops for
/// the eigenvalues, and up to 5n² more for each eigenvector. Collective; returns at once.
///
/// Each eigenvalue is right to a small multiple of n·ε·‖A‖. The rows of a [graded](is_graded)
/// matrix may be in any order: they are sorted meanwhile, so that its small eigenvalues have digits
/// of their own as well. Those are lost, as in LAPACK, if several large rows are of about one size.
///
/// # Errors
///
/// [`NotFinite`](crate::Error::NotFinite), [`NotSquare`](crate::Error::NotSquare),
/// [`InvalidArgument`](crate::Error::InvalidArgument) for a range outside the matrix,
/// [`ShapeMismatch`](crate::Error::ShapeMismatch) if `z` has too few columns,
/// [`Overflow`](crate::Error::Overflow) if any eigenvalue is too large for its type,
/// [`NoConvergence`](crate::Error::NoConvergence), or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{EigenOptions, Matrix, Uplo};
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let mut ones = Matrix::from_fn(&grid, (4, 4), |_, _| 1.0_f64)?;
/// let mut z = Matrix::zeros(&grid, (4, 1))?;
/// let largest = EigenOptions::new().indices(3..4);
/// let spectrum = dlaf::eigensolver(&mut grid, Uplo::Lower, &mut ones, largest, Some(&mut z)).wait()?;
/// assert!((spectrum.values()[0] - 4.0).abs() < 1e-14);
/// assert!(z.to_array(&mut grid)?.iter().all(|entry| (entry.abs() - 0.5).abs() < 1e-14));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn eigensolver<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &mut Matrix<T>,
    options: EigenOptions,
    z: Option<&mut Matrix<T>>,
) -> Pending<Spectrum<T>> {
    (T::algorithms().eigensolver)(grid, uplo, a, None, options, z)
}

/// Solves `A·z = λ·B·z`, or another [type of problem](EigenOptions::problem_type). Otherwise like
/// [`eigensolver`].
///
/// The eigenvectors have `Zᴴ·B·Z = I`, or `Zᴴ·B⁻¹·Z = I` for type 3, as in LAPACK. Nothing is
/// written to `a` or `z` until B is known to be positive definite.
///
/// # Errors
///
/// Also those of [`cholesky`](crate::cholesky) on B, and of [`gen_to_std`](crate::gen_to_std).
///
/// # Examples
///
/// ```
/// use dlaf::{EigenOptions, Matrix, PositiveDefinite, Uplo};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let diagonal = |grid: &_, x| Matrix::from_fn(grid, (3, 3), |i, j| if i == j { x } else { 0.0 });
/// let (mut a, mut b) = (diagonal(&grid, 8.0)?, diagonal(&grid, 4.0)?);
/// let (uplo, all) = (Uplo::Lower, EigenOptions::new());
/// let first = dlaf::generalized_eigensolver(&mut grid, uplo, &mut a, PositiveDefinite::Matrix(&mut b), all, None);
///
/// // B stays factored for the next A.
/// let mut a = diagonal(&grid, 12.0)?;
/// let second = dlaf::generalized_eigensolver(&mut grid, uplo, &mut a, PositiveDefinite::Factor(&b), all, None);
/// assert_eq!((first.wait()?.values()[0], second.wait()?.values()[0]), (2.0, 3.0));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn generalized_eigensolver<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &mut Matrix<T>,
    b: PositiveDefinite<T>,
    options: EigenOptions,
    z: Option<&mut Matrix<T>>,
) -> Pending<Spectrum<T>> {
    (T::algorithms().eigensolver)(grid, uplo, a, Some(b), options, z)
}

/// An operand, and the device on which the stages that write it run.
type Placed<T> = (View<T>, Device);

struct Problem<T> {
    uplo: Uplo,
    band: usize,
    options: EigenOptions,
    /// With a device if it is yet to be factored.
    b: Option<(View<T>, Option<Device>)>,
    z: Option<Placed<T>>,
}

pub(super) fn start<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &mut Matrix<T>,
    b: Option<PositiveDefinite<T>>,
    options: EigenOptions,
    z: Option<&mut Matrix<T>>,
) -> Pending<Spectrum<T>> {
    let mut request =
        Request::new(grid, if b.is_some() { "generalized_eigensolver" } else { "eigensolver" });
    let (size, band, device) = (a.size(), options.band.for_matrix(a), a.device().clone());
    request.choice("triangle", uplo);
    request.choice("problem type", options.problem);
    reduction_to_band::declare_band(&mut request, band);
    let (name, hermitian) = (request.name(), Role::Hermitian(uplo));
    let leaving = |matrix: &Matrix<T>, kind| {
        Change::of(hermitian).leaving(matrix.contents().leaving(name, (uplo, hermitian), kind))
    };
    let change =
        leaving(a, Kind::Rubble).undo(if b.is_some() { Undo::IfSpared } else { Undo::IfRefused });
    let a = square_operand(&mut request, uplo, ("A", a), change).kept();
    let b = b.map(|b| {
        request.option(
            "form of B",
            if matches!(b, PositiveDefinite::Factor(_)) { "its factor" } else { "itself" },
        );
        let (found, view, device) = match b {
            PositiveDefinite::Factor(l) => {
                (l.size(), uplo.view(request.read("B", l, Role::Factor(uplo))), None)
            }
            PositiveDefinite::Matrix(b) => {
                let change = leaving(b, Kind::Factor);
                (
                    b.size(),
                    square_operand(&mut request, uplo, ("B", b), change),
                    Some(b.device().clone()),
                )
            }
        };
        let mut shapes = vec![("A", size, ('n', 'n')), ("B", found, ('n', 'n'))];
        // Z may show which of the two is wrong. By itself it is checked against the wanted range.
        shapes.extend(z.as_ref().filter(|_| found != size).map(|z| ("Z", z.size(), ('n', 'k'))));
        request.require_shapes(&shapes);
        (view.kept(), device)
    });
    let z_device = z.as_ref().map(|z| z.device().clone());
    let z = options.declare(&mut request, size.0, z).zip(z_device);
    request.run_on(&device);
    let problem = Problem { uplo, band, options, b, z };
    request.start(|call| async move {
        // A is destroyed, so a copy of it is not written back.
        let a = square_tiled_copy(&call, &a).await.unwrap_or(a);
        solve(&call, a, problem).await.unwrap_or_else(Spectrum::failed)
    })
}

/// Gives up, on all ranks at once, at the first point after a failure where values would steer it.
async fn solve<T: Scalar>(call: &Call, a: View<T>, problem: Problem<T>) -> Option<Spectrum<T>> {
    let Problem { uplo, band, options, b, z } = problem;
    let mut stopwatch = Stopwatch::new(options);
    let pair = match b {
        Some(b) => Some(Pair::reduce(call, (&a, uplo), b, options, &mut stopwatch).await?),
        None => {
            check_input(call, "A", &a);
            None
        }
    };

    let (scaling, taus) = (Scaling::apply(call, &a, false).await?, Scalars::new(uplo));
    let (grading, reordering) = grading::sort_matrix(call, &a).await?;
    let band = grading.band(band, a.rows.len());
    reduction_to_band::reduce(call, &a, band, &taus).await;
    stopwatch.lap(call, "reduction_to_band").await;

    let noted = z.as_ref().map(|_| chase::room_for_reflectors(call, &a));
    let t = chase::reduce(call, (&a, uplo), (band, Scaling(1.0)), noted.as_ref()).await?;
    stopwatch.lap(call, "band_to_tridiag").await;

    let precision = tridiagonal::Precision::of::<T>(grading);
    let tree = tridiagonal::eigenvalues(call, &t, precision, z.is_some()).await?;
    let before_reducing = pair.as_ref().map_or(Scaling(1.0), |pair| pair.scaling);
    let spectrum = Spectrum::new(
        call,
        tree.values().map(|value| value / scaling.0 / before_reducing.0),
        options,
    )?;
    let Some(((z, device), noted)) = z.zip(noted) else {
        stopwatch.lap(call, "tridiag_solver").await;
        return Some(spectrum.with_times(stopwatch));
    };

    let call = &call.on(device);
    let z = tridiagonal::columns_for(call, &z, spectrum.indices().len())?;
    let twin = z.twin_for_eigenvectors(call);
    let vectors = twin.clone().unwrap_or_else(|| z.kept());
    tridiagonal::eigenvectors(call, tree, spectrum.indices(), &vectors).await;
    stopwatch.lap(call, "tridiag_solver").await;

    back_to_band::apply(call, noted, band, &vectors).await;
    stopwatch.lap(call, "bt_band_to_tridiag").await;
    back_to_full::apply(call, (&a, &taus), band, &vectors).await;
    reordering.undo(call, &vectors).await;
    stopwatch.lap(call, "bt_reduction_to_band").await;

    if let Some(pair) = pair {
        pair.back_substitute(call, &vectors).await;
        stopwatch.lap(call, "back_substitution").await;
    }
    if let Some(twin) = twin {
        redistribute(call, Blend::COPY, &twin, &z).await;
    }
    Some(spectrum.with_times(stopwatch))
}
