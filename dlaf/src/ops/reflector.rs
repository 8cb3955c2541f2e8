//! Householder reflectors, many at a time.

use dlaf_kernels::{Blend, Diagonals};

use super::hemm::{adjoint_product, hemm};
use super::panel::{add_product, inner_product, product};
use super::panel_qr::factor_panel;
use super::redistribute::{blend, copy};
use super::update::{gemm, her2k};
use crate::backend::Next;
use crate::call::{Call, RankTree};
use crate::matrix::Tile;
use crate::view::{Multiplicand, Spread, View};

/// `Q = I − V·T·Vᴴ`, for matrices that have the rows of the panel that it came from.
///
/// To multiply from the right, factor a transposed panel, and apply Q to the transposed matrix.
#[derive(Clone)]
pub(crate) struct BlockReflector {
    /// It is one tile wide, and in one process column.
    v: Multiplicand,
    /// Every rank has it.
    t: Multiplicand,
}

impl BlockReflector {
    /// `A = Q·R`, stored in the panel as in LAPACK.
    pub fn factor(call: &Call, a: &View) -> Self {
        let (factored, t) = factor_panel(call, a);
        write_back(call, &factored, a);
        Self { v: vectors_in(call, &factored).into(), t: t.spread_everywhere(call).into() }
    }

    /// From a panel that has been factored, for a `target` of any layout. Each rank gives `diag(τ)`.
    pub fn from_factored(call: &Call, panel: &Multiplicand, taus: Tile, target: &View) -> Self {
        let area = panel.view.area();
        let v = View::panel_for(call, target, area.cols.clone());
        blend(call, Blend { conjugate: panel.conjugate, ..Blend::COPY }, &panel.view, &v);
        let v = vectors_in(call, &v);
        let gram = inner_product(call, &v, &v);
        let t = View::from_tiles(gram.rows, gram.cols, |i, j| {
            call.larft(&gram.tile(i, j), &taus);
            Some(taus.clone())
        });
        let nonzero = Diagonals::LOWER.seen_from((area.cols.start, target.rows.start));
        let v = Multiplicand::from(v).within(nonzero);
        Self { v, t: Multiplicand::from(t).within(Diagonals::UPPER) }
    }

    /// Its diagonal holds the τ.
    pub fn t_tile(&self) -> Tile {
        self.t.view.only_tile().expect("T has been spread")
    }

    pub fn adjoint(&self) -> Self {
        Self { v: self.v.clone(), t: self.t.adjoint() }
    }

    /// `C := Q·C`
    pub fn apply(&self, call: &Call, c: &View, next: Next) {
        let v = self.v.map(|v| v.spread_along_rows(call));
        let product = adjoint_product(call, &v, c);
        let w = product.temporary_like(call);
        w.fill(call, 0.0, Diagonals::ALL);
        gemm(call, 1.0, &self.t, product, &w, Next::FirstRow); // W = T·Vᴴ·C
        gemm(call, -1.0, v, w, c, next); // C −= V·W
    }

    /// `A := Qᴴ·A·Q` in the lower triangle of a Hermitian A, which is `A − V·Yᴴ − Y·Vᴴ + V·M·Vᴴ`.
    pub fn apply_on_both_sides(&self, call: &Call, a: &View, next: Next) {
        assert!(!self.t.conjugate, "an adjoint is applied from one side only");
        let spread = self.v.view.spread_over(call, a);
        let (v, t) = (&spread.beside_rows.view, &self.t.view);
        let y = product(call, &hemm(call, a, &spread), t); // Y = A·V·T
        let m = product(call, &inner_product(call, &y, v), t); // M = Yᴴ·V·T
        // Half of V·M goes into each Y. On a large grid, Y cannot wait for M, and one copy gets all of it later.
        let y = if RankTree::is_long(a.rows.line) || RankTree::is_long(a.cols.line) {
            let y = y.spread_over(call, a);
            let beside_rows = y.beside_rows.view.duplicate(call);
            add_product(call, -1.0, v, &m, &beside_rows);
            Spread { beside_rows: beside_rows.into(), ..y }
        } else {
            add_product(call, -0.5, v, &m, &y);
            y.spread_over(call, a)
        };
        her2k(call, -1.0, &spread, &y, a, next);
    }
}

/// Copies a panel that is one tile wide into a view with the same rows.
fn write_back(call: &Call, panel: &View, target: &View) {
    match target.cols.spans().count() {
        1 => copy(
            call,
            &View::from_tiles(target.rows, target.cols, |i, _| Some(panel.panel_tile(i))),
            target,
        ),
        _ => copy(call, panel, target),
    }
}

/// Turns a factored panel into its Householder vectors: ones on the diagonal, and zeros above.
fn vectors_in(call: &Call, panel: &View) -> View {
    let v = panel.in_cols(0..panel.rows.len().min(panel.cols.len()));
    for (i, _, tile) in v.in_rows(0..v.cols.len()).tiles() {
        call.make_unit_lower(&tile, i.start - panel.rows.start);
    }
    v
}
