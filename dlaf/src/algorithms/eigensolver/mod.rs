//! The Hermitian eigensolvers.
//!
//! ```text
//!  A, B ──gen-to-std──▶ A ──to band──▶ band ──chase──▶ T ──divide and conquer──▶ λ
//!   Z ◀──solve with L── Z ◀─back to full─ Z ◀─back to band─ Z ◀──────┘
//! ```
//!
//! The [SVD](super::svd) shares the stages from the band on.

pub(super) mod back_to_band;
mod back_to_full;
pub(super) mod chase;
mod drivers;
mod grading;
mod options;
mod pair;
mod spectrum;
pub(super) mod tridiagonal;
mod truncation;
mod tuning;
mod wavefront;

pub use back_to_band::back_transform_band_to_tridiagonal;
pub use back_to_full::back_transform_reduction_to_band;
pub use chase::{TridiagonalReflectors, band_to_tridiagonal};
pub use grading::query::is_graded;
pub use options::{EigenOptions, PositiveDefinite};
pub use spectrum::Spectrum;
pub use tridiagonal::{Tridiagonal, tridiagonal_eigensolver};

use self::drivers::Job;
use self::pair::Metric;
use self::spectrum::Eigenvalues;
use super::in_place::write_triangle;
use super::reduction_to_band::declare_band;
use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Kind, Role, Undo};
use crate::ops::{Diagonals, Flow, Layout, with_layout};
use crate::{Error, Grid, Matrix, Pending, ProblemType, Result, Scalar, Uplo};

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
    start(grid, uplo, &mut a.any, None, options, z.map(|z| &mut z.any)).map(Spectrum::of)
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
    let b = match b {
        PositiveDefinite::Matrix(b) => Metric::Matrix(&mut b.any),
        PositiveDefinite::Factor(l) => Metric::Factor(&l.any),
    };
    start(grid, uplo, &mut a.any, Some(b), options, z.map(|z| &mut z.any)).map(Spectrum::of)
}

type Given<'m> = Metric<&'m mut AnyMatrix, &'m AnyMatrix>;

fn start(
    grid: &mut Grid,
    uplo: Uplo,
    a: &mut AnyMatrix,
    b: Option<Given>,
    options: EigenOptions,
    z: Option<&mut AnyMatrix>,
) -> Pending<Eigenvalues> {
    let mut request =
        Request::new(grid, if b.is_some() { "generalized_eigensolver" } else { "eigensolver" });
    let (size, band) = (a.size(), options.band_for(a));
    request.choice("triangle", uplo);
    request.choice("problem type", options.problem);
    declare_band(&mut request, band);
    let undo = if b.is_some() { Undo::IfSpared } else { Undo::IfRefused };
    let change = leaving(&request, uplo, a, Kind::Rubble).undo(undo);
    let a = write_triangle(&mut request, uplo, "A", a, change);
    let b = b.map(|b| declare_metric(&mut request, (uplo, options), size, b, z.as_deref()));
    let job = Job { uplo, band, options, z: options.declare(&mut request, size.0, z) };
    let solved = request.start(|call| async move {
        // A is destroyed, so a copy of it is not written back.
        let layout = Layout { flow: Flow::In, ..Layout::square_tiles(&call, &a, Diagonals::LOWER) };
        let drive = move |call, a| async move {
            match (b, job.options.threshold) {
                (Some(Metric::Matrix(b)), Some(threshold)) => {
                    truncation::generalized(&call, &a, (b, threshold), job).await
                }
                (Some(b), _) => drivers::generalized(&call, &a, b, job).await,
                (None, _) => drivers::standard(&call, &a, job).await,
            }
        };
        Some(with_layout(&call, a, layout, drive).await?.with_times(&call).await)
    });
    solved.unless_failed()
}

fn leaving(request: &Request, uplo: Uplo, matrix: &AnyMatrix, kind: Kind) -> Change {
    let takes = Role::Hermitian(uplo);
    Change::of(takes).leaving(matrix.contents().leaving(request.name(), uplo, takes, kind))
}

fn can_drop(threshold: f64, options: EigenOptions, b: &Given) -> Result<()> {
    let fault = match b {
        _ if !(0.0..f64::INFINITY).contains(&threshold) => {
            "a threshold that is finite and not negative"
        }
        _ if options.problem != ProblemType::AxLambdaBx => "a problem of type 1",
        Metric::Factor(_) => "B itself, and not its factor",
        Metric::Matrix(_) => return Ok(()),
    };
    Err(Error::invalid(format!("drop_below({threshold:e}) needs {fault}")))
}

fn declare_metric(
    request: &mut Request,
    (uplo, options): (Uplo, EigenOptions),
    size_of_a: (usize, usize),
    b: Given,
    z: Option<&AnyMatrix>,
) -> Metric {
    request.option("form of B", if let Metric::Factor(_) = b { "its factor" } else { "itself" });
    request.choice("threshold for B", options.threshold);
    request.require(options.threshold.map_or(Ok(()), |threshold| can_drop(threshold, options, &b)));
    let (size, b) = match b {
        Metric::Matrix(b) if options.threshold.is_some() => {
            (b.size(), Metric::Matrix(uplo.view(request.read("B", b, Role::Hermitian(uplo)))))
        }
        Metric::Factor(l) => {
            (l.size(), Metric::Factor(uplo.view(request.read("B", l, Role::Factor(uplo)))))
        }
        Metric::Matrix(b) => {
            let change = leaving(request, uplo, b, Kind::Factor);
            (b.size(), Metric::Matrix(write_triangle(request, uplo, "B", b, change)))
        }
    };
    let mut shapes = vec![("A", size_of_a, ('n', 'n')), ("B", size, ('n', 'n'))];
    // Z may show which of the two is wrong. By itself it is checked against the wanted range.
    shapes.extend(z.filter(|_| size != size_of_a).map(|z| ("Z", z.size(), ('n', 'k'))));
    request.require_shapes(&shapes);
    b
}
