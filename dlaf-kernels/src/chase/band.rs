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
    /// The rows and columns of a chunk.
    dim: (usize, usize),
    /// Whether it is one chunk, through all of which a task takes its sweeps.
    is_whole: bool,
}

impl Band {
    /// The notes of a band in chunks.
    pub const NOTES: usize = 32;

    /// With chunks of about `columns`.
    pub fn new(order: usize, width: usize, columns: usize) -> Self {
        let width = width.min(order.saturating_sub(1)).max(1);
        // A band that fills the matrix has no bulge, and one step in each sweep.
        let (notes, is_whole) = (Self::NOTES, width + 1 >= order);
        let sweeps = if is_whole { notes } else { 1 << (columns / width).clamp(1, notes).ilog2() };
        let (rows, cols) =
            if is_whole { (width + 1, width + 1) } else { (2 * width, (sweeps + 1) * width) };
        // With these, a row is aligned alike in all columns.
        let dim =
            ((notes + rows + LANES).next_multiple_of(LANES) + 1, cols.next_multiple_of(LANES));
        Self { order, width, sweeps, notes, dim, is_whole }
    }

    /// As a GPU has it: in one chunk with no padding, and with so many sweeps in a task.
    pub fn whole(order: usize, width: usize, sweeps: usize) -> Self {
        let (sweeps, Self { width, .. }) = (sweeps.min(order).max(1), Self::new(order, width, 1));
        let dim = (sweeps + 2 * width, order.max(1));
        Self { order, width, sweeps, notes: sweeps, dim, is_whole: true }
    }

    /// The rows and columns of a chunk.
    pub fn chunk_dim(&self) -> (usize, usize) {
        self.dim
    }

    /// Whether it has the padding that the host's kernel reaches into.
    pub(super) fn is_padded(&self) -> bool {
        let entries = if self.width + 1 >= self.order { self.width + 1 } else { 2 * self.width };
        self.notes == Self::NOTES && self.dim.0 >= self.notes + entries + LANES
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
        let bound = |task: usize| match self.is_whole {
            true => task * self.order,
            false => (task * len + 1).saturating_sub((sweep % self.sweeps + 1) * b),
        };
        let first = sweep + 1 + bound(task).saturating_sub(sweep + 1).next_multiple_of(b);
        (first..bound(task + 1).min(self.order)).step_by(b)
    }

    /// Whether a task, from 0 to the number of chunks, has anything to do for the sweeps from `first` on.
    pub fn has_steps(&self, first: usize, task: usize) -> bool {
        (first..first + self.sweeps).any(|sweep| self.steps(sweep, task).next().is_some())
    }
}
