//! Taking over an LU that was made elsewhere.

use std::sync::Arc;

use dlaf_node::digest;

use super::pivots::{Findings, Pivots};
use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Contents, Kind, Role};
use crate::ops::{Diagonals, View};
use crate::{Error, Grid, Matrix, Pending, Scalar};

/// Gives the [`Pivots`] of factors that LAPACK's or ScaLAPACK's `getrf` has made, or that come from a file.
///
/// `rows` is `ipiv` counted from 0, and every rank has all of it. No entry of `a` changes. The factors are
/// taken on trust, so they never count as [`Unstable`](Error::Unstable). Collective; returns at once.
///
/// # Errors
///
/// [`InvalidArgument`](Error::InvalidArgument) unless each of the first min(m, n) rows is swapped with itself or
/// a later one, or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Op, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut factors = Matrix::from_array(&grid, array![[2.0, 2.0], [0.5, 3.0]].view())?;
/// let mut b = Matrix::from_array(&grid, array![[9.0], [6.0]].view())?;
/// let pivots = dlaf::adopt_lu(&mut grid, &[1, 1], &mut factors);
/// dlaf::lu_solve(&mut grid, Op::None, &pivots, &factors, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, array![[1.0], [2.0]]);
/// assert!(dlaf::adopt_lu(&mut grid, &[1, 0], &mut factors).wait().is_err());
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn adopt_lu<T: Scalar>(grid: &mut Grid, rows: &[usize], a: &mut Matrix<T>) -> Pivots<T> {
    Pivots::new(start(grid, rows.into(), &mut a.any), a.size())
}

fn start(grid: &mut Grid, rows: Arc<[usize]>, a: &mut AnyMatrix) -> Pending<Findings> {
    let (mut request, (m, n)) = (Request::new(grid, "adopt_lu"), a.size());
    request.option("digest of the pivots", digest(&rows[..]));
    request.require_one_for_each("diagonal entry", rows.len(), m.min(n), a);
    if let Some((i, row)) = rows.iter().enumerate().find(|&(i, row)| !(i..m).contains(row)) {
        request.require(Err(Error::invalid(format!(
            "pivot {i} is row {row}, which is not in {i}..{m}"
        ))));
    }
    let change = Change::of(Role::General).leaving(Contents::left_by("adopt_lu", [Kind::Lu; 2]));
    let a = View::from(request.write("A", a, change));
    let adopted = request.start(async move |call| {
        let diagonal = a.in_rows(0..rows.len()).entries(&call, Diagonals::MAIN).await?.into();
        Some(Findings { rows, diagonal, growth: 1.0, has_equal_rows: false })
    });
    adopted.unless_failed()
}
