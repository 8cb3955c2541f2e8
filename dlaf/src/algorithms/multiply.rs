//! Products: general, with a Hermitian matrix, and with a matrix's own adjoint.
//!
//! All are sums of outer products. C stays where it is, and each step brings it a panel of each
//! factor, from whatever layout that has.

use std::ops::Range;

use num_complex::Complex;

use super::in_place::InPlace;
use super::options::{Op, Side};
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Axis, Kind, Role};
use crate::ops::{Blend, Diagonals, Multiplicand, Next, Sums, View, blend, gemm, herk};
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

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
    start(grid, alpha.to_complex(), (a.0, &a.1.any), (b.0, &b.1.any), beta.to_complex(), &mut c.any)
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
    let (alpha, beta) = (alpha.to_complex(), beta.to_complex());
    start_hermitian(grid, side, alpha, (a.0, &a.1.any), &b.any, beta, &mut c.any)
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
    start_rank_k(grid, alpha.into(), (a.0, &a.1.any), beta.into(), (c.0, &mut c.1.any))
}

fn start(
    grid: &mut Grid,
    alpha: Complex<f64>,
    (op_a, a): (Op, &AnyMatrix),
    (op_b, b): (Op, &AnyMatrix),
    beta: Complex<f64>,
    c: &mut AnyMatrix,
) -> Pending {
    let mut request = Request::new(grid, "multiply");
    request.choice("operations", (op_a, op_b));
    request.factor("alpha", c.scalar, alpha);
    request.factor("beta", c.scalar, beta);
    request.require_shapes(&[
        ("A", a.size(), op_a.size(('m', 'k'))),
        ("B", b.size(), op_b.size(('k', 'n'))),
        ("C", c.size(), ('m', 'n')),
    ]);
    let role = Role::General.unless(alpha == Complex::ZERO);
    let (a, b) = (op_a.apply(request.read("A", a, role)), op_b.apply(request.read("B", b, role)));
    let c = View::from(request.write("C", c, Change::scaled_by(beta)));
    request.start(async move |call| {
        c.scale(&call, beta, Diagonals::ALL);
        add_product(&call, alpha, &a, &b, &c).await;
    })
}

fn start_hermitian(
    grid: &mut Grid,
    side: Side,
    alpha: Complex<f64>,
    (uplo, a): (Uplo, &AnyMatrix),
    b: &AnyMatrix,
    beta: Complex<f64>,
    c: &mut AnyMatrix,
) -> Pending {
    let mut request = Request::new(grid, "hermitian_multiply");
    request.choice("side", side);
    request.choice("triangle", uplo);
    request.factor("alpha", c.scalar, alpha);
    request.factor("beta", c.scalar, beta);
    request.require_square("A", a.size());
    let (a_shape, b_shape) = (("A", a.size(), side.letters()), ("B", b.size(), ('m', 'n')));
    request.require_shapes(&[a_shape, b_shape, ("C", c.size(), ('m', 'n'))]);
    // B·A is the transpose of Aᵀ·Bᵀ, and each transposition of A conjugates it.
    let (right, unread) = (side == Side::Right, alpha == Complex::ZERO);
    let a = uplo.view(request.read("A", a, Role::Hermitian(uplo).unless(unread)));
    let b = Multiplicand::from(
        View::from(request.read("B", b, Role::General.unless(unread))).t_if(right),
    );
    let c = View::from(request.write("C", c, Change::scaled_by(beta))).t_if(right);
    request.start(async move |call| {
        c.scale(&call, beta, Diagonals::ALL);
        add_hermitian_product(&call, alpha, &uplo.hermitian(&a).conjugate_if(right), &b, &c).await;
    })
}

fn start_rank_k(
    grid: &mut Grid,
    alpha: f64,
    (op, a): (Op, &AnyMatrix),
    beta: f64,
    (uplo, c): (Uplo, &mut AnyMatrix),
) -> Pending {
    let (mut request, order) = (Request::new(grid, "hermitian_rank_k_update"), c.size().0);
    let takes = Role::Hermitian(uplo).unless(beta == 0.0);
    let c = InPlace::new(&mut request, uplo, "C", c, takes, Kind::Hermitian);
    request.choice("operation", op);
    request.choice("alpha and beta", (alpha, beta));
    let shapes = [("C", (order, order), ('n', 'n')), ("A", a.size(), op.size(('n', 'k')))];
    request.require_shapes(&shapes);
    let a = request.read("A", a, Role::General.unless(alpha == 0.0));
    let a = op.apply(a).conjugate_if(uplo == Uplo::Upper);
    c.start(request, async move |call, c| {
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
pub(super) fn steps(
    call: &Call,
    alpha: Complex<f64>,
    [a, b]: [Axis; 2],
    c: &View,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let fast = c.fast_block(call);
    let thinnest = fast.min(c.rows.block).min(c.cols.block).div_ceil(2);
    let suits = |block| (thinnest..=4 * fast).contains(&block);
    let depth = if a.block == b.block && suits(a.block) { a } else { a.in_blocks(fast) };
    depth.spans().filter(move |_| alpha != Complex::ZERO).map(|span| span.range())
}

/// `C += alpha·A·B`
pub(super) async fn add_product(
    call: &Call,
    alpha: Complex<f64>,
    a: &Multiplicand,
    b: &Multiplicand,
    c: &View,
) {
    let panel = |k, c: &View| a.map(|a| a.in_cols(k).beside(call, c));
    add_by_panels(call, alpha, (&a.view, panel), b, c).await;
}

/// The same for the Hermitian A that has the lower triangle of `a`.
pub(super) async fn add_hermitian_product(
    call: &Call,
    alpha: Complex<f64>,
    a: &Multiplicand,
    b: &Multiplicand,
    c: &View,
) {
    let panel = |k, c: &View| hermitian_columns(call, &a.view, k, c).conjugate_if(a.conjugate);
    add_by_panels(call, alpha, (&a.view, panel), b, c).await;
}

/// `C += alpha·A·B`, where `panel` gives some of A's `columns` beside C's rows.
async fn add_by_panels(
    call: &Call,
    alpha: Complex<f64>,
    (a, panel): (&View, impl Fn(Range<usize>, &View) -> Multiplicand),
    b: &Multiplicand,
    c: &View,
) {
    let sums = Sums::new(call, c, a);
    for k in steps(call, alpha, [a.cols, b.view.rows], c) {
        call.next_step().await;
        let c = sums.for_columns(&k);
        let (a, b) = (panel(k.clone(), &c), b.map(|b| b.in_rows(k).above(call, &c)));
        gemm(call, alpha, a, b, &c, Next::Nothing);
    }
    sums.finish(call);
}

/// Columns k of the Hermitian matrix that has the lower triangle of `a`, beside the rows of `c`.
fn hermitian_columns(call: &Call, a: &View, k: Range<usize>, c: &View) -> Multiplicand {
    let panel = View::panel_for(call, c, k.clone());
    let mirror = Blend::copy_of(Diagonals::ABOVE).conjugated();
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
