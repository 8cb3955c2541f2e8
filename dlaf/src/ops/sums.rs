//! A matrix to which products with the columns of another are added.
//!
//! Those columns usually go to where the matrix is. If it is thin, it is cheaper to leave them where
//! they are: each process column of A adds to a share of its own, and the shares are summed later.

use std::ops::Range;

use dlaf_kernels::{Blend, Diagonals};
use num_complex::Complex;

use super::check::check_result;
use super::redistribute::{blend, copy};
use crate::call::Call;
use crate::matrix::{Axis, Holder};
use crate::view::View;

/// A wider matrix has enough arithmetic to hide the messages.
const THIN: usize = 64;

/// `C += A·B`, a few columns of A at a time.
pub(crate) struct Sums {
    c: View,
    /// Beside A's rows, with a copy of every column on each rank.
    shares: Option<View>,
    columns_of_a: Axis,
}

impl Sums {
    pub fn new(call: &Call, c: &View, a: &View) -> Self {
        let (width, line) = (c.cols.len(), a.cols.line);
        let is_thin = (1..=THIN).contains(&width) && 4 * width * line.len <= a.cols.len();
        let shares = (is_thin && call.ranks() > 1).then(|| {
            let shares = View::temporary(call, a.rows, Axis::uncut(width, Holder::All, line));
            shares.fill(call, 0.0, Diagonals::ALL);
            shares
        });
        Self { c: c.clone(), shares, columns_of_a: a.cols }
    }

    /// A view that is cut like those of [`Sums::for_columns`].
    pub fn rows(&self) -> &View {
        self.shares.as_ref().unwrap_or(&self.c)
    }

    /// What to add the product with some columns of A to.
    pub fn for_columns(&self, columns: &Range<usize>) -> View {
        let Some(shares) = &self.shares else { return self.c.clone() };
        let source = self.owner(columns);
        let cols = shares.cols.held_by(Holder::Cyclic { source });
        View::from_tiles(shares.rows, cols, |i, j| shares.get(i, j))
    }

    fn owner(&self, columns: &Range<usize>) -> usize {
        let a = self.columns_of_a;
        a.owner(a.tile_of(a.start + columns.start))
    }

    /// Some rows of the shares added up, on one process column.
    fn total(call: &Call, shares: &View, source: usize) -> View {
        let cols = shares.cols.held_by(Holder::Cyclic { source });
        let sum = |(_, _, tile)| call.reduce((cols.line, source), tile);
        let mut totals = shares.tiles().filter_map(sum).collect::<Vec<_>>().into_iter();
        View::from_tiles(shares.rows, cols, |_, _| totals.next())
    }

    /// Has `change` work on the rows of a diagonal block of A, to which no more will be added. It gets
    /// them as [`Sums::for_columns`] would give them, and they are returned so too.
    pub fn finish_rows(
        &self,
        call: &Call,
        block: &Range<usize>,
        change: impl FnOnce(&View),
    ) -> View {
        let rows = self.c.in_rows(block.clone());
        let Some(shares) = &self.shares else {
            change(&rows);
            return rows;
        };
        let total = Self::total(call, &shares.in_rows(block.clone()), self.owner(block));
        blend(call, ADD, &rows, &total);
        change(&total);
        copy(call, &total, &rows);
        total
    }

    /// Checks finished rows of C, and retires them if they are whole tiles.
    pub fn retire_rows(&self, call: &Call, block: Range<usize>) {
        let rows = self.c.in_rows(block);
        check_result(call, &rows, Diagonals::ALL);
        if self.rows().rows.is_cut_like(&self.c.rows) {
            rows.retire();
        }
    }

    /// Gives C all that has been added.
    pub fn finish(self, call: &Call) {
        if let Some(shares) = &self.shares {
            blend(call, ADD, &Self::total(call, shares, 0), &self.c);
        }
    }
}

const ADD: Blend = Blend { beta: Complex::ONE, ..Blend::COPY };
