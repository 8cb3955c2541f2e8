//! From the eigenvectors of the band to those of the full matrix.

use crate::algorithms::reflectors::Scalars;
use crate::call::{Call, Change, Request};
use crate::kernel::Blend;
use crate::matrix::Role;
use crate::view::{
    Diagonals, Factor, Next, View, adjoint_product, blend, check_finite, check_result, gemm,
    inner_product, make_unit_lower,
};
use crate::{Error, Grid, Matrix, Pending, Reflectors, Scalar, Uplo};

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
    (T::algorithms().back_to_full)(grid, reflectors, a, z)
}

pub(in crate::algorithms) fn start<T: Scalar>(
    grid: &mut Grid,
    reflectors: &Reflectors<T>,
    a: &Matrix<T>,
    z: &mut Matrix<T>,
) -> Pending {
    let mut request = Request::new(grid, "back_transform_reduction_to_band");
    if !reflectors.pending.wrote(a) {
        request.require(Err(Error::invalid(
            "A is not what the reduction that gave these reflectors has left",
        )));
    }
    request.require_shapes(&[("A", a.size(), ('n', 'n')), ("Z", z.size(), ('n', 'k'))]);
    let (taus, band) = (reflectors.scalars.clone(), reflectors.band_size());
    let a = taus.uplo.view(request.read("A", a, Role::Opaque));
    let z = View::from(request.write("Z", z, Change::of(Role::General)));
    request.start(async move |call| {
        // The τ are in no tile's queue.
        if call.inputs_succeed().await {
            check_finite(&call, "Z", &z);
            apply(&call, (&a, &taus), band, &z).await;
            check_result(&call, &z, Diagonals::ALL);
        }
    })
}

/// The reflectors are merged into blocks `I − V·T·Vᴴ` that are wider than the band, and the last
/// acts first.
pub(super) async fn apply<T: Scalar>(
    call: &Call,
    (a, taus): (&View<T>, &Scalars<T>),
    band: usize,
    z: &View<T>,
) {
    let (n, width) = (a.rows.len(), call.grain().reflectors.min(z.fast_block(call)));
    let count = if z.cols.len() == 0 { 0 } else { n.saturating_sub(band) };
    for first in (0..count).step_by(width).rev() {
        call.next_step().await;
        let (rows, cols) = (first + band..n, first..count.min(first + width));
        let z = z.in_rows(rows.clone());

        let v = View::panel_for(call, &z, cols.clone());
        blend(
            call,
            Blend { conjugate: taus.uplo == Uplo::Upper, ..Blend::COPY },
            &a.part(rows, cols.clone()),
            &v,
        );
        let v = make_unit_lower(call, &v);
        let gram = inner_product(call, &v, &v);
        let t = View::from_tiles(gram.rows, gram.cols, |i, j| {
            let t = taus.diagonal(call, cols.clone());
            call.larft(&gram.tile(i, j), &t);
            Some(t)
        });
        let v =
            Factor::from(v.spread_along_rows(call)).within(Diagonals::LOWER.seen_from((0, band)));

        let product = adjoint_product(call, &v, &z);
        let w = product.temporary_like(call);
        w.fill(call, 0.0, Diagonals::ALL);
        let t = Factor::from(t).within(Diagonals::UPPER);
        gemm(call, 1.0, (&t, &product.into()), &w, Next::FirstRow); // W = T·Vᴴ·Z
        gemm(call, -1.0, (&v, &w.into()), &z, Next::Nothing); // Z −= V·W
    }
}
