//! The eigensolver for real symmetric tridiagonal matrices, by divide and conquer.
//!
//! Taking out one off-diagonal entry leaves two halves and a term of rank one. So with the halves
//! solved, a *merge* is the eigenproblem of a diagonal matrix plus that term. It needs only the
//! halves' eigenvalues and one row of each one's vectors, which splits the work in two:
//!
//! 1. [`values`] does all the merges on those rows alone, in O(n²) work that the ranks share. Every
//!    rank ends with all the eigenvalues, and O(n) numbers per level that describe the vectors.
//! 2. [`vectors`] multiplies these out. Its whole schedule is known by then, and so is which vectors
//!    are wanted. No rank stores or sends a merge's own vectors: each makes the tiles that it needs.

mod deflation;
mod values;
mod vectors;

use std::fmt;
use std::sync::Arc;

pub(super) use deflation::Precision;
pub(super) use values::eigenvalues;
pub(super) use vectors::eigenvectors;

use super::grading::{Grading, share_of_row};
use super::options::room_for;
use super::{EigenOptions, Spectrum, Stopwatch};
use crate::call::{Call, Request};
use crate::matrix::Role;
use crate::node::digest;
use crate::scalar::real;
use crate::view::{Diagonals, View};
use crate::{Error, Grid, Matrix, Pending, Result, Scalar};

/// A real symmetric tridiagonal matrix, whole on every rank. `T` is the type of its eigenvectors.
///
/// It is either given, or comes from a [`band_to_tridiagonal`](crate::band_to_tridiagonal) that may
/// still be running.
pub struct Tridiagonal<T> {
    order: usize,
    source: Source<T>,
}

enum Source<T> {
    Given(TwoDiagonals),
    /// With an empty matrix that the reduction writes, by which later calls vote on it.
    Coming(Pending<Option<TwoDiagonals>>, Box<Matrix<T>>),
}

#[derive(Clone)]
pub(super) struct TwoDiagonals {
    pub diagonal: Arc<[f64]>,
    pub off_diagonal: Arc<[f64]>,
}

impl TwoDiagonals {
    fn entries(&self) -> impl Iterator<Item = f64> {
        self.diagonal.iter().chain(&*self.off_diagonal).copied()
    }

    pub fn fits<R: Scalar>(&self) -> bool {
        self.entries().all(|entry| real::<R>(entry).finite())
    }

    /// The scales that rows k and k + 1 need for their diagonal entries and the one between them.
    fn scales_at(&self, k: usize) -> [f64; 2] {
        let [upper, lower] = [k, k + 1].map(|row| self.diagonal[row].abs());
        let between = self.off_diagonal[k].abs();
        [upper.max(share_of_row(between, lower)), lower.max(share_of_row(between, upper))]
    }

    fn grading(&self) -> Grading {
        let mut scales = vec![0.0; self.diagonal.len()];
        for k in 0..self.off_diagonal.len() {
            let [upper, lower] = self.scales_at(k);
            (scales[k], scales[k + 1]) = (upper.max(scales[k]), lower);
        }
        Grading::of(&scales)
    }

    fn check(&self) -> Result<()> {
        let entries = (0..self.diagonal.len())
            .flat_map(|j| [(j, j, self.diagonal.get(j)), (j + 1, j, self.off_diagonal.get(j))]);
        match entries.into_iter().find(|(.., entry)| entry.is_some_and(|entry| !entry.is_finite()))
        {
            Some((row, col, _)) => Err(Error::NotFinite { matrix: "T".into(), row, col }),
            None => Ok(()),
        }
    }
}

impl<T: Scalar> Tridiagonal<T> {
    /// The matrix with these entries. All ranks give the same.
    ///
    /// # Errors
    ///
    /// Unless the off-diagonal is one shorter than the diagonal, or both are empty.
    pub fn new(diagonal: &[T::Real], off_diagonal: &[T::Real]) -> Result<Self> {
        let (order, found) = (diagonal.len(), off_diagonal.len());
        if found != order.saturating_sub(1) {
            return Err(Error::invalid(format!(
                "an off-diagonal of {found} entries does not fit a diagonal of {order}"
            )));
        }
        let [diagonal, off_diagonal] = [diagonal, off_diagonal]
            .map(|entries| entries.iter().map(|&entry| entry.into()).collect());
        Ok(Self { order, source: Source::Given(TwoDiagonals { diagonal, off_diagonal }) })
    }

