//! How the band is cut into chunks, and its steps into tasks.

use std::ops::Range;

use dlaf_block::Leg;
use ndarray::ArrayViewMut2;

use crate::scalar::real;
use crate::{Operand, Scalar};

/// No vector has more lanes.
pub(super) const LANES: usize = 16;

/// The shape of a band in chunks.
///
/// Column j of a chunk starts with `notes` entries, of which entry `s % notes` is what the
/// reflectors of sweep s have in row j, with τ in the place of each leading 1. Then come the
/// matrix's entries from the diagonal down, with room for the bulge. A [general](Band::general) band
/// has a second set of notes before those, and room for a bulge above the diagonal.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub order: usize,
    pub width: usize,
    /// How many sweeps a task has. It divides `notes`.
    pub sweeps: usize,
    pub notes: usize,
    /// Whether it is the lower half of a Hermitian matrix.
    pub is_hermitian: bool,
    /// The rows and columns of a chunk.
    dim: (usize, usize),
    /// That of its tasks' legs. There is none if one task takes its sweeps through the whole band.
    skew: Option<usize>,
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
        Self {
            order,
            width,
            sweeps,
            notes,
            is_hermitian: true,
            dim,
            skew: (!is_whole).then_some(width),
        }
    }

    /// The same for a matrix that is zero above its diagonal, and is to become bidiagonal.
    pub fn general(self) -> Self {
        let general = Self { is_hermitian: false, ..self };
        Self { dim: (self.dim.0 + general.head() - self.head(), self.dim.1), ..general }
    }

    /// The row of a chunk that has the diagonal.
    pub fn head(&self) -> usize {
        if self.is_hermitian {
            self.notes
        } else {
            2 * self.notes + self.width.next_multiple_of(LANES)
        }
    }

    /// As a GPU has it: in one chunk with no padding, and with so many sweeps in a task.
    pub fn whole(order: usize, width: usize, sweeps: usize) -> Self {
        let (sweeps, Self { width, .. }) = (sweeps.min(order).max(1), Self::new(order, width, 1));
        let dim = (sweeps + 2 * width, order.max(1));
        Self { order, width, sweeps, notes: sweeps, is_hermitian: true, dim, skew: None }
    }

    /// The same in chunks of about `columns`. The sweeps of a task are so far apart that all can start at once.
    pub fn in_chunks_of(self, columns: usize) -> Self {
        Self {
            dim: (self.dim.0, columns.next_multiple_of(self.width)),
            skew: Some(2 * self.width),
            ..self
        }
    }

    /// The rows and columns of a chunk.
    pub fn chunk_dim(&self) -> (usize, usize) {
        self.dim
    }

    /// Whether it has the padding that the host's kernel reaches into.
    pub(super) fn is_padded(&self) -> bool {
        let entries = if self.width + 1 >= self.order { self.width + 1 } else { 2 * self.width };
        self.notes == Self::NOTES && self.dim.0 >= self.head() + entries + LANES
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

    /// Task t works on chunk t, and so many before it.
    pub fn reach(&self) -> usize {
        self.skew.map_or(0, |skew| (self.sweeps * skew).div_ceil(self.dim.1))
    }

    /// How many tasks a group of sweeps has.
    pub fn tasks(&self) -> usize {
        self.chunks() + self.reach()
    }

    /// What a task does of the sweeps from `first` on.
    pub fn leg(&self, first: usize, task: usize) -> Leg {
        let (&Self { order, width, .. }, len) = (self, self.dim.1);
        let bound = |task: usize| (task * len + 1).saturating_sub(width);
        match self.skew {
            Some(skew) => Leg { order, width, first, rows: bound(task)..bound(task + 1), skew },
            None => Leg::whole(order, width, first),
        }
    }

    /// It has the flops of six products of these sizes, or of eight in a general band.
    pub fn sizes_of(&self, (first, task): (usize, usize)) -> [usize; 3] {
        let leg = self.leg(first, task);
        let rows =
            |k| leg.steps(k).next().zip(leg.columns(k)).map_or(0, |(top, all)| all.end - top);
        [(0..self.sweeps).map(rows).sum(), self.width, 1]
    }

    /// The chunks that it takes, if it has anything to do. No sweep touches a column before its own.
    pub fn chunks_for(&self, first: usize, task: usize) -> Option<Range<usize>> {
        let (leg, start) = (self.leg(first, task), task.saturating_sub(self.reach()));
        let has_steps = (0..self.sweeps).any(|k| leg.steps(k).next().is_some());
        has_steps.then(|| start.max(first / self.dim.1)..self.chunks().min(task + 1))
    }
}
