//! How the band is cut into chunks, and its steps into tasks.

use std::ops::Range;

use ndarray::ArrayViewMut2;

use crate::scalar::real;
use crate::{Operand, Scalar};

/// No vector has more lanes.
pub(super) const LANES: usize = 16;

/// The shape of a band in chunks.
///
/// Column j of a chunk starts with [`Band::NOTES`] entries, of which entry `s % NOTES` is what the
/// reflectors of sweep s have in row j, with τ in the place of each leading 1. Then come the
/// matrix's entries from the diagonal down, with room for the bulge.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub order: usize,
    pub width: usize,
    /// How many sweeps a task has. It divides [`Band::NOTES`].
    pub sweeps: usize,
}

impl Band {
    pub const NOTES: usize = 32;

    /// With chunks of about `columns`.
    pub fn new(order: usize, width: usize, columns: usize) -> Self {
        let width = width.min(order.saturating_sub(1)).max(1);
        Self { order, width, sweeps: 1 << (columns / width).clamp(1, Self::NOTES).ilog2() }
    }

    /// The rows and columns of a chunk. With these, a row is aligned alike in all columns.
    pub fn chunk_dim(&self) -> (usize, usize) {
        let rows = (Self::NOTES + 2 * self.width + LANES).next_multiple_of(LANES) + 1;
        (rows, ((self.sweeps + 1) * self.width).next_multiple_of(LANES))
    }

    /// The matrix's columns that a chunk has.
    pub fn columns_of(&self, chunk: usize) -> Range<usize> {
        let len = self.chunk_dim().1;
        self.order.min(chunk * len)..self.order.min((chunk + 1) * len)
    }

    pub fn chunks(&self) -> usize {
        self.order.div_ceil(self.chunk_dim().1)
    }

    /// Fills some columns of a chunk with `factor` times the band of a block that starts on the diagonal.
    pub fn load<T: Scalar>(&self, factor: f64, from: Operand<T>, mut to: ArrayViewMut2<T>) {
        for (j, (column, to)) in from.block.columns().into_iter().zip(to.columns_mut()).enumerate()
        {
            let band = column.into_iter().skip(j).take(self.width + 1);
            for (entry, to) in band.zip(to.into_iter().skip(Self::NOTES)) {
                *to = entry.conjugate_if(from.conjugate).times_real(real(factor));
            }
        }
    }

    /// The first rows of the steps that a sweep makes in the task on chunks `task − 1` and `task`.
    pub(super) fn steps(&self, sweep: usize, task: usize) -> impl Iterator<Item = usize> + use<> {
        let (b, len) = (self.width, self.chunk_dim().1);
        let bound = |task: usize| (task * len + 1).saturating_sub((sweep % self.sweeps + 1) * b);
        let first = sweep + 1 + bound(task).saturating_sub(sweep + 1).next_multiple_of(b);
        (first..bound(task + 1).min(self.order)).step_by(b)
    }

    /// Whether that task has anything to do for the sweeps from `first` on.
    pub fn has_steps(&self, first: usize, task: usize) -> bool {
        (first..first + self.sweeps).any(|sweep| self.steps(sweep, task).next().is_some())
    }
}
