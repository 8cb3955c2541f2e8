//! How a matrix is cut and dealt.

use super::{Axis, Holder};
use crate::{Device, Error, Grid, Result, Scalar};

const SMALLEST_DEFAULT: usize = 96;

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

    pub(crate) fn axes<T: Scalar>(self, grid: &Grid, size: (usize, usize)) -> Result<(Axis, Axis)> {
        let (down, across) = grid.family.lines;
        let fast = default_block::<T>(grid.device(), size.0.max(size.1), down.len.max(across.len));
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
        let axis = |end, block, source, line| Axis {
            start: 0,
            end,
            block,
            holder: Holder::Cyclic { source },
            line,
        };
        Ok((axis(size.0, block.0, source.0, down), axis(size.1, block.1, source.1, across)))
    }
}

/// Large tiles make fast kernels and few tasks, and many tiles for each rank make an even load.
/// The host's sizes are multiples of every register block, but for 128, which evens out orders near
/// 1024. They must not depend on the processor or the number of threads, or results would.
pub(crate) fn default_block<T: Scalar>(
    device: &Device,
    order: usize,
    ranks_in_line: usize,
) -> usize {
    match order / ranks_in_line {
        8000.. if device.is_gpu() => 1024,
        2000.. if device.is_gpu() => 512,
        _ if device.is_gpu() => 256,
        // A complex tile has four times the work, and its packed panels take more memory.
        2000.. if order >= 4000 && T::PARTS == 1 => evenest([384, 336, 288], order, ranks_in_line),
        700.. => evenest([192, 240], order, ranks_in_line),
        // Between ranks, each tile is a message too.
        300.. if ranks_in_line > 1 => evenest([192, 144, 128], order, ranks_in_line),
        _ => SMALLEST_DEFAULT,
    }
}

/// The first of some block sizes, unless another leaves the most laden rank a fortieth less.
fn evenest<const N: usize>(blocks: [usize; N], order: usize, ranks: usize) -> usize {
    let most = |block: usize| {
        order / block / ranks * block + (order % block.saturating_mul(ranks)).min(block)
    };
    let better = |best: usize, block: usize| {
        if most(block) < most(best) - most(best) / 40 { block } else { best }
    };
    blocks.into_iter().reduce(better).expect("there is one")
}

/// Whether tiles are so small that an algorithm is faster on a copy in tiles of the `fast` size.
pub(crate) fn is_too_fine((rows, cols): (usize, usize), fast: usize, order: usize) -> bool {
    rows.min(cols) <= 64 && fast > SMALLEST_DEFAULT && order > 2 * fast
}

/// Whether an algorithm that overwrites a triangle works on a copy.
pub(crate) fn needs_square_copy(block: (usize, usize), fast: usize, order: usize) -> bool {
    block.0 != block.1 || is_too_fine(block, fast, order)
}
