//! The layouts in which work is fastest.

use super::View;
use crate::Scalar;
use crate::call::Call;
use crate::matrix::{Axis, default_block, is_too_fine, needs_square_copy};

/// A multiple of the sides of every register block in `f64`.
const REGISTER_BLOCKS: usize = 24;

impl<T: Scalar> View<T> {
    /// The block size that suits a matrix like this one.
    pub fn fast_block(&self, call: &Call) -> usize {
        let ranks = self.rows.line.len.max(self.cols.line.len);
        default_block::<T>(call.device(), self.rows.len().max(self.cols.len()), ranks)
    }

    /// A temporary of this size with square tiles, if the view's own are not, or are too fine.
    pub fn square_tiled_twin(&self, call: &Call) -> Option<Self> {
        let block = self.fast_block(call);
        let stored = self.t_if(self.transposed);
        let (rows, cols) = (Axis { block, ..stored.rows }, Axis { block, ..stored.cols });
        let twin = || Self::temporary(call, rows, cols).t_if(self.transposed);
        needs_square_copy((self.rows.block, self.cols.block), block, self.rows.len()).then(twin)
    }

    /// A temporary in which to compute these eigenvectors, if the view's own tiles are slow for that:
    /// too few to share out evenly, or very small.
    pub fn twin_for_eigenvectors(&self, call: &Call) -> Option<Self> {
        let ((n, count), fast) = (self.dim(), self.fast_block(call));
        let tiles = self.cols.line.len * if call.device().is_gpu() { 1 } else { 2 };
        let width = count
            .div_ceil(count.div_ceil(fast).max(1).next_multiple_of(tiles))
            .next_multiple_of(REGISTER_BLOCKS)
            .max(REGISTER_BLOCKS);
        let slow = 2 * count <= n || is_too_fine((self.rows.block, self.cols.block), fast, n);
        slow.then(|| {
            Self::temporary(
                call,
                Axis { block: fast, ..self.rows },
                Axis { block: width, ..self.cols },
            )
        })
    }

    /// The rank that has least of the lower triangle of a square view: the one with its first
    /// rows, which are the shortest, and with the last columns of the first cycle.
    pub fn lightest_rank(&self) -> (usize, usize) {
        let first = self.rows.start / self.rows.block;
        (self.rows.owner(first), self.cols.owner(first + self.cols.line.len - 1))
    }
}
