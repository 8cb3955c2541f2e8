//! How the band is cut into chunks, and its steps into tasks.

use std::ops::Range;

use ndarray::ArrayViewMut2;

use crate::scalar::real;
use crate::{Operand, Scalar};

/// No vector has more lanes.
pub(super) const LANES: usize = 16;

/// The shape of a band in chunks.
///
/// Column j of a chunk starts with `notes` entries, of which entry `s % notes` is what the
/// reflectors of sweep s have in row j, with τ in the place of each leading 1. Then come the
/// matrix's entries from the diagonal down, with room for the bulge.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub order: usize,
    pub width: usize,
    /// How many sweeps a task has. It divides `notes`.
    pub sweeps: usize,
    pub notes: usize,
    /// Whether it is one chunk, through all of which a task takes its sweeps. The host's kernel
    /// does not do that.
    pub is_whole: bool,
}

impl Band {
    /// The notes of a band in chunks.
    pub const NOTES: usize = 32;

    /// With chunks of about `columns`.
    pub fn new(order: usize, width: usize, columns: usize) -> Self {
        let width = width.min(order.saturating_sub(1)).max(1);
        let sweeps = 1 << (columns / width).clamp(1, Self::NOTES).ilog2();
        Self { order, width, sweeps, notes: Self::NOTES, is_whole: false }
    }

    /// In one chunk, with so many sweeps in a task.
    pub fn whole(order: usize, width: usize, sweeps: usize) -> Self {
        let sweeps = sweeps.min(order).max(1);
        Self { sweeps, notes: sweeps, is_whole: true, ..Self::new(order, width, 1) }
    }

    /// The rows and columns of a chunk. With these, a row is aligned alike in all columns.
    pub fn chunk_dim(&self) -> (usize, usize) {
        if self.is_whole {
            return (self.notes + 2 * self.width, self.order.max(1));
        }
        let rows = (self.notes + 2 * self.width + LANES).next_multiple_of(LANES) + 1;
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

    /// Fills the band's rows in some columns of a chunk, from a block that starts on the diagonal. Its
    /// entries are taken times `factor`.
    pub fn load<T: Scalar>(&self, factor: f64, from: Operand<T>, mut to: ArrayViewMut2<T>) {
        to.fill(T::zero());
        for (j, (column, to)) in from.block.columns().into_iter().zip(to.columns_mut()).enumerate()
        {
            let band = column.into_iter().skip(j).take(self.width + 1);
            for (entry, to) in band.zip(to) {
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

    /// The tasks that have anything to do for the sweeps from `first` on.
    pub fn tasks(self, first: usize) -> impl Iterator<Item = usize> {
        (0..=self.chunks()).filter(move |&task| match self.is_whole {
            true => task == 0,
            false => {
                (first..first + self.sweeps).any(|sweep| self.steps(sweep, task).next().is_some())
            }
        })
    }
}
