//! Sums of a matrix's entries, and of numbers that the ranks have. All are added up in `f64`, in a
//! fixed order.

use num_complex::Complex;

use super::vector::{narrowed, widened};
use crate::call::Request;
use crate::matrix::{AnyMatrix, Held, Role};
use crate::ops::{Corner, Terms, View, Visit};
use crate::scalar::typed;
use crate::{Grid, Matrix, Pending, Scalar, ScalarType};

/// `trace(Aᴴ·B)`, which is the sum of `conj(A(i, j))·B(i, j)`, with the same bits on every rank.
///
/// It reads both triangles, so first [mirror](crate::mirror_triangle) a Hermitian matrix that has only
/// one. The two matrices may have any layouts. Collective; returns at once.
///
/// # Errors
///
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), or the error of the call that wrote `a` or `b`.
///
/// # Examples
///
/// ```
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = dlaf::Matrix::from_fn(&grid, (2, 2), |i, j| (2 * i + j) as f64)?;
/// assert_eq!(dlaf::inner_product(&mut grid, &a, &a).wait()?, 14.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn inner_product<T: Scalar>(grid: &mut Grid, a: &Matrix<T>, b: &Matrix<T>) -> Pending<T> {
    start_product(grid, &a.any, &b.any).map(|sum| narrowed(sum)[0])
}

/// The sum of each row, with the same bits on every rank. Collective; returns at once.
///
/// # Errors
///
/// That of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[1.0, -3.0], [2.0, 4.0]].view())?;
/// assert_eq!(dlaf::row_sums(&mut grid, &a).wait()?, [-2.0, 6.0]);
/// assert_eq!(dlaf::column_sums(&mut grid, &a).wait()?, [3.0, 1.0]);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn row_sums<T: Scalar>(grid: &mut Grid, a: &Matrix<T>) -> Pending<Vec<T>> {
    start_sums(Request::new(grid, "row_sums"), &a.any, a.size().0, sums_of_rows).map(narrowed)
}

/// Like [`row_sums`], for each column.
#[must_use]
pub fn column_sums<T: Scalar>(grid: &mut Grid, a: &Matrix<T>) -> Pending<Vec<T>> {
    start_sums(Request::new(grid, "column_sums"), &a.any, a.size().1, sums_of_columns).map(narrowed)
}

/// The sum of the numbers that the grid's ranks give, with the same bits on every rank. Collective;
/// returns at once.
///
/// ```
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = dlaf::Matrix::from_fn(&grid, (3, 3), |i, j| i as f64 - j as f64)?;
/// let mine = a.with_tiles(|tiles| tiles.iter().flat_map(|(_, tile)| tile).filter(|&&x| x > 0.0).count())?;
/// assert_eq!(dlaf::sum_over_grid(&mut grid, mine as f64).wait()?, 3.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use]
pub fn sum_over_grid<T: Scalar>(grid: &mut Grid, mine: T) -> Pending<T> {
    sum_vector_over_grid(grid, &[mine]).map(|sums| sums[0])
}

/// Like [`sum_over_grid`], for each entry of a vector. It must have the same length on all ranks, or
/// each gets a [`Disagreement`](crate::Error::Disagreement).
#[must_use]
pub fn sum_vector_over_grid<T: Scalar>(grid: &mut Grid, mine: &[T]) -> Pending<Vec<T>> {
    start_over_grid(grid, T::TYPE, widened(mine)).map(narrowed)
}

type Sums = Pending<Vec<Complex<f64>>>;

fn start_over_grid(grid: &mut Grid, scalar: ScalarType, mine: Vec<Complex<f64>>) -> Sums {
    let (mut request, len) = (Request::new(grid, "sum_over_grid"), mine.len());
    request.compute_in(scalar);
    request.option("length", len);
    let mine = std::future::ready(Some(mine));
    request.start(move |call| call.join_ranks(len, mine, |a, b| a + b)).unless_failed()
}

fn start_product(grid: &mut Grid, a: &AnyMatrix, b: &AnyMatrix) -> Sums {
    let mut request = Request::new(grid, "inner_product");
    request.require_shapes(&[("A", a.size(), ('m', 'n')), ("B", b.size(), ('m', 'n'))]);
    let first = Visit::all_of(request.read("A", a, Role::General).into());
    let both = first.beside(View::from(request.read("B", b, Role::General)), b.scalar);
    request.start(async move |call| both.add_up(&call, 1, product_of_tiles).await).unless_failed()
}

fn start_sums(
    mut request: Request,
    a: &AnyMatrix,
    len: usize,
    terms: fn(Corner, &[Held<false>]) -> Terms,
) -> Sums {
    let a = Visit::all_of(request.read("A", a, Role::General).into());
    request.start(async move |call| a.add_up(&call, len, terms).await).unless_failed()
}

fn product_of_tiles(_: Corner, tiles: &[Held<false>]) -> Terms {
    let sum = typed!(tiles[0].scalar(), T => {
        let [a, b] = [0, 1].map(|k| tiles[k].block::<T>());
        let term = |(a, b): (&T, &T)| a.to_complex().conj() * b.to_complex();
        let columns = a.columns().into_iter().zip(b.columns());
        columns.map(|(a, b)| a.iter().zip(&b).map(term).sum::<Complex<f64>>()).sum()
    });
    (0, vec![sum])
}

fn sums_of_rows((top, _): Corner, tiles: &[Held<false>]) -> Terms {
    typed!(tiles[0].scalar(), T => {
        let block = tiles[0].block::<T>();
        let mut sums = vec![Complex::ZERO; block.nrows()];
        for column in block.columns() {
            sums.iter_mut().zip(column).for_each(|(sum, entry)| *sum += entry.to_complex());
        }
        (top, sums)
    })
}

fn sums_of_columns((_, left): Corner, tiles: &[Held<false>]) -> Terms {
    typed!(tiles[0].scalar(), T => {
        let block = tiles[0].block::<T>();
        let columns = block.columns().into_iter();
        (left, columns.map(|column| column.iter().map(|entry| entry.to_complex()).sum()).collect())
    })
}
