//! The diagonal of a matrix, and what follows from it alone.

use std::sync::Arc;

use dlaf_node::DefaultArithmetic;
use num_complex::Complex;

use super::vector::{narrowed, widened};
use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Held, Role};
use crate::ops::{Changing, Corner, Diagonals, Terms, View, Visit};
use crate::scalar::typed;
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

/// The entries `A(i, i)`, on every rank. A need not be square. Collective; returns at once.
///
/// # Errors
///
/// That of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = dlaf::Matrix::from_fn(&grid, (2, 3), |_, _| 9.0)?;
/// dlaf::set_diagonal(&mut grid, &[1.0, 2.0], &mut a);
/// dlaf::shift_diagonal(&mut grid, 0.5, &mut a);
/// assert_eq!(dlaf::diagonal(&mut grid, &a).wait()?, [1.5, 2.5]);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn diagonal<T: Scalar>(grid: &mut Grid, a: &Matrix<T>) -> Pending<Vec<T>> {
    start_reading(Request::new(grid, "diagonal"), &a.any, Role::Diagonal).map(narrowed)
}

/// The sum of the diagonal of a square matrix, added up in `f64`. Otherwise like [`diagonal`].
///
/// ```
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = dlaf::Matrix::from_fn(&grid, (3, 3), |i, j| (i + j) as f64)?;
/// assert_eq!(dlaf::trace(&mut grid, &a).wait()?, 6.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn trace<T: Scalar>(grid: &mut Grid, a: &Matrix<T>) -> Pending<T> {
    let mut request = Request::new(grid, "trace");
    request.require_square("A", a.size());
    start_reading(request, &a.any, Role::Diagonal).map(|entries| {
        let _arithmetic = DefaultArithmetic::enter();
        T::from_complex(entries.iter().sum())
    })
}

/// `ln det A`, where `a` holds the [`cholesky`](crate::cholesky) factor of A in one triangle. It does
/// not overflow where the determinant would. Otherwise like [`diagonal`].
///
/// ```
/// use dlaf::{Matrix, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[4.0, 2.0], [2.0, 17.0]].view())?;
/// dlaf::cholesky(&mut grid, Uplo::Lower, &mut a);
/// let logarithm = dlaf::log_determinant(&mut grid, (Uplo::Lower, &a)).wait()?;
/// assert!((logarithm.exp() - 64.0).abs() < 1e-12);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn log_determinant<T: Scalar>(grid: &mut Grid, (uplo, a): (Uplo, &Matrix<T>)) -> Pending<f64> {
    let mut request = Request::new(grid, "log_determinant");
    request.choice("triangle", uplo);
    request.require_square("A", a.size());
    start_reading(request, &a.any, Role::Factor(uplo)).map(|pivots| {
        let _arithmetic = DefaultArithmetic::enter();
        2.0 * pivots.iter().map(|pivot| pivot.re.abs().ln()).sum::<f64>()
    })
}

/// `A(i, i) := entries[i]`. Every rank gives all the entries. Collective; returns at once.
///
/// The other entries stay. So if a call has overwritten one triangle of a matrix that was filled in
/// both, this makes the other triangle usable again. [`diagonal`] has an example.
///
/// # Errors
///
/// [`InvalidArgument`](crate::Error::InvalidArgument) for the wrong number of entries, or the error of
/// the call that wrote `a`.
pub fn set_diagonal<T: Scalar>(grid: &mut Grid, entries: &[T], a: &mut Matrix<T>) -> Pending {
    start_setting(grid, widened(entries), &mut a.any)
}

/// `A := A + alpha·I`. Otherwise like [`set_diagonal`].
pub fn shift_diagonal<T: Scalar>(grid: &mut Grid, alpha: T, a: &mut Matrix<T>) -> Pending {
    start_shifting(grid, alpha.to_complex(), &mut a.any)
}

fn start_reading(mut request: Request, a: &AnyMatrix, role: Role) -> Pending<Vec<Complex<f64>>> {
    let (len, a) =
        (a.size().0.min(a.size().1), Visit::diagonal_of(request.read("A", a, role).into()));
    request.start(async move |call| a.add_up(&call, len, entries_of_tile).await).unless_failed()
}

/// The indices of the diagonal entries in a tile.
fn indices((top, left): Corner, (rows, cols): (usize, usize)) -> std::ops::Range<usize> {
    top.max(left)..(top + rows).min(left + cols)
}

fn entries_of_tile((top, left): Corner, tiles: &[Held<false>]) -> Terms {
    typed!(tiles[0].scalar(), T => {
        let block = tiles[0].block::<T>();
        let own = indices((top, left), block.dim());
        (own.start, own.map(|i| block[(i - top, i - left)].to_complex()).collect())
    })
}

fn start_setting(grid: &mut Grid, entries: Vec<Complex<f64>>, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "set_diagonal");
    request.vector("entries", &entries);
    request.require_one_for_each("diagonal entry", entries.len(), a.size().0.min(a.size().1), a);
    let change = Change::of(Role::Opaque).leaving(a.contents().with_new_diagonal());
    let a = Visit::diagonal_of(request.write("A", a, change).into());
    let kernel: Arc<Changing> = Arc::new(move |(top, left), tile, _| {
        typed!(tile.scalar(), T => {
            let mut block = tile.block_mut::<T>();
            for i in indices((top, left), block.dim()) {
                block[(i - top, i - left)] = T::from_complex(entries[i]);
            }
        })
    });
    request.start(async move |call| a.change(&call, kernel).await)
}

fn start_shifting(grid: &mut Grid, alpha: Complex<f64>, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "shift_diagonal");
    request.factor("alpha", a.scalar, alpha);
    let change = Change::of(Role::Diagonal).leaving(a.contents());
    let a = View::from(request.write("A", a, change));
    request.start(async move |call| a.shift(&call, alpha, Diagonals::MAIN))
}
