//! What is asked of an eigensolver.

use std::ops::Range;

use crate::algorithms::options::ProblemType;
use crate::algorithms::reduction_to_band::BandSize;
use crate::call::{Call, Change, Request};
use crate::matrix::AnyMatrix;
use crate::ops::{Diagonals, View};
use crate::services::Grain;
use crate::{Error, Matrix};

/// Which eigenpairs are wanted, and how they are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct EigenOptions {
    wanted: Wanted,
    band: BandSize,
    pub(super) problem: ProblemType,
    pub(super) threshold: Option<f64>,
    timed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Wanted {
    #[default]
    All,
    Indices(usize, usize),
    Values(f64, f64),
}

impl EigenOptions {
    /// All eigenpairs, with the default band size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only these, counting from 0 in ascending order. The range may be empty.
    pub fn indices(self, range: Range<usize>) -> Self {
        Self { wanted: Wanted::Indices(range.start, range.end), ..self }
    }

    /// Only those with `lower < λ ≤ upper`, as in LAPACK. Either bound may be infinite.
    ///
    /// How many they are is known only late. So a matrix that is too narrow for their vectors is an
    /// error after A has been destroyed.
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let t = dlaf::Tridiagonal::<f64>::new(&[1.0, 2.0, 3.0], &[0.0, 0.0])?;
    /// let above = dlaf::EigenOptions::new().values(1.5, f64::INFINITY);
    /// assert_eq!(dlaf::tridiagonal_eigensolver(&mut grid, &t, above, None).wait()?.indices(), 1..3);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn values(self, lower: f64, upper: f64) -> Self {
        Self { wanted: Wanted::Values(lower, upper), ..self }
    }

    /// The band that the matrix is reduced to on its way. It does not apply to the tridiagonal
    /// solver, nor to a small [graded](crate::is_graded) matrix, which is more accurate without one.
    pub fn band_size(self, band: BandSize) -> Self {
        Self { band, ..self }
    }

    /// The band size that this stands for with that matrix. A small matrix is by default reduced in one
    /// stage, as if it were a band already.
    pub fn band_size_for<T>(self, a: &Matrix<T>) -> usize {
        self.band_for(&a.any)
    }

    pub(super) fn band_for(self, a: &AnyMatrix) -> usize {
        let is_small = a.size().0 <= a.device().tuning().one_stage
            && a.family().services.grain == Grain::Coarse;
        match self.band {
            BandSize::Auto if is_small => a.size().0.max(1),
            band => band.for_any(a),
        }
    }

    /// The type of a generalized problem. The other solvers ignore it.
    pub fn problem_type(self, problem: ProblemType) -> Self {
        Self { problem, ..self }
    }

    /// For a B that is nearly singular, as diffuse basis sets give: drops the eigenvectors of B whose
    /// eigenvalues are at most `threshold`, and solves the problem in the span of the others.
    ///
    /// The threshold is absolute. For an overlap matrix with ones on its diagonal, 1e-8 to 1e-6 is usual
    /// in `f64`. Eigenvalues below 4·√n·ε·‖B‖ are rounding errors, and are dropped whatever the threshold.
    /// There are then [fewer eigenpairs](crate::Spectrum::dropped) than rows, and a range of
    /// indices ends with the last of them. The eigenvectors still have `Zᴴ·B·Z = I`.
    ///
    /// B is given as a [matrix](PositiveDefinite::Matrix), and is left as it is. The problem must be of
    /// type 1, and B must have no eigenvalue below `−threshold`, but for rounding. Otherwise the call gives
    /// [`Error::InvalidArgument`]. It takes over twice the time, and four more matrices of memory. The other
    /// solvers ignore this option.
    ///
    /// ```
    /// use dlaf::{EigenOptions, Matrix, PositiveDefinite, Uplo};
    ///
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// // The same basis function twice.
    /// let mut a = Matrix::from_fn(&grid, (2, 2), |_, _| 3.0_f64)?;
    /// let mut b = Matrix::from_fn(&grid, (2, 2), |_, _| 1.0)?;
    /// let (b, options) = (PositiveDefinite::Matrix(&mut b), EigenOptions::new().drop_below(1e-8));
    /// let spectrum = dlaf::generalized_eigensolver(&mut grid, Uplo::Lower, &mut a, b, options, None).wait()?;
    /// assert!(spectrum.dropped() == 1 && (spectrum.values()[0] - 3.0).abs() < 1e-14);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn drop_below(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// The options for a problem that has shrunk to `order`, and the most eigenpairs that they select.
    pub(super) fn among(self, order: usize) -> (Self, usize) {
        let Wanted::Indices(start, end) = self.wanted else { return (self, order) };
        let range = start.min(order)..end.min(order);
        (self.indices(range.clone()), range.len())
    }

    /// Whether the result tells [how long each stage took](crate::Spectrum::stage_times).
    pub fn time_stages(self, timed: bool) -> Self {
        Self { timed, ..self }
    }

    /// Puts the options to the vote, with the matrix for the eigenvectors of a problem of order n.
    pub(super) fn declare(
        self,
        request: &mut Request,
        n: usize,
        z: Option<&mut AnyMatrix>,
    ) -> Option<View> {
        request.choice("wanted eigenvalues", self.wanted);
        request.time_stages(self.timed);
        request.option("eigenvectors", if z.is_some() { "wanted" } else { "not wanted" });
        let (count, fault) = match self.wanted {
            Wanted::All => (n, None),
            Wanted::Indices(start, end) if start <= end && end <= n => (end - start, None),
            Wanted::Indices(start, end) => {
                (0, Some(format!("the index range {start}..{end} is not within 0..{n}")))
            }
            Wanted::Values(lower, upper) if lower <= upper => (0, None),
            Wanted::Values(lower, upper) => {
                (0, Some(format!("the value range ({lower:?}, {upper:?}] is not an interval")))
            }
        };
        request.require(fault.map_or(Ok(()), |fault| Err(Error::invalid(fault))));
        z.map(|z| {
            request.require(room_for(count, n, z.size()));
            View::from(request.write("Z", z, Change::overwrite()))
        })
    }

    /// Which of the ascending eigenvalues are wanted.
    pub(super) fn select(self, values: &[f64]) -> Range<usize> {
        let up_to = |bound| values.partition_point(|&value| value <= bound);
        match self.wanted {
            Wanted::All => 0..values.len(),
            Wanted::Indices(start, end) => start..end,
            Wanted::Values(lower, upper) => up_to(lower)..up_to(upper),
        }
    }
}

