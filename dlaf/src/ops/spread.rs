//! Spreading: giving each rank the tiles of a panel that it needs.
//!
//! A rank that has a tile already only borrows it, so on a 1x1 grid nothing is copied, and there
//! is no separate local algorithm.

use crate::call::{Call, RankTree};
use crate::matrix::{Axis, Holder, Span};
use crate::view::{Spread, View, owner_in_row};

/// The tree that joins the holder of a tile with the others in its process row.
pub(super) fn tree_in_row((rows, cols): (&Axis, &Axis), i: Span, j: Span) -> RankTree {
    let tree = RankTree::from((cols.line, owner_in_row((rows, cols), i, j)));
    tree.in_turn(i.tile / rows.line.len, rows.spans().count().div_ceil(rows.line.len))
}

impl View {
    /// Gives each tile to all ranks of its process row.
    pub fn spread_along_rows(&self, call: &Call) -> Self {
        self.passed_along_rows(call, |_| None).unloaded(call)
    }

    /// The same, with each tile left where it has arrived. One rank may send it to a `further` one too.
    fn passed_along_rows(&self, call: &Call, further: impl Fn(Span) -> Option<usize>) -> Self {
        Self::from_tiles(self.rows, self.cols.held_by(Holder::All), |i, j| {
            let tree = tree_in_row((&self.rows, &self.cols), i, j);
            let tree = if call.streams && RankTree::is_long(self.cols.line) {
                tree.in_a_ring()
            } else {
                tree
            };
            Some(call.pass_down(tree, (self.get(i, j), further(i)), (i.len(), j.len())))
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
        self.passed_along_rows(call, |_| None).spread_down_columns(call)
    }

    /// Spreads a panel over all of a `matrix` with square tiles: along the rows, and from each tile's
    /// [hub](Self::hub) along the columns.
    pub fn spread_over(&self, call: &Call, matrix: &Self) -> Spread {
        assert!(!call.streams, "a hub hears from a tree");
        let panel = self.aligned_with(call, matrix);
        let sent = Self::from_tiles(matrix.cols, panel.cols.held_by(Holder::All), |j, k| {
            let is_due = matrix.distant_hub(j) == Some(call.rank());
            let relay = || tree_in_row((&panel.rows, &panel.cols), j, k).relay();
            let from = || panel.rank_at((panel.rows.owner(j.tile), relay()));
            is_due.then(|| call.receive((j.len(), k.len()), from()))
        });
        let beside_rows = panel.passed_along_rows(call, |i| matrix.distant_hub(i));
        let mirrored = Self::from_tiles(matrix.cols, beside_rows.cols, |j, k| {
            let tile = sent.get(j, k).or_else(|| beside_rows.get(j, k));
            Some(call.pass_down(
                (matrix.rows.line, matrix.hub(j)).into(),
                (tile, None),
                (j.len(), k.len()),
            ))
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
