//! The inverses of a triangular and of a positive definite matrix.

use std::ops::Range;

use super::in_place::InPlace;
use super::options::Diagonal;
use crate::call::{Call, Request};
use crate::matrix::{AnyMatrix, Kind, Role};
use crate::ops::{
    Blend, Diagonals, Multiplicand, Next, Triangle, View, blend, check_and_retire, check_divisor,
    check_result, gemm, herk, trsm_left,
};
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

/// Inverts the `uplo` triangle of `a` in place, in n³/3 flops, as with LAPACK's `trtri`.
/// Collective; returns at once.
///
/// # Errors
///
/// [`Singular`](crate::Error::Singular) with the first zero on the diagonal,
/// [`NotFinite`](crate::Error::NotFinite), [`Overflow`](crate::Error::Overflow),
/// [`NotSquare`](crate::Error::NotSquare), or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Diagonal, Matrix, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[2.0, 0.0], [1.0, 4.0]].view())?;
/// dlaf::triangular_inverse(&mut grid, Uplo::Lower, Diagonal::NonUnit, &mut a).wait()?;
/// assert_eq!(a.to_array(&mut grid)?, array![[0.5, 0.0], [-0.125, 0.25]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn triangular_inverse<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    diagonal: Diagonal,
    a: &mut Matrix<T>,
) -> Pending {
    start_triangular(grid, uplo, diagonal, &mut a.any)
}

/// Turns the [`cholesky`](crate::cholesky) factor of A, in the `uplo` triangle of `a`, into that
/// triangle of A⁻¹, in 2n³/3 flops, as with LAPACK's `potri`.
///
/// Collective; returns at once, and fails as [`triangular_inverse`] does.
///
/// ```
/// use dlaf::{Matrix, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[1.0, 1.0], [0.0, 2.0]].view())?;
/// dlaf::cholesky(&mut grid, Uplo::Upper, &mut a);
/// dlaf::inverse_from_cholesky(&mut grid, Uplo::Upper, &mut a).wait()?;
/// assert_eq!(a.to_array(&mut grid)?, array![[2.0, -1.0], [0.0, 1.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn inverse_from_cholesky<T: Scalar>(grid: &mut Grid, uplo: Uplo, a: &mut Matrix<T>) -> Pending {
    start_from_cholesky(grid, uplo, &mut a.any)
}

fn start_triangular(grid: &mut Grid, uplo: Uplo, diagonal: Diagonal, a: &mut AnyMatrix) -> Pending {
    let (mut request, inverse) =
        (Request::new(grid, "triangular_inverse"), a.contents().inverse(uplo));
    let a = InPlace::new(&mut request, uplo, "A", a, diagonal.role(uplo), inverse);
    request.choice("diagonal", diagonal);
    a.start(request, async move |call, a| invert_triangle(&call, &diagonal.on(a.as_lower())).await)
}

fn start_from_cholesky(grid: &mut Grid, uplo: Uplo, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "inverse_from_cholesky");
    let a = InPlace::new(&mut request, uplo, "A", a, Role::Factor(uplo), Kind::Hermitian);
    a.start(request, async |call, a| invert_square(&call, &a).await)
}

pub(super) async fn invert_triangle(call: &Call, l: &Triangle) {
    for k in l.view.diagonal_blocks() {
        call.next_step().await;
        let (x, row) =
            (row_of_inverse(call, l, &k, |x| x.spread_down_columns(call)), l.view.row(&k));
        blend(call, Blend::copy_of(l.stored()), &x, &row);
        check_and_retire(call, &row, l.stored());
    }
}

/// `A⁻¹ = Xᴴ·X` for `X = L⁻¹`. Each tile row of X adds its term as soon as it is known, so X is
/// never stored, and the growing square and the shrinking rest keep all ranks busy together.
async fn invert_square(call: &Call, a: &View) {
    for k in a.diagonal_blocks() {
        call.next_step().await;
        let square = a.part(0..k.end, 0..k.end);
        row_of_inverse(call, &a.as_factor(), &k, |x| {
            let x = x.spread_row_over(call, &square).within(Diagonals::UPPER);
            let above = x.above_cols.view.clone();
            a.row(&k).fill(call, 0.0, Diagonals::LOWER);
            herk(call, 1.0, &x.conjugate(), &square, Next::Nothing); // A00 += X1ᴴ·X1
            above
        });
    }
    check_result(call, a, Diagonals::LOWER);
}

/// Step k of solving `L·X = I` in place. Returns tile row k of X, after `spread` has given it to
/// the rows below.
///
/// Those rows hold the right-hand side as far as it has been reached, and L from there on.
fn row_of_inverse(
    call: &Call,
    triangle: &Triangle,
    k: &Range<usize>,
    spread: impl FnOnce(&View) -> View,
) -> View {
    let a = &triangle.view;
    check_divisor(call, "A", &triangle.map(|a| a.column(k)));
    let l = a.column(k).take(call, triangle.stored()).spread_along_rows(call);
    let (l11, l21) = (l.in_rows(0..k.len()), l.in_rows(k.len()..l.rows.len()));

    let x = a.row(k).duplicate(call);
    x.fill(call, 0.0, Diagonals::ABOVE);
    x.fill(call, 1.0, Diagonals::MAIN);
    trsm_left(call, &triangle.map(|_| l11), &x); // X1 = L11⁻¹·[A10 I]

    let (x1, below) = (Multiplicand::from(spread(&x)), a.part(k.end..a.rows.len(), 0..k.end));
    gemm(call, -1.0, l21, x1.within(Diagonals::LOWER), &below, Next::FirstRow); // [A20 0] −= L21·X1
    x
}
