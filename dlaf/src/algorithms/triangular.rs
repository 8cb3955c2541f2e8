//! Solving and multiplying with a triangular matrix.

use num_complex::Complex;

use crate::call::{Call, Change, Request};
use crate::matrix::Role;
use crate::view::{
    Diagonals, Next, Triangle, View, check_finite, check_result, check_triangle, gemm, trsm_left,
};
use crate::{Grid, Matrix, Pending, Scalar, Triangular, Uplo};

/// `B := alpha·op(A)⁻¹·B` or `B := alpha·B·op(A)⁻¹`, as with BLAS's `trsm`.
///
/// That is m²n flops for an A of order m and a B with mn entries. With an alpha of 0, no entry is
/// read. Collective; returns at once.
///
/// # Errors
///
/// [`Singular`](crate::Error::Singular) with the first zero on the diagonal,
/// [`NotFinite`](crate::Error::NotFinite), [`Overflow`](crate::Error::Overflow),
/// [`NotSquare`](crate::Error::NotSquare), [`ShapeMismatch`](crate::Error::ShapeMismatch), or the
/// error of the call that wrote `a` or `b`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Op, Triangular, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let l = Matrix::from_array(&grid, array![[2.0, 0.0], [1.0, 4.0]].view())?;
/// let mut b = Matrix::from_array(&grid, array![[4.0], [8.0]].view())?;
/// let how = Triangular::new(Uplo::Lower).op(Op::Transpose);
/// dlaf::triangular_solve(&mut grid, how, 1.0, &l, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, array![[1.0], [2.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn triangular_solve<T: Scalar>(
    grid: &mut Grid,
    how: Triangular,
    alpha: T,
    a: &Matrix<T>,
    b: &mut Matrix<T>,
) -> Pending {
    (T::algorithms().triangular)(grid, Task::Solve, how, alpha, a, b)
}

/// `B := alpha·op(A)·B` or `B := alpha·B·op(A)`, as with BLAS's `trmm`.
///
/// Otherwise like [`triangular_solve`], except that A may be singular.
///
/// ```
/// use dlaf::{Matrix, Side, Triangular, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let u = Matrix::from_array(&grid, array![[2.0, 1.0], [0.0, 4.0]].view())?;
/// let mut b = Matrix::from_array(&grid, array![[1.0, 2.0]].view())?;
/// let how = Triangular::new(Uplo::Upper).side(Side::Right);
/// dlaf::triangular_multiply(&mut grid, how, 1.0, &u, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, array![[2.0, 9.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn triangular_multiply<T: Scalar>(
    grid: &mut Grid,
    how: Triangular,
    alpha: T,
    a: &Matrix<T>,
    b: &mut Matrix<T>,
) -> Pending {
    (T::algorithms().triangular)(grid, Task::Multiply, how, alpha, a, b)
}

/// `B := A⁻¹·B`, where `a` holds the [`cholesky`](crate::cholesky) factor of A in its `uplo`
/// triangle, as with LAPACK's `potrs`.
///
/// It is two calls of [`triangular_solve`] in one, and fails as they do. It starts on the first
/// columns of the factor while the later ones are still being computed. Collective; returns at once.
///
/// ```
/// use dlaf::{Matrix, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[4.0, 2.0], [2.0, 17.0]].view())?;
/// let mut b = Matrix::from_array(&grid, array![[8.0], [36.0]].view())?;
/// let _ = dlaf::cholesky(&mut grid, Uplo::Lower, &mut a);
/// dlaf::cholesky_solve(&mut grid, Uplo::Lower, &a, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, array![[1.0], [2.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn cholesky_solve<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &Matrix<T>,
    b: &mut Matrix<T>,
) -> Pending {
    (T::algorithms().cholesky_solve)(grid, uplo, a, b)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Solve,
    Multiply,
}

pub(super) fn start<T: Scalar>(
    grid: &mut Grid,
    task: Task,
    how: Triangular,
    alpha: T,
    a: &Matrix<T>,
    b: &mut Matrix<T>,
) -> Pending {
    let name = if task == Task::Solve { "triangular_solve" } else { "triangular_multiply" };
    let mut request = Request::new(grid, name);
    how.declare(&mut request);
    let alpha = request.factor("alpha", alpha);
    request.require_square("A", a.size());
    request.require_shapes(&[("A", a.size(), how.side.letters()), ("B", b.size(), ('m', 'n'))]);
    let a = request.read("A", a, how.role().unless(alpha == Complex::ZERO));
    let (a, b) = how.on_the_left(a, request.write("B", b, Change::scaled_by(alpha)));
    request.start(async move |call| {
        if alpha == Complex::ZERO {
            return b.fill(&call, 0.0, Diagonals::ALL);
        }
        check_finite(&call, "B", &b);
        b.scale(&call, alpha, Diagonals::ALL);
        match task {
            Task::Solve => solve(&call, ("A", &a), &b).await,
            Task::Multiply => multiply(&call, ("A", &a), &b).await,
        }
    })
}

pub(super) fn start_cholesky_solve<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &Matrix<T>,
    b: &mut Matrix<T>,
) -> Pending {
    let mut request = Request::new(grid, "cholesky_solve");
    request.choice("triangle", uplo);
    request.require_square("A", a.size());
    request.require_shapes(&[("A", a.size(), ('m', 'm')), ("B", b.size(), ('m', 'n'))]);
    let l = uplo.factor(uplo.view(request.read("A", a, Role::Factor(uplo))));
    let b = View::from(request.write("B", b, Change::of(Role::General)));
    request.start(async move |call| {
        check_finite(&call, "B", &b);
        solve(&call, ("A", &l), &b.kept()).await;
        solve(&call, ("A", &l.adjoint()), &b).await;
    })
}

/// `B := A⁻¹·B` by substitution, a tile row at a time.
pub(super) async fn solve<T: Scalar>(
    call: &Call,
    (name, a): (&'static str, &Triangle<T>),
    b: &View<T>,
) {
    for step in a.steps(b) {
        call.next_step().await;
        check_triangle(call, name, (&a.column(&step), a.form), true);
        let (a11, a21) = a.split_beside(call, &step, b);
        let (b1, b2) = (b.in_rows(step.block), b.in_rows(step.rest));
        trsm_left(call, (&a11, a.form), &b1); // B1 := A11⁻¹·B1
        check_result(call, &b1, Diagonals::ALL);
        gemm(call, -1.0, (&a21, &b1.spread_down_columns(call).into()), &b2, a.next()); // B2 −= A21·B1
        b1.retire();
    }
}

/// `B := A·B`. Going against the order of substitution, each tile row is used before it is changed.
pub(super) async fn multiply<T: Scalar>(
    call: &Call,
    (name, a): (&'static str, &Triangle<T>),
    b: &View<T>,
) {
    for step in a.steps(b).into_iter().rev() {
        call.next_step().await;
        check_triangle(call, name, (&a.column(&step), a.form), false);
        let column = a.whole_beside(call, &step, b);
        let b1 = b.in_rows(step.block).take(call, Diagonals::ALL).spread_down_columns(call);
        gemm(call, 1.0, (&column, &b1.into()), &b.in_rows(step.both), Next::Nothing); // [B1; B2] += [A11; A21]·B1
    }
    check_result(call, b, Diagonals::ALL);
}
