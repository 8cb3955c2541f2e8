//! From the eigenvectors of the band to those of the full matrix.

use crate::algorithms::reduction_to_band::{Reflectors, Stored};
use crate::algorithms::taus::Taus;
use crate::algorithms::unitary::Unitary;
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Diagonals, Multiplicand, View, check_finite, check_result};
use crate::{Error, Grid, Matrix, Pending, Scalar};

/// `Z := Q·Z` for the Q of a [`reduction_to_band`](crate::reduction_to_band), in 2n² flops for each
/// column. [`band_to_tridiagonal`](crate::band_to_tridiagonal) has an example.
///
/// `a` is the matrix that was reduced, which holds the rest of the reflectors. Collective; returns
/// at once.
///
/// # Errors
///
/// [`InvalidArgument`](Error::InvalidArgument) if `a` is another matrix or has been written since,
/// [`ShapeMismatch`](Error::ShapeMismatch), [`NotFinite`](Error::NotFinite),
/// [`Overflow`](Error::Overflow), or the error of the reduction or of the call that wrote `z`.
pub fn back_transform_reduction_to_band<T: Scalar>(
    grid: &mut Grid,
    reflectors: &Reflectors<T>,
    a: &Matrix<T>,
    z: &mut Matrix<T>,
) -> Pending {
    start(grid, reflectors.stored.clone(), &a.any, &mut z.any)
}

fn start(
    grid: &mut Grid,
    Stored { taus, uplo, band }: Stored,
    a: &AnyMatrix,
    z: &mut AnyMatrix,
) -> Pending {
    let mut request = Request::new(grid, "back_transform_reduction_to_band");
    if !taus.wrote(a) {
        request.require(Err(Error::invalid(
            "A is not what the reduction that gave these reflectors has left",
        )));
    }
    request.require_shapes(&[("A", a.size(), ('n', 'n')), ("Z", z.size(), ('n', 'k'))]);
    let a = uplo.hermitian(&uplo.view(request.read("A", a, Role::Opaque)));
    let z = View::from(request.write("Z", z, Change::of(Role::General)));
    request.start(async move |call| {
        let Some(taus) = taus.value().await else { return };
        check_finite(&call, "Z", &z);
        apply(&call, &a, taus, band, &z).await;
        check_result(&call, &z, Diagonals::ALL);
    })
}

/// The reflectors lie below the band, and leave its first rows alone.
pub(super) async fn apply(call: &Call, a: &Multiplicand, taus: Taus, band: usize, z: &View) {
    call.begin_stage("bt_reduction_to_band");
    let (n, band) = (z.rows.len(), band.min(z.rows.len()));
    let q = Unitary { vectors: a.map(|a| a.part(band..n, 0..n - band)), taus };
    q.apply(call, &z.in_rows(band..n)).await;
}
