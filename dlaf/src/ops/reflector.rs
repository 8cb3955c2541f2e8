//! Householder reflectors, many at a time.

use dlaf_kernels::{Blend, Diagonals};

use super::hemm::{adjoint_product, hemm};
use super::panel::{add_product, gram, product};
use super::panel_qr::factor_panel;
use super::redistribute::{blend, copy};
use super::update::{gemm, her2k};
use crate::backend::Next;
use crate::call::{Call, RankTree};
use crate::matrix::{Holder, Tile};
use crate::task::Urgency::Critical;
use crate::view::{Multiplicand, View};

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
        Self::factor_into(call, a, a)
    }

    /// The same for a copy of the panel in which it is stored.
    pub fn factor_into(call: &Call, a: &View, stored: &View) -> Self {
        Self::of_panel(call, (a, stored), usize::MAX)
    }

    /// The same as [`Self::factor`], in twice the flops and many tasks. That pays where there is little else to do.
    pub fn factor_in_pieces(call: &Call, a: &View) -> Self {
        let width = a.cols.len();
        Self::of_panel(
            call,
            (a, a),
            call.by_grain((call.tuning().piece / width).max(8 * width), 2 * width),
        )
    }

    fn of_panel(call: &Call, (a, stored): (&View, &View), piece: usize) -> Self {
        let (factored, t) = factor_panel(call, a, piece);
        write_back(call, &factored, stored);
        Self { v: vectors_in(call, &factored).into(), t: t.spread_everywhere(call).into() }
    }

    /// From a panel that has been factored, for a `target` of any layout. Some ranks are asked for `diag(τ)`.
    pub fn from_factored(
        call: &Call,
        panel: &Multiplicand,
        taus: impl Fn() -> Tile,
        target: &View,
    ) -> Self {
        let area = panel.view.area();
        let v = View::panel_for(call, target, area.cols.clone());
        blend(call, Blend { conjugate: panel.conjugate, ..Blend::COPY }, &panel.view, &v);
        let v = vectors_in(call, &v);
        let gram = gram(call, &v);
        let t = View::from_tiles(gram.rows, gram.cols, |i, j| {
            Some(taus()).inspect(|t| call.larft(&gram.tile(i, j), t))
        });
        let t = t.spread_along_rows(call);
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

    /// `A := Qᴴ·A·Q` in the lower triangle of a Hermitian A, which is `A − V·Yᴴ − Y·Vᴴ`.
    ///
    /// It returns the next panel: as many of the result's columns as V has, below their top square.
    pub fn apply_on_both_sides(&self, call: &Call, a: &View) -> View {
        assert!(!self.t.conjugate, "an adjoint is applied from one side only");
        let spread = self.v.view.spread_over(call, a);
        let (v, t) = (&spread.beside_rows.view, &self.t.view);
        let next = a.part(v.cols.len()..a.rows.len(), 0..v.cols.len());
        // On a large grid, that panel cannot wait until Y has reached all ranks, so Y is formed beside it.
        let is_large = RankTree::is_long(a.rows.line) || RankTree::is_long(a.cols.line);
        let holder =
            if is_large { Holder::Cyclic { source: a.cols.first_owner() } } else { Holder::Dealt };

        let (x, half) = hemm(call, a, &spread, holder);
        let y = product(call, &x, t);
        add_product(call, -1.0, v, &self.congruent(call, &half), &y); // Y = A·V·T − V·Tᴴ·G·T
        let next = if is_large { self.updated_copy(call, &next, v, &y) } else { next };
        her2k(call, -1.0, &spread, &y.spread_over(call, a), a, Next::FirstColumn);
        next
    }

    /// Returns `Tᴴ·G·T`.
    fn congruent(&self, call: &Call, g: &View) -> View {
        let (right, t) = (product(call, g, &self.t.view), self.t_tile().t());
        View::from_tiles(g.rows, g.cols, |i, j| {
            Some(call.sum_of_products(g.dim(), 1.0, [((t.clone(), true), right.tile(i, j))]))
        })
    }

    /// Returns what [`Self::apply_on_both_sides`] will make of the next panel, in the process column of Y.
    fn updated_copy(&self, call: &Call, panel: &View, v: &View, y: &View) -> View {
        let (top, below) = (0..v.cols.len(), v.cols.len()..v.rows.len());
        let position = (y.rows.first_owner(), y.cols.first_owner());
        let copy = panel.copied_to(call, panel.rows, y.cols);
        for (left, right) in [(y, &self.v.view), (v, y)] {
            let square =
                right.in_rows(top.clone()).gather(call, position).spread_down_columns(call);
            let left = left.in_rows(below.clone());
            for (rows, piece) in copy.pieces() {
                let (left, square) =
                    (left.piece(call, rows), square.only_tile().expect("it has been spread"));
                call.gemm(Critical, (-1.0, (&left, false), (&square.t(), true)), (1.0, &piece));
            }
        }
        copy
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
