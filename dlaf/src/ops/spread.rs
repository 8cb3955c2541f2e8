//! Spreading: giving each rank the tiles of a panel that it needs.
//!
//! A rank that has a tile already only borrows it, so on a 1x1 grid nothing is copied, and there
//! is no separate local algorithm.

use crate::call::{Call, Tree};
use crate::matrix::{Axis, Holder, Span, Tile};
use crate::view::{Spread, View, owner_in_row};

impl View {
    /// Gives each tile to all ranks of its process row.
    pub fn spread_along_rows(&self, call: &Call) -> Self {
        self.passed_along_rows(call).unloaded(call)
    }

    /// The same, with each tile left where it has arrived.
    fn passed_along_rows(&self, call: &Call) -> Self {
        let (cols, is_dealt) = (self.cols.held_by(Holder::All), self.cols.holder == Holder::Dealt);
        let tiles = if is_dealt { 1 } else { self.rows.local().len() };
        Self::from_tiles(self.rows, cols, |i, j| {
            let tree = Tree::from((cols.line, owner_in_row((&self.rows, &self.cols), i, j)));
            let tree = tree.in_turn(i.tile / self.rows.line.len, tiles);
            Some(call.pass_down(tree, self.get(i, j), (i.len(), j.len())))
        })
    }

    /// With all tiles on the call's device. If any has to go there, they all lie side by side.
    fn unloaded(&self, call: &Call) -> Self {
        if self.tiles().all(|(.., tile)| tile.gpu() == call.device().0.as_ref()) {
            return self.clone();
        }
        let all = Self::temporary(call, self.rows, self.cols);
        self.tiles().for_each(|(i, j, tile)| call.copy(&tile, &all.tile(i, j)));
        all
    }

    /// Gives each tile to all ranks of its process column.
    pub fn spread_down_columns(&self, call: &Call) -> Self {
        self.t().spread_along_rows(call).t()
    }

    /// Gives each rank the part of a panel, of any layout, that lies beside its rows of `matrix`.
    /// If that is one tile wide, only the ranks that have some of it get any.
    pub fn beside(&self, call: &Call, matrix: &Self) -> Self {
        let (mut spans, line) = (matrix.cols.spans(), matrix.cols.line);
        let (Some(only), None, Holder::Cyclic { .. }) =
            (spans.next(), spans.next(), matrix.cols.holder)
        else {
            return self.aligned_with(call, matrix).spread_along_rows(call);
        };
        let source = matrix.cols.owner(only.tile);
        let is_there = |j: Span| {
            self.cols.line == line
                && self.cols.holder != Holder::All
                && self.cols.owner(j.tile) == source
        };
        match (self.rows == matrix.rows, &self.cols.spans().take(2).collect::<Vec<_>>()[..]) {
            (true, &[j]) if is_there(j) => self.here(call),
            _ => self.copied_to(call, matrix.rows, self.cols.in_one_tile(line, source)),
        }
    }

    /// The same for a panel that has the columns of `matrix`.
    pub fn above(&self, call: &Call, matrix: &Self) -> Self {
        self.t().beside(call, &matrix.t()).t()
    }

    pub fn spread_everywhere(&self, call: &Call) -> Self {
        self.passed_along_rows(call).t().spread_along_rows(call).t()
    }

    /// Adds up one tile from each rank of this view's grid, and gives all the same bits.
    pub(super) fn sum_over_ranks(&self, call: &Call, tile: Tile) -> Self {
        let (dim, down, across) = (tile.dim(), self.rows.line, self.cols.line);
        let total = call.reduce((across, 0), tile).and_then(|sum| call.reduce((down, 0), sum));
        let first = |len, line| Axis::uncut(len, Holder::Cyclic { source: 0 }, line);
        Self::from_tiles(first(dim.0, down), first(dim.1, across), |_, _| total.clone())
            .spread_everywhere(call)
    }

    /// Spreads a panel over all of a `matrix` with square tiles: along the rows first, and then
    /// from the diagonal along the columns.
    pub fn spread_over(&self, call: &Call, matrix: &Self) -> Spread {
        let beside_rows = self.aligned_with(call, matrix).passed_along_rows(call);
        let mirrored = Self::from_tiles(matrix.cols, beside_rows.cols, |j, k| {
            let tree = Tree::from((matrix.rows.line, matrix.rows.owner(j.tile)));
            let tree = tree.in_turn(j.tile / matrix.cols.line.len, matrix.cols.local().len());
            Some(call.pass_down(tree, beside_rows.get(j, k), (j.len(), k.len())))
        });
        let above_cols = mirrored.unloaded(call).t().into();
        Spread { beside_rows: beside_rows.unloaded(call).into(), above_cols }
    }

    /// The same for a row R, from the other side. Its panel is Rᵀ.
    pub fn spread_row_over(&self, call: &Call, matrix: &Self) -> Spread {
        self.t().spread_over(call, &matrix.t()).t()
    }
}
