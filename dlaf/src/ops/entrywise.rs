//! Operations on some diagonals of a view. Diagonals are always those of the operand.

use dlaf_kernels::{Blend, Diagonals};
use num_complex::Complex;

use super::redistribute::{blend, chunks};
use crate::Scalar;
use crate::call::Call;
use crate::matrix::{Span, Tile, local_spans};
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::Critical;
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

    /// The same, but joined down each column where they are neighbours in the matrix and in memory.
    pub(super) fn runs_within(&self, within: Diagonals) -> Vec<Placed> {
        let mut runs: Vec<Placed> = Vec::new();
        for (corner, tile) in self.tiles_within(within) {
            if let Some(((row, col), run)) = runs.last_mut()
                && (*row + run.dim().0, *col) == corner
                && run.can_join()
                && let Some(longer) = run.clone().above(tile.clone())
            {
                *run = longer;
            } else {
                runs.push((corner, tile));
            }
        }
        runs
    }

    /// The same, but joined where all entries count. That is for work that needs no positions.
    pub(super) fn regions_within(&self, within: Diagonals) -> Vec<Placed> {
        match self.is_covered_by(within).then(|| self.joined()).flatten() {
            Some(all) => vec![((self.rows.start, self.cols.start), all)],
            None => self.runs_within(within),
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

    /// Adds a number to each entry `within`.
    pub fn shift(&self, call: &Call, term: Complex<f64>, within: Diagonals) {
        for (corner, tile) in self.regions_within(within) {
            call.shift(term, &tile, within.seen_from(corner));
        }
    }

    /// There is a factor for each row of the view, which is on the call's device.
    pub fn scale_rows(&self, call: &Call, factors: &[Complex<f64>]) {
        for i in self.rows.local() {
            let rows = i.counted_from(self.rows.start);
            let (column, own) = (call.temporary((i.len(), 1)), factors[rows.clone()].to_vec());
            call.write_on_host(TaskKind::Copy.at(Critical), &column, (), move |(), column| {
                typed!(column.scalar(), T => {
                    column.slice_mut().iter_mut().zip(own).for_each(|(to, x)| *to = T::from_complex(x));
                })
            });
            for (_, tile) in self.in_rows(rows).regions_within(Diagonals::ALL) {
                call.scale_rows(&column, &tile);
            }
        }
    }

    /// Makes a square operand the Hermitian matrix that has its lower triangle.
    pub async fn mirror(&self, call: &Call) {
        let above = Blend::copy_of(Diagonals::ABOVE);
        self.clear_imaginary_diagonal(call);
        let layouts = [(self.cols, self.rows), (self.rows, self.cols)];
        for (rows, cols) in chunks(call, layouts, Diagonals::ABOVE) {
            call.next_step().await;
            // No task can read and write one tile, so the entries go by way of a copy.
            let target = self.part(rows.clone(), cols.clone());
            let image = target.temporary_like(call);
            blend(call, above.conjugated(), &self.t().part(rows, cols), &image);
            blend(call, above, &image, &target);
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
