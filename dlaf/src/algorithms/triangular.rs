//! Solving and multiplying with a triangular matrix.

use num_complex::Complex;

use super::options::Triangular;
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{
    Diagonals, Next, Step, Sums, Triangle, View, check_finite, check_pivots, check_result,
    check_triangle, gemm, trsm_left,
};
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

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
    start(grid, Action::Solve, how, alpha.to_complex(), &a.any, &mut b.any)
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
    start(grid, Action::Multiply, how, alpha.to_complex(), &a.any, &mut b.any)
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
/// dlaf::cholesky(&mut grid, Uplo::Lower, &mut a);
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
    start_cholesky_solve(grid, uplo, &a.any, &mut b.any)
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Solve,
    Multiply,
}

fn start(
    grid: &mut Grid,
    action: Action,
    how: Triangular,
    alpha: Complex<f64>,
    a: &AnyMatrix,
    b: &mut AnyMatrix,
) -> Pending {
    let name = if action == Action::Solve { "triangular_solve" } else { "triangular_multiply" };
    let mut request = Request::new(grid, name);
    how.declare(&mut request);
    request.factor("alpha", b.scalar, alpha);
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
        match action {
            Action::Solve => solve(&call, "A", &a, &b.for_the_last_time()).await,
            Action::Multiply => multiply(&call, &a, &b).await,
        }
        find_cause(&call, &a, &b).await;
    })
}

fn start_cholesky_solve(grid: &mut Grid, uplo: Uplo, a: &AnyMatrix, b: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "cholesky_solve");
    request.choice("triangle", uplo);
    request.require_square("A", a.size());
    request.require_shapes(&[("A", a.size(), ('m', 'm')), ("B", b.size(), ('m', 'n'))]);
    let l = uplo.factor(uplo.view(request.read("A", a, Role::Factor(uplo))));
    let b = View::from(request.write("B", b, Change::of(Role::General)));
    request.start(async move |call| {
        check_finite(&call, "B", &b);
        solve(&call, "A", &l, &b).await;
        solve(&call, "A", &l.adjoint(), &b.for_the_last_time()).await;
        find_cause(&call, &l, &b).await;
    })
}

/// An entry of A that is not finite spoils every column of B. So A is looked at only after a failure,
/// which for a thin B saves as much as the routine itself takes.
async fn find_cause(call: &Call, a: &Triangle, b: &View) {
    if call.all_have_succeeded().await.is_none() || b.cols.len() == 0 {
        check_triangle(call, "A", a);
    }
}

/// `B := A⁻¹·B`. A zero on the diagonal or an overflow fails the call.
pub(super) async fn solve(call: &Call, name: &'static str, a: &Triangle, b: &View) {
    substitute(call, a, b, |step, sums| {
        check_pivots(call, name, &a.corner(step));
        sums.retire_rows(call, step.block.clone());
    })
    .await;
}

/// The same with no checks, a tile row at a time. `finish` gets each step when its rows are known.
pub(super) async fn substitute(call: &Call, a: &Triangle, b: &View, finish: impl Fn(&Step, &Sums)) {
    let sums = Sums::new(call, b, &a.view);
    for step in a.steps(sums.rows()) {
        call.next_step().await;
        let target = sums.for_columns(&step.block);
        let ((a11, a21), b2) =
            (a.split_beside(call, &step, &target), target.in_rows(step.rest.clone()));
        let b1 = sums.finish_rows(call, &step.block, |b1| trsm_left(call, &a11, b1)); // B1 := A11⁻¹·B1
        gemm(call, -1.0, a21, b1.spread_down_columns(call), &b2, a.next()); // B2 −= A21·B1
        finish(&step, &sums);
    }
}

/// `B := A·B`. Going against the order of substitution, each tile row is used before it is changed.
pub(super) async fn multiply(call: &Call, a: &Triangle, b: &View) {
    let sums = Sums::new(call, b, &a.view);
    for step in a.steps(sums.rows()).into_iter().rev() {
        call.next_step().await;
        let target = sums.for_columns(&step.block);
        let (column, both) = (a.whole_beside(call, &step, &target), target.in_rows(step.both));
        let b1 = b.in_rows(step.block).take(call, Diagonals::ALL).above(call, &both);
        gemm(call, 1.0, column, b1, &both, Next::Nothing); // [B1; B2] += [A11; A21]·B1
    }
    sums.finish(call);
    check_result(call, b, Diagonals::ALL);
}