    pub(super) fn coming(
        order: usize,
        pending: Pending<Option<TwoDiagonals>>,
        token: Matrix<T>,
    ) -> Self {
        Self { order, source: Source::Coming(pending, Box::new(token)) }
    }

    /// The number of rows. This does not wait.
    pub fn order(&self) -> usize {
        self.order
    }

    /// Waits, and gives the diagonal and the off-diagonal. This is not collective.
    ///
    /// # Errors
    ///
    /// That of the reduction.
    #[allow(clippy::type_complexity)]
    pub fn entries(&self) -> Result<(Vec<T::Real>, Vec<T::Real>)> {
        let both = match &self.source {
            Source::Given(both) => both.clone(),
            Source::Coming(pending, _) => pending.wait()?.expect("the reduction has succeeded"),
        };
        let rounded = |entries: &[f64]| entries.iter().map(|&entry| real(entry)).collect();
        Ok((rounded(&both.diagonal), rounded(&both.off_diagonal)))
    }
}

impl<T> fmt::Debug for Tridiagonal<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Tridiagonal").field("order", &self.order).finish_non_exhaustive()
    }
}

/// Like [`eigensolver`](crate::eigensolver), for a tridiagonal matrix. The eigenvalues take O(n²)
/// flops, and all the eigenvectors at most 4n³/3. Collective; returns at once.
///
/// # Errors
///
/// As [`eigensolver`](crate::eigensolver), or that of the reduction that gave `t`.
///
/// # Examples
///
/// ```
/// use dlaf::{EigenOptions, Tridiagonal};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let t = Tridiagonal::<f64>::new(&[2.0, 2.0], &[-1.0])?;
/// let spectrum = dlaf::tridiagonal_eigensolver(&mut grid, &t, EigenOptions::new(), None).wait()?;
/// assert_eq!(spectrum.values(), [1.0, 3.0]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn tridiagonal_eigensolver<T: Scalar>(
    grid: &mut Grid,
    t: &Tridiagonal<T>,
    options: EigenOptions,
    z: Option<&mut Matrix<T>>,
) -> Pending<Spectrum<T>> {
    (T::algorithms().tridiagonal_eigensolver)(grid, t, options, z)
}

pub(in crate::algorithms) fn start<T: Scalar>(
    grid: &mut Grid,
    t: &Tridiagonal<T>,
    options: EigenOptions,
    z: Option<&mut Matrix<T>>,
) -> Pending<Spectrum<T>> {
    let mut request = Request::new(grid, "tridiagonal_eigensolver");
    request.choice("scalar type", T::TYPE);
    request.option("order", t.order);
    let (given, coming) = match &t.source {
        Source::Given(both) => {
            let bits: Vec<_> = both.entries().map(f64::to_bits).collect();
            request.option("matrix", format_args!("entries with the digest {:x}", digest(bits)));
            request.require(both.check());
            (Some(both.clone()), None)
        }
        Source::Coming(pending, token) => {
            request.option("matrix", "the result of a reduction");
            request.read("T", token, Role::Opaque);
            (None, Some(pending.clone()))
        }
    };
    let z = options.declare(&mut request, t.order, z);
    let solve = async move |call: Call| {
        let t = match coming {
            Some(coming) => coming.value().await??,
            None => given?,
        };
        let mut stopwatch = Stopwatch::new(options);
        let tree = eigenvalues(&call, &t, Precision::of::<T>(t.grading()), z.is_some()).await?;
        let spectrum = Spectrum::new(&call, tree.values(), options)?;
        if let Some(z) = z {
            eigenvectors(
                &call,
                tree,
                spectrum.indices(),
                &columns_for(&call, &z, spectrum.indices().len())?,
            )
            .await;
        }
        stopwatch.lap(&call, "tridiag_solver").await;
        Some(spectrum.with_times(stopwatch))
    };
    request.start(|call| async move { solve(call).await.unwrap_or_else(Spectrum::failed) })
}

/// The first columns of Z, after the others have been cleared. If it has too few, the call fails.
pub(super) fn columns_for<T: Scalar>(call: &Call, z: &View<T>, count: usize) -> Option<View<T>> {
    room_for(count, z.rows.len(), z.dim()).map_err(|error| call.fail(error)).ok()?;
    z.in_cols(count..z.cols.len()).fill(call, 0.0, Diagonals::ALL);
    Some(z.in_cols(0..count))
}
