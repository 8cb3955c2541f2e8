//! Householder QR of a panel of any width.

use dlaf_gpu::{Routine, WIDEST};
use dlaf_kernels::Diagonals;

use crate::call::Call;
use crate::matrix::Tile;
use crate::task::TaskKind;
use crate::task::Urgency::Critical;

/// A narrow panel is one launch, and a wider one is halved.
pub(super) fn geqrt(call: &Call, a: &Tile, t: &Tile) {
    let ((rows, cols), order) = (a.dim(), t.dim().0);
    if cols <= WIDEST {
        let work = TaskKind::Geqrt.at(Critical).product(a.scalar(), 1.0, [rows, cols, order]);
        return call.launch(work.in_steps(order), Routine::Geqrt { a: a.clone(), t: t.clone() });
    }
    let split = (cols / 2).next_multiple_of(WIDEST).min(order);
    let adjoint_times = |x: &Tile, y: &Tile| {
        let product = call.temporary((x.dim().1, y.dim().1));
        call.gemm(Critical, (1.0, (&x.clone().t(), true), (y, false)), (0.0, &product));
        product
    };
    let factor = |a: Tile, first: usize| {
        let count = a.dim().0.min(a.dim().1);
        let (v, own) = (call.temporary((a.dim().0, count)), call.temporary((count, count)));
        geqrt(call, &a, &own);
        call.copy(&a.cols(0..count), &v);
        call.make_unit_lower(&v.clone().rows(0..count), 0);
        call.copy(&own, &t.clone().part(first..first + count, first..first + count));
        (v, own)
    };
    let ((v1, t1), right) = (factor(a.clone().cols(0..split), 0), a.clone().cols(split..cols));
    let w = adjoint_times(&t1, &adjoint_times(&v1, &right));
    call.gemm(Critical, (-1.0, (&v1, false), (&w, false)), (1.0, &right)); // A2 := Q1ᴴ·A2
    if split < order {
        let (v2, t2) = factor(right.rows(split..rows), split);
        let t12 = t.clone().part(0..split, split..order);
        // T12 = −T1·V1ᴴ·V2·T2
        let (overlap, left) =
            (adjoint_times(&v1.rows(split..rows), &v2), call.temporary(t12.dim()));
        call.gemm(Critical, (-1.0, (&t1, false), (&overlap, false)), (0.0, &left));
        call.gemm(Critical, (1.0, (&left, false), (&t2, false)), (0.0, &t12));
        call.fill(0.0, &t.clone().part(split..order, 0..split), Diagonals::ALL);
    }
}
