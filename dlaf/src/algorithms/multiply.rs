//! Products: general, with a Hermitian matrix, and with a matrix's own adjoint.
//!
//! All are sums of outer products. C stays where it is, and each step brings it a panel of each
//! factor, from whatever layout that has.

use std::ops::Range;

use num_complex::Complex;

use super::in_place::InPlace;
use crate::call::{Call, Change, Request};
use crate::kernel::Blend;
use crate::matrix::{Axis, Kind, Role};
use crate::view::{Diagonals, Factor, Next, View, blend, gemm, herk};
use crate::{Grid, Matrix, Op, Pending, Scalar, Side, Uplo};

/// `C := alpha·op(A)·op(B) + beta·C`, in 2mnk flops, as with BLAS's `gemm`.
///
/// A term whose factor is 0 is not read. Otherwise NaN and infinity pass into the result, and are
/// no error. The three matrices may have any layouts. Collective; returns at once.
///
/// # Errors
///
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), or the error of the call that wrote `a`, `b`
/// or, unless beta is 0, `c`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Op, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[1.0, 2.0]].view())?;
/// let mut c = Matrix::zeros(&grid, (2, 2))?;
/// dlaf::multiply(&mut grid, 1.0, (Op::Transpose, &a), (Op::None, &a), 0.0, &mut c).wait()?;
/// assert_eq!(c.to_array(&mut grid)?, array![[1.0, 2.0], [2.0, 4.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn multiply<T: Scalar>(
    grid: &mut Grid,
    alpha: T,
    a: (Op, &Matrix<T>),
    b: (Op, &Matrix<T>),
    beta: T,
    c: &mut Matrix<T>,
) -> Pending {
    (T::algorithms().multiply)(grid, alpha, a, b, beta, c)
}

/// `C := alpha·A·B + beta·C` or `C := alpha·B·A + beta·C`, for the Hermitian A that has one
/// triangle of `a`, as with BLAS's `hemm`. Otherwise like [`multiply`].
///
/// ```
/// use dlaf::{Matrix, Side, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[1.0, f64::NAN], [2.0, 3.0]].view())?;
/// let b = Matrix::from_array(&grid, array![[1.0], [1.0]].view())?;
/// let mut c = Matrix::zeros(&grid, (2, 1))?;
/// dlaf::hermitian_multiply(&mut grid, Side::Left, 1.0, (Uplo::Lower, &a), &b, 0.0, &mut c).wait()?;
/// assert_eq!(c.to_array(&mut grid)?, array![[3.0], [5.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn hermitian_multiply<T: Scalar>(
    grid: &mut Grid,
    side: Side,
    alpha: T,
    a: (Uplo, &Matrix<T>),
    b: &Matrix<T>,
    beta: T,
    c: &mut Matrix<T>,
) -> Pending {
    (T::algorithms().hermitian_multiply)(grid, side, alpha, a, b, beta, c)
}

/// `C := alpha·op(A)·op(A)ᴴ + beta·C` in one triangle of a Hermitian C, in n²k flops, as with
/// BLAS's `herk`.
///
/// Otherwise like [`multiply`], except that a failed C stays failed even if beta is 0.
///
/// ```
/// use dlaf::{Matrix, Op, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = Matrix::<f64>::from_array(&grid, array![[1.0], [2.0]].view())?;
/// let mut c = Matrix::zeros(&grid, (2, 2))?;
/// dlaf::hermitian_rank_k_update(&mut grid, 1.0, (Op::None, &a), 0.0, (Uplo::Lower, &mut c)).wait()?;
/// assert_eq!(c.to_array(&mut grid)?, array![[1.0, 0.0], [2.0, 4.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn hermitian_rank_k_update<T: Scalar>(
    grid: &mut Grid,
    alpha: T::Real,
    a: (Op, &Matrix<T>),
    beta: T::Real,
    c: (Uplo, &mut Matrix<T>),
) -> Pending {
    (T::algorithms().rank_k_update)(grid, alpha.into(), a, beta.into(), c)
}

pub(super) fn start<T: Scalar>(
    grid: &mut Grid,
    alpha: T,
    (op_a, a): (Op, &Matrix<T>),
    (op_b, b): (Op, &Matrix<T>),
    beta: T,
    c: &mut Matrix<T>,
) -> Pending {
    let mut request = Request::new(grid, "multiply");
    request.choice("operations", (op_a, op_b));
    let (alpha, beta) = (request.factor("alpha", alpha), request.factor("beta", beta));
    request.require_shapes(&[
        ("A", a.size(), op_a.size(('m', 'k'))),
        ("B", b.size(), op_b.size(('k', 'n'))),
        ("C", c.size(), ('m', 'n')),
    ]);
    let role = Role::General.unless(alpha == Complex::ZERO);
    let (a, b) = (op_a.apply(request.read("A", a, role)), op_b.apply(request.read("B", b, role)));
    let c = View::from(request.write("C", c, Change::scaled_by(beta)));
    request.start(async move |call| {
        let steps = steps(&call, alpha, [a.view.cols, b.view.rows], &c);
        let panel = |k| a.map(|a| a.in_cols(k).beside(&call, &c));
        sum_of_products(&call, steps, (alpha, panel, &b), (beta, &c)).await;
    })
}

