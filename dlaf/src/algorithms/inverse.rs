//! The inverses of a triangular and of a positive definite matrix.

use std::ops::Range;

use super::in_place::InPlace;
use crate::call::Call;
use crate::kernel::{self, Blend, Form};
use crate::matrix::{Kind, Role};
use crate::view::{
    Diagonals, Factor, Next, View, blend, check_result, check_triangle, gemm, herk, trsm_left,
};
use crate::{Diagonal, Grid, Matrix, Pending, Scalar, Uplo};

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
    (T::algorithms().triangular_inverse)(grid, uplo, diagonal, a)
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
/// let _ = dlaf::cholesky(&mut grid, Uplo::Upper, &mut a);
/// dlaf::inverse_from_cholesky(&mut grid, Uplo::Upper, &mut a).wait()?;
/// assert_eq!(a.to_array(&mut grid)?, array![[2.0, -1.0], [0.0, 1.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn inverse_from_cholesky<T: Scalar>(grid: &mut Grid, uplo: Uplo, a: &mut Matrix<T>) -> Pending {
    (T::algorithms().inverse_from_cholesky)(grid, uplo, a)
}

pub(super) fn start_triangular<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    diagonal: Diagonal,
    a: &mut Matrix<T>,
) -> Pending {
    let change = (diagonal.role(uplo), a.contents().inverse(uplo));
    let mut call = InPlace::new(grid, "triangular_inverse", uplo, ("A", a), change);
    call.request.choice("diagonal", diagonal);
    call.start(async move |call, a| invert_triangle(&call, &a, diagonal.form()).await)
}

pub(super) fn start_from_cholesky<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &mut Matrix<T>,
) -> Pending {
    InPlace::new(
        grid,
        "inverse_from_cholesky",
        uplo,
        ("A", a),
        (Role::Factor(uplo), Kind::Hermitian),
    )
    .start(async |call, a| invert_square(&call, &a).await)
}

async fn invert_triangle<T: Scalar>(call: &Call, a: &View<T>, form: Form) {
    for k in a.diagonal_blocks() {
        call.next_step().await;
        let x = row_of_inverse(call, (a, form), &k, |x| x.spread_down_columns(call));
        blend(call, Blend::copy_of(stored(form)), &x, &a.row(&k));
        check_result(call, &a.row(&k), stored(form));
        a.row(&k).retire();
    }
}

/// `A⁻¹ = Xᴴ·X` for `X = L⁻¹`. Each tile row of X adds its term as soon as it is known, so X is
/// never stored, and the growing square and the shrinking rest keep all ranks busy together.
async fn invert_square<T: Scalar>(call: &Call, a: &View<T>) {
    for k in a.diagonal_blocks() {
        call.next_step().await;
        let square = a.part(0..k.end, 0..k.end);
        row_of_inverse(call, (a, Form::FACTOR), &k, |x| {
            let x = x.t().spread_over(call, &square.t()).t().within(Diagonals::UPPER);
            let above = x.above_cols.view.clone();
            a.row(&k).fill(call, 0.0, Diagonals::LOWER);
            herk(call, 1.0, &x.conjugate_if(true), &square, Next::Nothing); // A00 += X1ᴴ·X1
            above
        });
    }
    check_result(call, a, Diagonals::LOWER);
}

/// Step k of solving `L·X = I` in place. Returns tile row k of X, after `spread` has given it to
/// the rows below.
///
/// Those rows hold the right-hand side as far as it has been reached, and L from there on.
fn row_of_inverse<T: Scalar>(
    call: &Call,
    (a, form): (&View<T>, Form),
    k: &Range<usize>,
    spread: impl FnOnce(&View<T>) -> View<T>,
) -> View<T> {
    check_triangle(call, "A", (&a.column(k), form), true);
    let l = a.column(k).take(call, stored(form)).spread_along_rows(call);
    let (l11, l21) = (l.in_rows(0..k.len()), l.in_rows(k.len()..l.rows.len()));

    let x = a.row(k).duplicate(call);
    x.fill(call, 0.0, Diagonals::ABOVE);
    x.fill(call, 1.0, Diagonals::MAIN);
    trsm_left(call, (&l11, form), &x); // X1 = L11⁻¹·[A10 I]

    let (x1, below) = (Factor::from(spread(&x)), a.part(k.end..a.rows.len(), 0..k.end));
    gemm(call, -1.0, (&l21.into(), &x1.within(Diagonals::LOWER)), &below, Next::FirstRow); // [A20 0] −= L21·X1
    x
}

fn stored(form: Form) -> Diagonals {
    if form.diagonal == kernel::Diagonal::Unit { Diagonals::BELOW } else { Diagonals::LOWER }
}
