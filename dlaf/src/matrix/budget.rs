//! Refusing a matrix that memory cannot hold, before the system would kill the process for it.

use std::sync::Arc;

use super::Axis;
use super::tile::HANDLE_BYTES;
use crate::grid::Family;
use crate::{Error, Result};

/// A tile's handle and queue, and those of one call that has reserved it.
const TILE_OVERHEAD: u128 = 2 * HANDLE_BYTES as u128;

/// Fails unless a call has memory for the handles of its panels along these axes, which it cannot
/// do without once it has begun. That matters where a thin matrix has tiny blocks.
pub(super) fn check_memory_for_panels(rows: &Axis, cols: &Axis) -> Result<()> {
    const PANELS: usize = 8;
    let tiles = rows.local().len().saturating_add(cols.local().len());
    Ok(dlaf_node::check_free_memory(tiles.saturating_mul(PANELS * HANDLE_BYTES))?)
}

/// A matrix's entry in its family's accounts.
pub(super) struct Charge {
    family: Arc<Family>,
    whole: u128,
}

impl Charge {
    /// Fails if the matrix could never fit, which every rank decides alike and on its own.
    pub fn new(
        family: &Arc<Family>,
        rows: &Axis,
        cols: &Axis,
        scalar_bytes: usize,
    ) -> Result<Self> {
        // The indices and tiles of the most laden of `ranks`. An empty axis counts as one index,
        // since the other still takes time to walk.
        let extent = |axis: &Axis, ranks: usize| {
            let tiles = axis.len().max(1).div_ceil(axis.block).div_ceil(ranks);
            (tiles.saturating_mul(axis.block).min(axis.len().max(1)) as u128, tiles as u128)
        };
        let bytes = |(rows, down): (u128, u128), (cols, across): (u128, u128)| {
            let entries = (rows * cols).saturating_mul(scalar_bytes as u128);
            entries.saturating_add((down * across).saturating_mul(TILE_OVERHEAD))
        };
        let whole = bytes(extent(rows, 1), extent(cols, 1));
        let largest_part = bytes(extent(rows, rows.line.len), extent(cols, cols.line.len));
        if whole > family.capacity.total || largest_part > family.capacity.smallest_rank {
            return Err(Error::out_of_memory(whole));
        }
        *family.matrix_bytes.lock() += whole;
        Ok(Self { family: Arc::clone(family), whole })
    }

    /// For a matrix that takes its memory from the pool, or from the program.
    pub fn nothing(family: &Arc<Family>) -> Self {
        Self { family: Arc::clone(family), whole: 0 }
    }

    /// Whether it fits now, beside the family's other matrices. Ranks may differ on this.
    pub fn fits_now(&self) -> Result<()> {
        if *self.family.matrix_bytes.lock() > self.family.capacity.total {
            return Err(Error::out_of_memory(self.whole));
        }
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        *self.family.matrix_bytes.lock() -= self.whole;
    }
}