pub(super) fn start_hermitian<T: Scalar>(
    grid: &mut Grid,
    side: Side,
    alpha: T,
    (uplo, a): (Uplo, &Matrix<T>),
    b: &Matrix<T>,
    beta: T,
    c: &mut Matrix<T>,
) -> Pending {
    let mut request = Request::new(grid, "hermitian_multiply");
    request.choice("side", side);
    request.choice("triangle", uplo);
    let (alpha, beta) = (request.factor("alpha", alpha), request.factor("beta", beta));
    request.require_square("A", a.size());
    let (a_shape, b_shape) = (("A", a.size(), side.letters()), ("B", b.size(), ('m', 'n')));
    request.require_shapes(&[a_shape, b_shape, ("C", c.size(), ('m', 'n'))]);
    // B·A is the transpose of Aᵀ·Bᵀ, and each transposition of A conjugates it.
    let (right, unread) = (side == Side::Right, alpha == Complex::ZERO);
    let a = uplo.view(request.read("A", a, Role::Hermitian(uplo).unless(unread)));
    let b =
        Factor::from(View::from(request.read("B", b, Role::General.unless(unread))).t_if(right));
    let c = View::from(request.write("C", c, Change::scaled_by(beta))).t_if(right);
    request.start(async move |call| {
        let steps = steps(&call, alpha, [a.cols, b.view.rows], &c);
        let panel =
            |k| hermitian_columns(&call, &a, k, &c).conjugate_if(right != (uplo == Uplo::Upper));
        sum_of_products(&call, steps, (alpha, panel, &b), (beta, &c)).await;
    })
}

pub(super) fn start_rank_k<T: Scalar>(
    grid: &mut Grid,
    alpha: f64,
    (op, a): (Op, &Matrix<T>),
    beta: f64,
    (uplo, c): (Uplo, &mut Matrix<T>),
) -> Pending {
    let (order, change) =
        (c.size().0, (Role::Hermitian(uplo).unless(beta == 0.0), Kind::Hermitian));
    let mut call = InPlace::new(grid, "hermitian_rank_k_update", uplo, ("C", c), change);
    call.request.choice("operation", op);
    call.request.choice("alpha and beta", (alpha, beta));
    let shapes = [("C", (order, order), ('n', 'n')), ("A", a.size(), op.size(('n', 'k')))];
    call.request.require_shapes(&shapes);
    let a = call.request.read("A", a, Role::General.unless(alpha == 0.0));
    let a = op.apply(a).conjugate_if(uplo == Uplo::Upper);
    call.start(async move |call, c| {
        c.clear_imaginary_diagonal(&call);
        c.scale(&call, beta.into(), Diagonals::LOWER);
        for k in steps(&call, alpha.into(), [a.view.cols; 2], &c) {
            call.next_step().await;
            let panel = a.view.in_cols(k).spread_over(&call, &c).conjugate_if(a.conjugate);
            herk(&call, alpha, &panel, &c, Next::Nothing);
        }
    })
}

/// The depth of a product in panels. They follow the factors' tiles where those agree, and are
/// neither much thinner nor much thicker than C's.
fn steps<T: Scalar>(
    call: &Call,
    alpha: Complex<f64>,
    [a, b]: [Axis; 2],
    c: &View<T>,
) -> impl Iterator<Item = Range<usize>> + use<T> {
    let fast = c.fast_block(call);
    let thinnest = fast.min(c.rows.block).min(c.cols.block).div_ceil(2);
    let suits = |block| (thinnest..=4 * fast).contains(&block);
    let width = if a.block == b.block && suits(a.block) { a.block } else { fast };
    let depth = if alpha == Complex::ZERO { 0 } else { a.len() };
    (0..depth).step_by(width).map(move |k| k..depth.min(k + width))
}

/// `C := alpha·A·B + beta·C`, where `panel` gives some columns of A beside C's rows.
async fn sum_of_products<T: Scalar>(
    call: &Call,
    steps: impl Iterator<Item = Range<usize>>,
    (alpha, panel, b): (Complex<f64>, impl Fn(Range<usize>) -> Factor<T>, &Factor<T>),
    (beta, c): (Complex<f64>, &View<T>),
) {
    c.scale(call, beta, Diagonals::ALL);
    for k in steps {
        call.next_step().await;
        let (a, b) = (panel(k.clone()), b.map(|b| b.in_rows(k).above(call, c)));
        gemm(call, alpha, (&a, &b), c, Next::Nothing);
    }
}

/// Columns k of the Hermitian matrix that has the lower triangle of `a`, beside the rows of `c`.
fn hermitian_columns<T: Scalar>(
    call: &Call,
    a: &View<T>,
    k: Range<usize>,
    c: &View<T>,
) -> Factor<T> {
    let panel = View::panel_for(call, c, k.clone());
    let mirror = Blend { conjugate: true, ..Blend::copy_of(Diagonals::ABOVE) };
    blend(call, mirror, &a.row(&k).t(), &panel.in_rows(0..k.end));
    blend(
        call,
        Blend::copy_of(Diagonals::LOWER),
        &a.column(&k),
        &panel.in_rows(k.start..c.rows.len()),
    );
    panel.clear_imaginary_diagonal(call);
    panel.spread_along_rows(call).into()
}
