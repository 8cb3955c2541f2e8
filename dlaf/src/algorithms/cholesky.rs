//! The Cholesky factorization.

use super::in_place::InPlace;
use crate::call::{Call, Request};
use crate::matrix::{AnyMatrix, Kind, Role};
use crate::ops::{Next, Partition, View, check_input, herk, potrf, trsm_right};
use crate::{Grid, Matrix, Pending, Scalar, Uplo};

/// Factors a Hermitian positive definite matrix as `A = L·Lᴴ` or `A = Uᴴ·U`, in n³/3 flops.
///
/// The factor overwrites the `uplo` triangle of `a`, as with LAPACK's `potrf`. Collective; returns
/// at once.
///
/// # Errors
///
/// [`NotPositiveDefinite`](crate::Error::NotPositiveDefinite) with the order of the first bad
/// minor, [`NotFinite`](crate::Error::NotFinite), [`NotSquare`](crate::Error::NotSquare), or the
/// error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Uplo, ndarray::array};
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[4.0, 0.0], [2.0, 17.0]].view())?;
/// dlaf::cholesky(&mut grid, Uplo::Lower, &mut a).wait()?;
/// assert_eq!(a.to_array(&mut grid)?, array![[2.0, 0.0], [1.0, 4.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn cholesky<T: Scalar>(grid: &mut Grid, uplo: Uplo, a: &mut Matrix<T>) -> Pending {
    start(grid, uplo, &mut a.any)
}

fn start(grid: &mut Grid, uplo: Uplo, a: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "cholesky");
    let a = InPlace::new(&mut request, uplo, "A", a, Role::Hermitian(uplo), Kind::Factor);
    a.start(request, async |call, a| factor(&call, "A", &a).await)
}

/// Right-looking, a tile column at a time.
pub(super) async fn factor(call: &Call, name: &'static str, a: &View) {
    call.begin_stage("cholesky");
    check_input(call, name, a);
    let call = &call.in_modulus();
    for k in a.diagonal_blocks() {
        call.next_step().await;
        let Partition { a11, a21, a22, .. } = a.partition(&k);
        potrf(call, &a11); // A11 = L11·L11ᴴ
        let l11 = a11.spread_down_columns(call).as_factor();
        trsm_right(call, &l11.adjoint(), &a21); // L21 = A21·L11⁻ᴴ
        herk(call, -1.0, &a21.spread_over(call, &a22), &a22, Next::FirstColumn); // A22 −= L21·L21ᴴ
        a.column(&k).retire();
    }
}
