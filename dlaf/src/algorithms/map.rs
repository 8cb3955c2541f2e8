//! Giving each entry a function of its place, its value, and that in another matrix.

use std::sync::Arc;

use ndarray::ArrayViewMut2;

use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Changing, Corner, View, Visit};
use crate::{Error, Grid, Matrix, Pending, Scalar};

/// `A(i, j) := f(i, j, A(i, j))` for every entry. Collective; returns at once.
///
/// `f` runs later, on dlaf's threads and in any order, so it owns what it uses: make it a `move`
/// closure. It must not wait for a call, and may see unfinished entries if the call before fails. The
/// entries of a matrix on a GPU pass through the host.
///
/// # Errors
///
/// That of the call that wrote `a`, or [`Error::Panic`] if `f` panics on any rank.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[1.0, 2.0]].view())?;
/// dlaf::map(&mut grid, &mut a, |_, j, entry| entry * entry + j as f64);
/// assert_eq!(a.to_array(&mut grid)?, array![[1.0, 5.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn map<T: Scalar>(
    grid: &mut Grid,
    a: &mut Matrix<T>,
    f: impl Fn(usize, usize, T) -> T + Send + Sync + 'static,
) -> Pending {
    let kernel: Arc<Changing> = Arc::new(move |corner, a, _| {
        map_block(corner, a.block_mut(), |(i, j), _, entry| f(i, j, entry));
    });
    let mut request = Request::new(grid, "map");
    let a = Visit::all_of(request.write("A", &mut a.any, Change::of(Role::General)).into());
    start(request, a, kernel)
}

/// `B(i, j) := f(i, j, A(i, j), B(i, j))` for every entry. The two matrices have one size, but may
/// have any layouts and scalar types. Otherwise like [`map`].
///
/// ```
/// use dlaf::{Complex, Matrix, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_fn(&grid, (1, 2), |_, j| Complex::new(j as f64, 7.0))?;
/// let mut b = Matrix::from_array(&grid, array![[5.0, 5.0]].view())?;
/// dlaf::zip(&mut grid, &a, &mut b, |_, _, a, b| a.re * b);
/// assert_eq!(b.to_array(&mut grid)?, array![[0.0, 5.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn zip<S: Scalar, T: Scalar>(
    grid: &mut Grid,
    a: &Matrix<S>,
    b: &mut Matrix<T>,
    f: impl Fn(usize, usize, S, T) -> T + Send + Sync + 'static,
) -> Pending {
    let (a, b) = ((&a.any, Role::General), (&mut b.any, Change::of(Role::General)));
    start_zip(Request::new(grid, "zip"), a, b, zipping(f))
}

/// `B := A` in another scalar type, rounded to the nearest. What is too large becomes infinite.
/// Otherwise like [`copy`](crate::copy).
///
/// # Errors
///
/// Also [`Error::InvalidArgument`] if A is complex and B is real. [`zip()`] can take the real parts.
///
/// # Examples
///
/// ```
/// use dlaf::{Complex, Matrix};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_fn(&grid, (2, 2), |_, _| 0.5_f32)?;
/// let mut b = Matrix::<Complex<f64>>::zeros(&grid, a.size())?;
/// dlaf::convert(&mut grid, &a, &mut b);
/// assert_eq!(b.to_array(&mut grid)?[(1, 0)], Complex::new(0.5, 0.0));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn convert<S: Scalar, T: Scalar>(grid: &mut Grid, a: &Matrix<S>, b: &mut Matrix<T>) -> Pending {
    let mut request = Request::new(grid, "convert");
    if S::TYPE.is_complex() && !T::TYPE.is_complex() {
        request.require(Err(Error::invalid(
            "A is complex and B is real; to drop the imaginary parts, use zip",
        )));
    }
    let b = (&mut b.any, Change::overwrite().leaving(a.any.contents()));
    let kernel = zipping(|_, _, entry: S, _| T::from_complex(entry.to_complex()));
    start_zip(request, (&a.any, Role::Opaque), b, kernel)
}

fn zipping<S: Scalar, T: Scalar>(
    f: impl Fn(usize, usize, S, T) -> T + Send + Sync + 'static,
) -> Arc<Changing> {
    Arc::new(move |corner, b, a| {
        let a = a[0].block::<S>();
        map_block(corner, b.block_mut(), |(i, j), inside, entry| f(i, j, a[inside], entry));
    })
}

/// `f` gets an entry's place in its matrix and in the block.
fn map_block<T: Scalar>(
    (top, left): Corner,
    mut block: ArrayViewMut2<T>,
    f: impl Fn((usize, usize), (usize, usize), T) -> T,
) {
    for (j, column) in block.columns_mut().into_iter().enumerate() {
        for (i, entry) in column.into_iter().enumerate() {
            *entry = f((top + i, left + j), (i, j), *entry);
        }
    }
}

fn start_zip(
    mut request: Request,
    (a, role): (&AnyMatrix, Role),
    (b, change): (&mut AnyMatrix, Change),
    kernel: Arc<Changing>,
) -> Pending {
    request.require_shapes(&[("A", a.size(), ('m', 'n')), ("B", b.size(), ('m', 'n'))]);
    let source = View::from(request.read("A", a, role));
    let both = Visit::all_of(request.write("B", b, change).into()).beside(source, a.scalar);
    start(request, both, kernel)
}

fn start(request: Request, visit: Visit, kernel: Arc<Changing>) -> Pending {
    request.start(async move |call| visit.change(&call, kernel).await)
}
