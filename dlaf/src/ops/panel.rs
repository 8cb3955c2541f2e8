//! Arithmetic on panels, which are one tile wide.

use crate::call::Call;
use crate::matrix::Tile;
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

/// Returns `Xᴴ·Y` on every rank, with the same bits. Each tile of X has one holder.
pub(super) fn inner_product(call: &Call, x: &View, y: &View) -> View {
    let dim = (x.cols.len(), y.cols.len());
    // A term of its own lets the products run at once, and keeps the order of the sum.
    let term = |(rows, x): (_, Tile)| {
        let term = call.temporary(dim);
        call.gemm(Critical, (1.0, (&x.t(), true), (&y.piece(call, rows), false)), (0.0, &term));
        term
    };
    let mut terms = x.pieces().into_iter().map(term);
    let sum = terms.next().unwrap_or_else(|| call.zeros(dim));
    terms.for_each(|term| call.add(1.0, (&term, false), &sum));
    x.sum_over_ranks(call, sum)
}

/// Returns a Hermitian diagonal tile written out in full.
pub(crate) fn hermitian_copy(call: &Call, a: &View) -> View {
    View::from_tiles(a.rows, a.cols, |i, j| Some(call.hermitian_copy(&a.get(i, j)?)))
}
