//! The reduction of a generalized eigenproblem to a standard one.

use super::in_place::InPlace;
use super::options::ProblemType;
use crate::call::{Call, Request};
use crate::matrix::{AnyMatrix, Kind, Role};
use crate::ops::{
    Diagonals, Next, Partition, View, add, check_and_retire, check_divisor, check_input,
    check_result, check_triangle, copy, gemm, hegst, her2k, hermitian_copy, product, trsm_left,
    trsm_right,
};
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

/// Turns `A·x = λ·B·x` into a standard problem with the same eigenvalues, in n³ flops.
///
/// `b` holds the [`cholesky`](crate::cholesky) factor of B in its `uplo` triangle. That triangle
/// of `a` is overwritten with `L⁻¹·A·L⁻ᴴ` or `U⁻ᴴ·A·U⁻¹`, as with LAPACK's `hegst` for problems of
/// type 1. The two matrices may have different tilings. Collective; returns at once, and starts
/// on the first columns of the factor while the later ones are still being computed.
///
/// # Errors
///
/// [`NotFinite`](crate::Error::NotFinite), [`NotSquare`](crate::Error::NotSquare),
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), [`Overflow`](crate::Error::Overflow),
/// [`Singular`](crate::Error::Singular) if the factor has a zero on its diagonal,
/// or the error of the call that wrote `a` or `b`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Uplo, ndarray::array};
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[8.0, 8.0], [0.0, 48.0]].view())?;
/// let mut b = Matrix::from_array(&grid, array![[4.0, 0.0], [0.0, 16.0]].view())?;
/// dlaf::cholesky(&mut grid, Uplo::Upper, &mut b);
/// dlaf::gen_to_std(&mut grid, Uplo::Upper, &mut a, &b).wait()?;
/// assert_eq!(a.to_array(&mut grid)?, array![[2.0, 1.0], [0.0, 3.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn gen_to_std<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &mut Matrix<T>,
    b: &Matrix<T>,
) -> Pending {
    gen_to_std_with(grid, ProblemType::AxLambdaBx, uplo, a, b)
}

/// Like [`gen_to_std`], for any type of problem. Types 2 and 3 give `Lᴴ·A·L` or `U·A·Uᴴ`, and allow
/// a singular factor.
///
/// ```
/// use dlaf::{Matrix, ProblemType, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[1.0, 0.0], [0.0, 1.0]].view())?;
/// let l = Matrix::from_array(&grid, array![[2.0, 0.0], [1.0, 4.0]].view())?;
/// dlaf::gen_to_std_with(&mut grid, ProblemType::ABxLambdaX, Uplo::Lower, &mut a, &l).wait()?;
/// assert_eq!(a.to_array(&mut grid)?, array![[5.0, 0.0], [4.0, 16.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn gen_to_std_with<T: Scalar>(
    grid: &mut Grid,
    problem: ProblemType,
    uplo: Uplo,
    a: &mut Matrix<T>,
    b: &Matrix<T>,
) -> Pending {
    start(grid, problem, uplo, &mut a.any, &b.any)
}

fn start(
    grid: &mut Grid,
    problem: ProblemType,
    uplo: Uplo,
    a: &mut AnyMatrix,
    b: &AnyMatrix,
) -> Pending {
    let (mut request, size) = (Request::new(grid, "gen_to_std"), a.size());
    let a = InPlace::new(&mut request, uplo, "A", a, Role::Hermitian(uplo), Kind::Hermitian);
    request.choice("problem type", problem);
    request.require_shapes(&[("A", size, ('n', 'n')), ("B", b.size(), ('n', 'n'))]);
    let l = uplo.view(request.read("B", b, Role::Factor(uplo)));
    a.start(request, async move |call, a| {
        check_input(&call, "A", &a);
        reduce(&call, problem, &a, &l).await;
    })
}

