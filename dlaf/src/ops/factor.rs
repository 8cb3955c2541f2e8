//! Factorizations of single tiles, and solves with them.

use dlaf_kernels::{Blend, Diagonals, Form};
use num_complex::Complex;

use super::triangle::Triangle;
use crate::call::Call;
use crate::view::View;

/// `A = L·Lᴴ` on a diagonal tile.
pub(crate) fn potrf(call: &Call, a: &View) {
    a.tiles().for_each(|(i, _, a)| call.backend().potrf(call, &a, i.start));
}

/// `A := L⁻¹·A·L⁻ᴴ` on a diagonal tile.
pub(crate) fn hegst(call: &Call, l: &View, a: &View) {
    for (i, j, a) in a.tiles() {
        let (l, c) = (l.tile(i, j), call.hermitian_copy(&a));
        let conjugate = Form { conjugate: true, ..Form::FACTOR };
        call.backend().trsm(call, (&l, conjugate), std::slice::from_ref(&c));
        call.backend().trsm(call, (&l, Form::FACTOR), &[c.clone().t()]);
        // C is Hermitian only up to rounding. Its mean with Cᴴ keeps the small backward error,
        // where one of its triangles would not.
        let half = Blend { alpha: 0.5.into(), ..Blend::copy_of(Diagonals::LOWER) };
        call.blend(half, (&c, &a), (0, 0));
        call.blend(Blend { conjugate: true, beta: Complex::ONE, ..half }, (&c.t(), &a), (0, 0));
    }
}

/// `X := X·A⁻¹`, where the triangular tile A has been spread down the panel's process column.
pub(crate) fn trsm_right(call: &Call, a: &Triangle, x: &View) {
    trsm_left(call, &a.t(), &x.t());
}

/// `X := A⁻¹·X`, where the triangular tile A has been spread along the panel's process row.
pub(crate) fn trsm_left(call: &Call, a: &Triangle, x: &View) {
    let pieces: Vec<_> = x.t().pieces().into_iter().map(|(_, piece)| piece).collect();
    if !pieces.is_empty() {
        let tile = a.view.only_tile().expect("A has been spread");
        call.backend().trsm(call, (&tile, a.form), &pieces);
    }
}
