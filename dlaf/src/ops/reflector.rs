//! Householder reflectors, many at a time.

use dlaf_kernels::{Blend, Diagonals};

use super::hemm::{adjoint_product, hemm};
use super::panel::{add_product, inner_product, product};
use super::redistribute::blend;
use super::update::{gemm, her2k};
use crate::backend::Next;
use crate::call::Call;
use crate::matrix::{Axis, Tile};
use crate::view::{Multiplicand, View};

/// `Q = I − V·T·Vᴴ`, for matrices that have the rows of the panel that it came from.
///
/// To multiply from the right, factor a transposed panel, and apply Q to the transposed matrix.
#[derive(Clone)]
pub(crate) struct BlockReflector {
    /// It has been spread along its rows.
    v: Multiplicand,
    /// Every rank has it.
    t: Multiplicand,
}

impl BlockReflector {
    /// `A = Q·R`, stored in the panel as in LAPACK.
    pub fn factor(call: &Call, a: &View) -> Self {
        // One rank factors the whole panel, so that no message is sent per column.
        let (panel, order) = (a.gather(call, lightest_rank(a)), a.rows.len().min(a.cols.len()));
        let [rows, cols] = [panel.rows, panel.cols].map(|axis| Axis { end: order, ..axis });
        let t = View::temporary(call, rows, cols);
        if let (Some(panel), Some(t)) = (panel.only_tile(), t.only_tile()) {
            call.backend().geqrt(call, &panel, &t);
        }
        let t = t.spread_everywhere(call).into();
        let factored = panel.scatter_like(call, a).spread_along_rows(call);
        write_back(call, &factored, a);
        Self { v: vectors_in(call, &factored).into(), t }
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
        let v = Multiplicand::from(v.spread_along_rows(call)).within(nonzero);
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
        let product = adjoint_product(call, &self.v, c);
        let w = product.temporary_like(call);
        w.fill(call, 0.0, Diagonals::ALL);
        gemm(call, 1.0, &self.t, product, &w, Next::FirstRow); // W = T·Vᴴ·C
        gemm(call, -1.0, &self.v, w, c, next); // C −= V·W
    }

    /// `A := Qᴴ·A·Q` in the lower triangle of a Hermitian A, which is `A − V·Wᴴ − W·Vᴴ`.
    pub fn apply_on_both_sides(&self, call: &Call, a: &View, next: Next) {
        assert!(!self.t.conjugate, "an adjoint is applied from one side only");
        let (v, t) = (&self.v.view, &self.t.view);
        let spread = v.clone().mirrored_over(call, a);
        let w = product(call, &hemm(call, a, &spread), t); // W = A·V·T
        let m = product(call, &inner_product(call, &w, v), t); // M = Wᴴ·V·T
        add_product(call, -0.5, v, &m, &w); // W −= V·M/2
        her2k(call, -1.0, &spread, &w.spread_over(call, a), a, next);
    }
}

/// The rank that has least of the lower triangle beside a panel: the one with its first rows, which
/// are the shortest, and with the last columns of the first cycle.
fn lightest_rank(panel: &View) -> (usize, usize) {
    let first = panel.rows.tile_of(panel.rows.start);
    (panel.rows.owner(first), panel.cols.owner(first + panel.cols.line.len - 1))
}

/// Copies a panel that has been spread along the rows into a view with the same rows.
fn write_back(call: &Call, panel: &View, target: &View) {
    let both = panel.joined().zip(target.joined());
    if let Some((all, target)) = both.filter(|(all, target)| all.dim() == target.dim()) {
        return call.copy(&all, &target);
    }
    for (i, j, tile) in target.tiles() {
        call.copy(&panel.panel_tile(i).cols(j.counted_from(target.cols.start)), &tile);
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
