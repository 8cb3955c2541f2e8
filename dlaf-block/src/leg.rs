//! A part of some sweeps of bulge chasing.

use std::ops::Range;

/// Sweep s makes a step at every `width`-th row from `s + 1` on, which touches `width` columns on each
/// side of that row's diagonal entry. A leg has the steps that some sweeps make in a parallelogram.
#[derive(Clone, Debug)]
pub struct Leg {
    /// Of the whole matrix.
    pub order: usize,
    /// Of its band.
    pub width: usize,
    /// The first of the sweeps.
    pub first: usize,
    /// Where that one's steps are.
    pub rows: Range<usize>,
    /// How many rows further up those of each next sweep are. It is at least `width`.
    pub skew: usize,
}

impl Leg {
    /// All the steps of the sweeps from `first` on.
    pub fn whole(order: usize, width: usize, first: usize) -> Self {
        Self { order, width, first, rows: 0..usize::MAX / 2, skew: width }
    }

    /// The rows of the steps of its k-th sweep.
    pub fn steps(&self, k: usize) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let [start, end] =
            [self.rows.start, self.rows.end].map(|row| row.saturating_sub(k * self.skew));
        let top = self.first + k + 1;
        (top + start.saturating_sub(top).next_multiple_of(self.width)..end.min(self.order))
            .step_by(self.width)
    }

    /// The columns that its k-th sweep touches, if it has any steps.
    pub fn columns(&self, k: usize) -> Option<Range<usize>> {
        let (first, last) = self.steps(k).next().zip(self.steps(k).next_back())?;
        Some(
            first.saturating_sub(self.width).max(self.first + k)..self.order.min(last + self.width),
        )
    }
}
