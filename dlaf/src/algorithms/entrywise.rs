//! Copies, sums and transposes, between any two layouts.

use num_complex::Complex;

use super::options::Op;
use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Blend, Diagonals, View, redistribute};
use crate::{Grid, Matrix, Pending, Scalar};

/// `B := A`, bit for bit. This is how a matrix is redistributed.
///
/// The two may have any block sizes, source ranks and devices, and may have been made on grids of
/// different shapes. Each rank sends each other one message for every few megabytes that it holds.
/// Collective; returns at once.
///
/// # Errors
///
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Tiling};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_fn_with(&grid, (9, 5), Tiling::new().block_size(2, 2), |i, j| (i * j) as f32)?;
/// let mut b = Matrix::zeros_with(&grid, a.size(), Tiling::new().block_size(4, 3))?;
/// dlaf::copy(&mut grid, &a, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, a.to_array(&mut grid)?);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn copy<T: Scalar>(grid: &mut Grid, a: &Matrix<T>, b: &mut Matrix<T>) -> Pending {
    start_add(
        Request::new(grid, "copy"),
        Complex::ONE,
        (Op::None, &a.any),
        Complex::ZERO,
        &mut b.any,
    )
}

/// `B := Aᵀ`. Otherwise like [`copy`].
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[1.0, 2.0]].view())?;
/// let mut b = Matrix::zeros(&grid, (2, 1))?;
/// dlaf::transpose(&mut grid, &a, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, array![[1.0], [2.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn transpose<T: Scalar>(grid: &mut Grid, a: &Matrix<T>, b: &mut Matrix<T>) -> Pending {
    let request = Request::new(grid, "transpose");
    start_add(request, Complex::ONE, (Op::Transpose, &a.any), Complex::ZERO, &mut b.any)
}

/// `B := Aᴴ`. Otherwise like [`copy`].
///
/// ```
/// use dlaf::{Complex, Matrix};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_fn(&grid, (1, 2), |_, j| Complex::new(0.0, j as f64))?;
/// let mut b = Matrix::zeros(&grid, (2, 1))?;
/// dlaf::conjugate_transpose(&mut grid, &a, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?[(1, 0)], Complex::new(0.0, -1.0));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn conjugate_transpose<T: Scalar>(
    grid: &mut Grid,
    a: &Matrix<T>,
    b: &mut Matrix<T>,
) -> Pending {
    let request = Request::new(grid, "conjugate_transpose");
    start_add(request, Complex::ONE, (Op::ConjugateTranspose, &a.any), Complex::ZERO, &mut b.any)
}

/// `B := alpha·op(A) + beta·B`. A term whose factor is 0 is not read.
///
/// Otherwise like [`copy`]. Unless beta is 0, it also fails if the call that wrote `b` did.
///
/// ```
/// use dlaf::{Matrix, Op, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[1.0, 2.0]].view())?;
/// let mut b = Matrix::from_array(&grid, array![[5.0, 5.0]].view())?;
/// dlaf::add(&mut grid, -2.0, (Op::None, &a), 1.0, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, array![[3.0, 1.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn add<T: Scalar>(
    grid: &mut Grid,
    alpha: T,
    a: (Op, &Matrix<T>),
    beta: T,
    b: &mut Matrix<T>,
) -> Pending {
    start_add(
        Request::new(grid, "add"),
        alpha.to_complex(),
        (a.0, &a.1.any),
        beta.to_complex(),
        &mut b.any,
    )
}

/// `A := alpha·A`. With an alpha of 0, A is not read. Collective; returns at once.
///
/// # Errors
///
/// That of the call that wrote `a`, unless alpha is 0.
///
/// # Examples
///
/// ```
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = dlaf::Matrix::from_fn(&grid, (2, 2), |_, _| 3.0)?;
/// dlaf::scale(&mut grid, 0.5, &mut a).wait()?;
/// assert_eq!(a.to_array(&mut grid)?[(1, 1)], 1.5);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn scale<T: Scalar>(grid: &mut Grid, alpha: T, a: &mut Matrix<T>) -> Pending {
    start_scale(grid, alpha.to_complex(), &mut a.any)
}

fn start_add(
    mut request: Request,
    alpha: Complex<f64>,
    (op, a): (Op, &AnyMatrix),
    beta: Complex<f64>,
    b: &mut AnyMatrix,
) -> Pending {
    request.choice("operation", op);
    request.factor("alpha", b.scalar, alpha);
    request.factor("beta", b.scalar, beta);
    request.require_shapes(&[("A", a.size(), op.size(('m', 'n'))), ("B", b.size(), ('m', 'n'))]);
    // A multiple of a matrix holds the same kind of thing, and a sum is a general matrix.
    let (role, change) = match (alpha == Complex::ZERO, beta == Complex::ZERO) {
        (true, _) => (Role::Opaque, scaling(beta, b)),
        (false, true) => {
            (Role::Opaque, Change::overwrite().leaving(a.contents().transposed_if(op != Op::None)))
        }
        (false, false) => (Role::General, Change::of(Role::General)),
    };
    let (a, b) = (op.apply(request.read("A", a, role)), View::from(request.write("B", b, change)));
    let how = Blend { alpha, conjugate: a.conjugate, beta, within: Diagonals::ALL };
    request.start(async move |call| match alpha == Complex::ZERO {
        true => b.scale(&call, beta, Diagonals::ALL),
        false => redistribute(&call, how, &a.view, &b).await,
    })
}

fn start_scale(grid: &mut Grid, alpha: Complex<f64>, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "scale");
    request.factor("alpha", a.scalar, alpha);
    let change = scaling(alpha, a);
    let a = View::from(request.write("A", a, change));
    request.start(async move |call| a.scale(&call, alpha, Diagonals::ALL))
}

fn scaling(factor: Complex<f64>, a: &AnyMatrix) -> Change {
    let change = Change::scaled_by(factor);
    if factor == Complex::ZERO { change } else { change.leaving(a.contents()) }
}
