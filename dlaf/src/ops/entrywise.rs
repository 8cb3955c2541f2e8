//! Operations on some diagonals of a view. Diagonals are always those of the operand.

use dlaf_kernels::Diagonals;
use num_complex::Complex;

use crate::call::Call;
use crate::matrix::{Span, Tile, local_spans};
use crate::view::View;

/// A tile, after the position of its first entry.
type Placed = ((usize, usize), Tile);

impl View {
    pub(super) fn is_covered_by(&self, within: Diagonals) -> bool {
        within.seen_from((self.rows.start, self.cols.start)).cover(self.dim())
    }

    /// This rank's tiles that have entries on some diagonals.
    pub(super) fn tiles_within(&self, within: Diagonals) -> impl Iterator<Item = Placed> {
        let meets = move |(i, j): &(Span, Span)| {
            within.seen_from((i.start, j.start)).meet((i.len(), j.len()))
        };
        let spans = local_spans(self.rows, self.cols).filter(meets);
        spans.filter_map(|(i, j)| Some(((i.start, j.start), self.get(i, j)?)))
    }

    /// The same, but joined where all entries count. That is for work that needs no positions.
    pub(super) fn regions_within(&self, within: Diagonals) -> Vec<Placed> {
        match self.is_covered_by(within).then(|| self.joined()).flatten() {
            Some(all) => vec![((self.rows.start, self.cols.start), all)],
            None => self.tiles_within(within).collect(),
        }
    }

    pub fn fill(&self, call: &Call, value: f64, within: Diagonals) {
        for (corner, tile) in self.regions_within(within) {
            call.fill(value, &tile, within.seen_from(corner));
        }
    }

    /// With a factor of 0, the entries are not read.
    pub fn scale(&self, call: &Call, factor: Complex<f64>, within: Diagonals) {
        if factor != Complex::ONE {
            for (corner, tile) in self.regions_within(within) {
                call.scale(factor, &tile, within.seen_from(corner));
            }
        }
    }

    pub fn clear_imaginary_diagonal(&self, call: &Call) {
        for ((row, col), tile) in self.tiles_within(Diagonals::MAIN) {
            let ((rows, cols), first) = (tile.dim(), row.max(col));
            call.clear_imaginary_diagonal(&tile.part(first - row..rows, first - col..cols));
        }
    }

    /// Returns a copy, and leaves zeros in the entries `within`.
    pub fn take(&self, call: &Call, within: Diagonals) -> Self {
        let copy = self.duplicate(call);
        self.fill(call, 0.0, within);
        copy
    }
}