/// Whether a matrix of some size can take `count` eigenvectors of order n.
fn room_for(count: usize, n: usize, found: (usize, usize)) -> crate::Result<()> {
    let expected = (n, found.1.max(count));
    if found == expected {
        return Ok(());
    }
    Err(Error::ShapeMismatch {
        matrix: "Z".into(),
        found,
        expected,
        other: format!("the eigenvectors ({n}x{count})"),
    })
}

/// The first columns of Z, after the others have been cleared. If it has too few, the call fails.
pub(super) fn columns_for(call: &Call, z: &View, count: usize) -> Option<View> {
    room_for(count, z.rows.len(), z.dim()).map_err(|error| call.fail(error)).ok()?;
    z.in_cols(count..z.cols.len()).fill(call, 0.0, Diagonals::ALL);
    Some(z.in_cols(0..count))
}

/// The B of a generalized eigenproblem, in the same triangle as A.
#[derive(Debug)]
#[non_exhaustive]
pub enum PositiveDefinite<'m, T> {
    /// B itself. It is overwritten with its [`cholesky`](crate::cholesky) factor, unless directions are
    /// [dropped](EigenOptions::drop_below).
    Matrix(&'m mut Matrix<T>),
    /// That factor, such as from the step before in a self-consistent loop.
    Factor(&'m Matrix<T>),
}
