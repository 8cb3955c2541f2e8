//! How a matrix is cut and dealt.

use super::Axis;
use crate::{Error, Grid, Result, ScalarType};

/// The block size and source rank of a block-cyclic matrix, as in a ScaLAPACK descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Tiling {
    block: Option<(usize, usize)>,
    source: (usize, usize),
}

impl Tiling {
    /// Square blocks of a fast size, starting at the grid's top left.
    pub fn new() -> Self {
        Self::default()
    }

    /// The rows and columns of a tile. An algorithm that overwrites a triangle works on a copy
    /// if the tiles are not square, or are 64 or smaller in a large matrix.
    pub fn block_size(self, rows: usize, cols: usize) -> Self {
        Self { block: Some((rows, cols)), ..self }
    }

    /// The row and column in the grid of the rank that holds the first tile.
    pub fn source_rank(self, row: usize, col: usize) -> Self {
        Self { source: (row, col), ..self }
    }

    /// For the tiling of an array that the program has dealt over the ranks itself.
    pub(crate) fn require_block_size(self) -> Result<()> {
        let reason = "the array's tiling has no block size; give it with `Tiling::block_size`";
        self.block.map(drop).ok_or_else(|| Error::invalid(reason))
    }

    pub(crate) fn axes(
        self,
        grid: &Grid,
        scalar: ScalarType,
        size: (usize, usize),
    ) -> Result<(Axis, Axis)> {
        let (down, across) = grid.family.lines;
        let fast = grid.default_block_size(scalar, size.0.max(size.1));
        let (block, source) = (self.block.unwrap_or((fast, fast)), self.source);
        if block.0 == 0 || block.1 == 0 {
            let reason = format!("block size {}x{}; a block cannot be empty", block.0, block.1);
            return Err(Error::invalid(reason));
        }
        if source.0 >= down.len || source.1 >= across.len {
            let reason =
                format!("source rank {source:?} is outside a {}x{} grid", down.len, across.len);
            return Err(Error::invalid(reason));
        }
        let rows = Axis::cyclic(size.0, block.0, source.0, down);
        Ok((rows, Axis::cyclic(size.1, block.1, source.1, across)))
    }
}
