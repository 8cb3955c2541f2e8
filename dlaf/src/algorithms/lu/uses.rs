//! Solving and inverting with the factors of an LU.

use super::pivots::{Findings, Pivots};
use crate::algorithms::factors::{Factors, swap_rows};
use crate::algorithms::inverse::invert_triangle;
use crate::algorithms::options::Op;
use crate::algorithms::triangular;
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{
    Blend, Diagonals, Direction, Layout, View, check_finite, check_result, redistribute,
    with_layout,
};
use crate::{Grid, Matrix, Pending, Scalar};

/// `B := op(A)⁻¹·B`, where `a` holds the factors of an [`lu`](crate::lu), as with LAPACK's `getrs`. That is 2n²
/// flops for each column. Collective; returns at once.
///
/// # Errors
///
/// [`Singular`](crate::Error::Singular) with the first zero pivot, [`Unstable`](crate::Error::Unstable) if the
/// factors have grown so much that the result would be inaccurate, [`InvalidArgument`](crate::Error::InvalidArgument)
/// if `a` is another matrix or has been written since, [`NotFinite`](crate::Error::NotFinite),
/// [`Overflow`](crate::Error::Overflow), [`NotSquare`](crate::Error::NotSquare),
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), or the error of the call that wrote `a` or `b`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Op, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[1.0, 4.0], [2.0, 2.0]].view())?;
/// let mut b = Matrix::from_array(&grid, array![[9.0], [6.0]].view())?;
/// let pivots = dlaf::lu(&mut grid, &mut a);
/// dlaf::lu_solve(&mut grid, Op::None, &pivots, &a, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, array![[1.0], [2.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn lu_solve<T: Scalar>(
    grid: &mut Grid,
    op: Op,
    pivots: &Pivots<T>,
    a: &Matrix<T>,
    b: &mut Matrix<T>,
) -> Pending {
    start_solve(grid, op, pivots.found.clone(), &a.any, &mut b.any)
}

/// Turns the factors of an [`lu`](crate::lu) into A⁻¹, in 4n³/3 flops, as with LAPACK's `getri`. It keeps a copy
/// of L meanwhile. Collective; returns at once, and fails as [`lu_solve`] does.
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[0.0, 4.0], [2.0, 2.0]].view())?;
/// let pivots = dlaf::lu(&mut grid, &mut a);
/// dlaf::inverse_from_lu(&mut grid, &pivots, &mut a).wait()?;
/// assert_eq!(a.to_array(&mut grid)?, array![[-0.25, 0.5], [0.25, 0.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn inverse_from_lu<T: Scalar>(
    grid: &mut Grid,
    pivots: &Pivots<T>,
    a: &mut Matrix<T>,
) -> Pending {
    start_inverse(grid, pivots.found.clone(), &mut a.any)
}

/// What the factorization has found, unless that or the call fails.
async fn usable(call: &Call, found: &Pending<Findings>) -> Option<Findings> {
    found.value().await.filter(|found| found.check().map_err(|error| call.fail(error)).is_ok())
}

fn start_solve(
    grid: &mut Grid,
    op: Op,
    found: Pending<Findings>,
    a: &AnyMatrix,
    b: &mut AnyMatrix,
) -> Pending {
    let mut request = Request::new(grid, "lu_solve");
    request.choice("operation", op);
    found.require_factors(&mut request, a);
    request.require_shapes(&[("A", a.size(), ('m', 'm')), ("B", b.size(), ('m', 'n'))]);
    let a = View::from(request.read("A", a, Role::Opaque));
    let b = View::from(request.write("B", b, Change::of(Role::General)));
    request.start(async move |call| {
        check_finite(&call, "B", &b);
        let Some(Findings { rows, .. }) = usable(&call, &found).await else { return };
        Factors::Lu(a, rows).solve(&call, op, &b).await;
        check_result(&call, &b, Diagonals::ALL);
    })
}

fn start_inverse(grid: &mut Grid, found: Pending<Findings>, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "inverse_from_lu");
    found.require_factors(&mut request, a);
    let a = View::from(request.write("A", a, Change::of(Role::Opaque)));
    request.start(|call| async move {
        let Some(found) = usable(&call, &found).await else { return };
        let layout = Layout::square_tiles(&call, &a, Diagonals::ALL);
        with_layout(&call, a, layout, |call, a| async move { invert(&call, &a, &found).await })
            .await;
    })
}

/// `A⁻¹ = U⁻¹·L⁻¹·P`
async fn invert(call: &Call, a: &View, found: &Findings) {
    let l = a.temporary_like(call);
    redistribute(call, Blend::copy_of(Diagonals::LOWER), a, &l).await;
    a.fill(call, 0.0, Diagonals::BELOW);
    invert_triangle(call, &a.as_upper().t()).await;
    triangular::solve(call, "A", &l.as_lower().with_unit_diagonal().t(), &a.t()).await;
    swap_rows(call, (&found.rows, Direction::Backwards), &a.t()).await;
}
