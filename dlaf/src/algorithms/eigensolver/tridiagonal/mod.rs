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
//!
//! [`bidiagonal`] takes the place of the first half in the SVD.

mod assumed;
mod bidiagonal;
mod deflation;
mod diagonals;
mod merges;
mod proxies;
mod values;
mod vectors;

use std::fmt;
use std::marker::PhantomData;

pub(in crate::algorithms) use bidiagonal::singular_values;
pub(super) use deflation::Precision;
pub(in crate::algorithms) use diagonals::TwoDiagonals;
use dlaf_node::digest;
pub(in crate::algorithms) use merges::Tree;
pub(super) use values::eigenvalues;
pub(in crate::algorithms) use vectors::eigenvectors;

use super::options::{EigenOptions, columns_for};
use super::spectrum::{Eigenvalues, Spectrum};
use crate::call::{Call, Request};
use crate::matrix::{AnyMatrix, Record};
use crate::ops::View;
use crate::{Error, Grid, Matrix, Pending, Result, Scalar};

/// A real symmetric tridiagonal matrix, whole on every rank. `T` is the type of its eigenvectors.
///
/// It is either given, or comes from a [`band_to_tridiagonal`](crate::band_to_tridiagonal) that may
/// still be running.
pub struct Tridiagonal<T> {
    order: usize,
    source: Source,
    scalar: PhantomData<T>,
}

#[derive(Clone)]
pub(super) enum Source {
    Given(TwoDiagonals),
    /// With the record by which later calls vote on it.
    Coming(Pending<TwoDiagonals>, Record),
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
        Ok(Self::of(order, Source::Given(TwoDiagonals { diagonal, off_diagonal })))
    }

    pub(super) fn of(order: usize, source: Source) -> Self {
        Self { order, source, scalar: PhantomData }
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
            Source::Coming(pending, _) => pending.wait()?,
        };
        let rounded =
            |entries: &[f64]| entries.iter().map(|&entry| Scalar::constant(entry)).collect();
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
    let mut request = Request::new(grid, "tridiagonal_eigensolver");
    request.compute_in(T::TYPE);
    start(request, t.order, t.source.clone(), options, z.map(|z| &mut z.any)).map(Spectrum::of)
}

fn start(
    mut request: Request,
    order: usize,
    t: Source,
    options: EigenOptions,
    z: Option<&mut AnyMatrix>,
) -> Pending<Eigenvalues> {
    request.option("order", order);
    match &t {
        Source::Given(both) => {
            let bits: Vec<_> = both.entries().map(f64::to_bits).collect();
            request.option("matrix", format_args!("entries with the digest {:x}", digest(bits)));
            request.require(both.check());
        }
        Source::Coming(_, record) => {
            request.option("matrix", "the result of a reduction");
            request.consume("T", record);
        }
    }
    let z = options.declare(&mut request, order, z);
    let solved = request.start(async move |call| {
        let t = match t {
            Source::Given(t) => t,
            Source::Coming(coming, _) => coming.value().await?,
        };
        Some(solve(&call, &t, options, z).await?.with_times(&call).await)
    });
    solved.unless_failed()
}

async fn solve(
    call: &Call,
    t: &TwoDiagonals,
    options: EigenOptions,
    z: Option<View>,
) -> Option<Eigenvalues> {
    let tree = eigenvalues(call, t, Precision::of(call, t.grading()), z.is_some()).await?;
    let values = Eigenvalues::new(call, tree.values.iter().copied(), options)?;
    if let Some(z) = z {
        let z = columns_for(call, &z, values.wanted.len())?;
        eigenvectors(call, tree, values.wanted.clone(), &z).await;
    }
    Some(values)
}