pub(super) async fn reduce(call: &Call, problem: ProblemType, a: &View, l: &View) {
    call.begin_stage("gen_to_std");
    let call = &call.in_modulus();
    match problem {
        ProblemType::AxLambdaBx => solve_on_both_sides(call, a, l).await,
        ProblemType::ABxLambdaX | ProblemType::BAxLambdaX => {
            multiply_on_both_sides(call, a, l).await
        }
    }
}

/// `A := L⁻¹·A·L⁻ᴴ`
///
/// Step k reads only tile column k of L, as in ScaLAPACK's `pdsyngst`. LAPACK's order solves with
/// all of L22 at every step, so it could not start before Cholesky had ended.
async fn solve_on_both_sides(call: &Call, a: &View, l: &View) {
    for k in a.diagonal_blocks() {
        call.next_step().await;
        let Partition { a10, a11, a20, a21, a22, .. } = a.partition(&k);
        check_divisor(call, "B", &l.column(&k).as_factor());
        let Partition { a11: l11, a21: l21, .. } = l.partition(&k);
        let (l11, l21) = (l11.laid_out_like(call, &a11), l21.laid_out_like(call, &a21));

        hegst(call, &l11, &a11); // A11 := L11⁻¹·A11·L11⁻ᴴ
        trsm_right(call, &l11.spread_down_columns(call).as_factor().adjoint(), &a21); // A21 := A21·L11⁻ᴴ
        let y = product(call, &l21, &hermitian_copy(call, &a11).spread_down_columns(call));
        let l21 = l21.spread_over(call, &a22);

        // With half of Y = L21·A11 taken off, the three terms of the update become two.
        add(call, -0.5, &y, &a21);
        // A22 −= A21·L21ᴴ + L21·A21ᴴ
        her2k(call, -1.0, &a21.spread_over(call, &a22), &l21, &a22, Next::FirstColumn);
        add(call, -0.5, &y, &a21);

        // The columns to the left take their step of the solve with L.
        trsm_left(call, &l11.spread_along_rows(call).as_factor(), &a10); // A10 := L11⁻¹·A10
        let a10 = a10.spread_down_columns(call);
        gemm(call, -1.0, l21.beside_rows, a10, &a20, Next::FirstRow); // A20 −= L21·A10

        check_and_retire(call, &a.row(&k), Diagonals::LOWER);
    }
}

/// `A := Lᴴ·A·L`. Step k brings in `R = [L10 L11]`, tile row k of L.
async fn multiply_on_both_sides(call: &Call, a: &View, l: &View) {
    for k in a.diagonal_blocks() {
        call.next_step().await;
        let Partition { a10, a11, a21, .. } = a.partition(&k);
        let (square, below) = (a.part(0..k.end, 0..k.end), a.part(k.end..a.rows.len(), 0..k.end));
        check_triangle(call, "B", &l.row(&k).as_factor());
        let r = l.row(&k).laid_out_like(call, &a.row(&k)).as_factor().written_out(call);
        let r_transposed = r.spread_row_over(call, &square);
        let r = r_transposed.above_cols.clone().within(Diagonals::LOWER);

        // W = [A10 0] + A11·R/2
        let a11 = hermitian_copy(call, &a11).spread_along_rows(call);
        let w = a.row(&k).temporary_like(call);
        w.in_cols(k.clone()).fill(call, 0.0, Diagonals::ALL);
        copy(call, &a10, &w.in_cols(0..k.start));
        gemm(call, 0.5, a11, &r, &w, Next::FirstRow);

        // The square up to A11 gets Wᴴ·R + Rᴴ·W.
        a.row(&k).fill(call, 0.0, Diagonals::LOWER);
        let w_adjoint = w.spread_row_over(call, &square).conjugate();
        her2k(call, 1.0, &w_adjoint, &r_transposed.conjugate(), &square, Next::Nothing);

        let a21 = a21.take(call, Diagonals::ALL).spread_along_rows(call);
        gemm(call, 1.0, a21, r, &below, Next::FirstRow); // [A20 0] += A21·R
    }
    check_result(call, a, Diagonals::LOWER);
}
