//! Trailing updates, where nearly all the arithmetic is.

use dlaf_kernels::{Blend, Extent};
use num_complex::Complex;

use super::redistribute::blend;
use crate::backend::{Next, Panels, Update};
use crate::call::Call;
use crate::view::{Multiplicand, Spread, View};

/// `C += alpha·P·Pᴴ` in the lower triangle.
pub(crate) fn herk(call: &Call, alpha: f64, p: &Spread, c: &View, next: Next) {
    let a = &mut Panels::new(vec![p.beside_rows.clone()]);
    let b = Panels::new(vec![p.above_cols.adjoint()]);
    update(call, Update { alpha, a, b, c, part: Extent::Lower, next });
}

/// `C += alpha·(P·Qᴴ + Q·Pᴴ)` in the lower triangle, as the one product `[P Q]·[Q P]ᴴ`.
pub(crate) fn her2k(call: &Call, alpha: f64, p: &Spread, q: &Spread, c: &View, next: Next) {
    let a = &mut Panels::new(vec![p.beside_rows.clone(), q.beside_rows.clone()]);
    let b = Panels::new(vec![q.above_cols.adjoint(), p.above_cols.adjoint()]);
    update(call, Update { alpha, a, b, c, part: Extent::Lower, next });
}

/// `C += alpha·A·B`, where A has been spread along the rows of C, and B down its columns.
pub(crate) fn gemm(
    call: &Call,
    alpha: impl Into<Complex<f64>>,
    a: impl Into<Multiplicand>,
    b: impl Into<Multiplicand>,
    c: &View,
    next: Next,
) {
    let (alpha, a) = with_real_factor(call, alpha.into(), a.into());
    Prepared(Panels::new(vec![a])).gemm(call, alpha, &b.into(), c, next);
}

/// The same `alpha·A` as the back ends take it.
fn with_real_factor(call: &Call, alpha: Complex<f64>, a: Multiplicand) -> (f64, Multiplicand) {
    if alpha.im == 0.0 {
        return (alpha.re, a);
    }
    let scaled = a.view.temporary_like(call);
    blend(call, Blend { alpha, conjugate: a.conjugate, ..Blend::COPY }, &a.view, &scaled);
    (1.0, Multiplicand::from(scaled).within(a.nonzero))
}

/// A left factor that is packed only once for several products.
pub(crate) struct Prepared(Panels);

impl Prepared {
    pub fn new(a: Multiplicand) -> Self {
        let mut panels = Panels::new(vec![a]);
        panels.is_reused = true;
        Self(panels)
    }

    /// As [`gemm`]. All its C are parts of one view.
    pub fn gemm(&mut self, call: &Call, alpha: f64, b: &Multiplicand, c: &View, next: Next) {
        let (a, b) = (&mut self.0, Panels::new(vec![b.t()]));
        update(call, Update { alpha, a, b, c, part: Extent::Whole, next });
    }
}

fn update(call: &Call, update: Update) {
    if update.c.rows.local().len() * update.c.cols.local().len() * update.a.depth() > 0 {
        call.backend().update(call, update);
    }
}
