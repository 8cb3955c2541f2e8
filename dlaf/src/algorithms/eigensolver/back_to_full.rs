//! From the eigenvectors of the band to those of the full matrix.

use super::tuning::sizes;
use crate::algorithms::reduction_to_band::{Reflectors, Stored, Taus};
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{BlockReflector, Diagonals, Multiplicand, Next, View, check_finite, check_result};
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
        apply(&call, &a, &taus, band, &z).await;
        check_result(&call, &z, Diagonals::ALL);
    })
}

/// The reflectors are merged into blocks that are wider than the band, and the last acts first.
pub(super) async fn apply(call: &Call, a: &Multiplicand, taus: &Taus, band: usize, z: &View) {
    call.begin_stage("bt_reduction_to_band");
    let call = &call.in_modulus().streaming();
    let (n, width) = (z.rows.len(), sizes(call).reflectors.min(z.fast_block(call)));
    let count = if z.cols.len() == 0 { 0 } else { n.saturating_sub(band) };
    for first in (0..count).step_by(width).rev() {
        call.next_step().await;
        let (below, k) = (first + band..n, first..count.min(first + width));
        let (a21, z2) = (a.map(|a| a.part(below.clone(), k.clone())), z.in_rows(below));
        let q = BlockReflector::from_factored(call, &a21, || taus.diagonal(call, k.clone()), &z2);
        q.apply(call, &z2, Next::Nothing); // Z2 := Q·Z2
    }
}
