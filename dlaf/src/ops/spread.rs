//! Spreading: giving each rank the tiles of a panel that it needs.
//!
//! A rank that has a tile already only borrows it, so on a 1x1 grid nothing is copied, and there
//! is no separate local algorithm.

use crate::call::{Call, RankTree};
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
            let tree = RankTree::from((cols.line, owner_in_row((&self.rows, &self.cols), i, j)));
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
        // Rows that are dealt over all ranks go straight to all, if those are one process row of the matrix.
        let rows = Axis { line: matrix.rows.line, ..self.rows };
        let is_turned = line.len > 1 && [self.rows.line.len, call.ranks()] == [line.len; 2];
        let is_for_all = spans.clone().nth(1).is_some();
        if is_turned && is_for_all && rows == matrix.rows && self.cols.spans().count() == 1 {
            let (all, cols) =
                (self.spread_down_columns(call), Axis { line, ..self.cols.held_by(Holder::All) });
            return Self::from_tiles(rows, cols, |i, j| all.get(i, j));
        }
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

    /// Spreads a panel over all of a `matrix` with square tiles: along the rows, and from each tile's
    /// [hub](Self::hub) along the columns.
    pub fn spread_over(&self, call: &Call, matrix: &Self) -> Spread {
        let panel = self.aligned_with(call, matrix);
        for (i, _, tile) in panel.tiles() {
            call.send(&tile, matrix.distant_hub(i));
        }
        let sent = Self::from_tiles(matrix.cols, panel.cols.held_by(Holder::All), |j, k| {
            let is_due = matrix.distant_hub(j) == Some(call.rank());
            is_due.then(|| call.receive((j.len(), k.len()), panel.rank_with(j, k)))
        });
        let beside_rows = panel.passed_along_rows(call);
        let mirrored = Self::from_tiles(matrix.cols, beside_rows.cols, |j, k| {
            let tile = sent.get(j, k).or_else(|| beside_rows.get(j, k));
            Some(call.pass_down((matrix.rows.line, matrix.hub(j)).into(), tile, (j.len(), k.len())))
        });
        let above_cols = mirrored.unloaded(call).t().into();
        Spread { beside_rows: beside_rows.unloaded(call).into(), above_cols }
    }

    /// The process row in which a tile column meets the tile of a panel that mirrors it. On a short line that
    /// is the diagonal's. On a long one they take turns, or the ranks on the diagonal would handle all tiles.
    pub(super) fn hub(&self, j: Span) -> usize {
        let (down, across) = (self.rows.line, self.cols.line);
        if RankTree::is_long(down) {
            self.rows.owner(j.tile / across.len)
        } else {
            self.rows.owner(j.tile)
        }
    }

    /// The rank there, unless it is in the process row that has the panel's tile anyway.
    pub(super) fn distant_hub(&self, j: Span) -> Option<usize> {
        let row = Some(self.hub(j)).filter(|&row| row != self.rows.owner(j.tile))?;
        Some(self.rank_at((row, self.cols.owner(j.tile))))
    }

    /// The one that holds a tile.
    pub(super) fn rank_with(&self, i: Span, j: Span) -> usize {
        self.rank_at((self.rows.owner(i.tile), owner_in_row((&self.rows, &self.cols), i, j)))
    }

    /// The same for a row R, from the other side. Its panel is Rᵀ.
    pub fn spread_row_over(&self, call: &Call, matrix: &Self) -> Spread {
        self.t().spread_over(call, &matrix.t()).t()
    }
}
