//! Spreading: giving each rank the tiles of a panel that it needs.
//!
//! A rank that has a tile already only borrows it, so on a 1x1 grid nothing is copied, and there
//! is no separate local algorithm.

use crate::call::Call;
use crate::matrix::{Axis, Holder, Span, Tile};
use crate::view::{Spread, View, owner_in_row};

impl View {
    /// Gives each tile to all ranks of its process row.
    pub fn spread_along_rows(&self, call: &Call) -> Self {
        Self::from_tiles(self.rows, self.cols.held_by(Holder::All), |i, j| {
            let root = owner_in_row((&self.rows, &self.cols), i, j);
            Some(call.broadcast((self.cols.line, root), self.get(i, j), (i.len(), j.len())))
        })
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
        self.spread_along_rows(call).spread_down_columns(call)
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
        self.aligned_with(call, matrix).spread_along_rows(call).mirrored_over(call, matrix)
    }

    /// The same for a row R, from the other side. Its panel is Rᵀ.
    pub fn spread_row_over(&self, call: &Call, matrix: &Self) -> Spread {
        self.t().spread_over(call, &matrix.t()).t()
    }

    /// The second half of spreading over a matrix, for a panel that has been spread along the rows.
    pub(super) fn mirrored_over(self, call: &Call, matrix: &Self) -> Spread {
        let beside_rows = self;
        let width = beside_rows.cols;
        let mirrored = Self::from_tiles(matrix.cols, width, |j, k| {
            let root = (matrix.rows.line, matrix.rows.owner(j.tile));
            Some(call.broadcast(root, beside_rows.get(j, k), (j.len(), k.len())))
        });
        Spread { beside_rows: beside_rows.into(), above_cols: mirrored.t().into() }
    }
}
