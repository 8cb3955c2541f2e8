//! Arithmetic on panels, which are one tile wide.

use crate::call::Call;
use crate::matrix::{Axis, Holder};
use crate::task::Urgency::Critical;
use crate::view::View;

/// `Y += alpha·X`
pub(crate) fn add(call: &Call, alpha: f64, x: &View, y: &View) {
    for (rows, y) in y.pieces() {
        call.add(alpha, (&x.piece(call, rows), false), &y);
    }
}

/// `Y := alpha·X·S + beta·Y`, where every rank that has a tile of Y has the square tile S.
fn multiply(call: &Call, (alpha, x, s): (f64, &View, &View), (beta, y): (f64, &View)) {
    for (rows, y) in y.pieces() {
        let (x, s) = (x.piece(call, rows), s.only_tile().expect("S has been spread"));
        call.gemm(Critical, (alpha, (&x, false), (&s, false)), (beta, &y));
    }
}

/// `Y += alpha·X·S`
pub(super) fn add_product(call: &Call, alpha: f64, x: &View, s: &View, y: &View) {
    multiply(call, (alpha, x, s), (1.0, y));
}

/// Returns `X·S`, laid out like X.
pub(crate) fn product(call: &Call, x: &View, s: &View) -> View {
    let y = x.temporary_like(call);
    multiply(call, (1.0, x, s), (0.0, &y));
    y
}

/// Returns `Vᴴ·V` on every rank of the process column that has V.
pub(super) fn gram(call: &Call, v: &View) -> View {
    let square = [(Holder::All, v.rows.line), (v.cols.holder, v.cols.line)];
    let [rows, cols] = square.map(|(holder, line)| Axis::uncut(v.cols.len(), holder, line));
    let own = View::from_tiles(rows, cols, |i, j| {
        let pairs = v.pieces().into_iter().map(|(_, v)| ((v.clone().t(), true), v));
        Some(call.sum_of_products((i.len(), j.len()), 1.0, pairs))
    });
    own.summed_down_columns(call)
}

/// Returns a Hermitian diagonal tile written out in full.
pub(crate) fn hermitian_copy(call: &Call, a: &View) -> View {
    View::from_tiles(a.rows, a.cols, |i, j| Some(call.hermitian_copy(&a.get(i, j)?)))
}
