//! How finely the eigensolver cuts its work.

use crate::call::Call;
use crate::ops::{Diagonals, Flow, Layout, View};
use crate::services::Grain;
use crate::tuning::is_too_fine;

/// A multiple of the sides of every register block in `f64`.
const REGISTER_BLOCKS: usize = 24;

/// Those that have no comment are as in [`Tuning`](crate::tuning::Tuning).
pub(super) struct Sizes {
    pub shared_chase: usize,
    pub chase_columns: usize,
    pub chase_groups: usize,
    pub leaf: usize,
    pub sweeps: usize,
    /// The eigenvectors that a single rank takes through that stage at a time need not be fewer than this.
    pub pass_bytes: usize,
    /// How much a row that crosses between ranks there counts, beside a reflector's entry.
    pub halo_cost: f64,
}

pub(super) fn sizes(call: &Call) -> Sizes {
    match call.grain() {
        Grain::Coarse => Sizes {
            shared_chase: call.tuning().shared_chase,
            chase_columns: call.tuning().chase_columns,
            chase_groups: call.tuning().chase_groups,
            leaf: call.tuning().leaf,
            sweeps: call.tuning().sweeps,
            pass_bytes: 32 << 20,
            halo_cost: 1.0,
        },
        fine => Sizes {
            shared_chase: 0,
            chase_columns: 8,
            chase_groups: 1,
            leaf: 3,
            sweeps: 6,
            pass_bytes: 1000,
            halo_cost: if fine == Grain::FineWithHalos { 0.01 } else { 1.0 },
        },
    }
}

/// Eigenvectors are computed in other tiles than their own if those are too few to share out
/// evenly, or very small.
pub(super) fn layout_of_eigenvectors(call: &Call, z: &View) -> Layout {
    let ((n, count), fast) = (z.dim(), z.fast_block(call));
    let tiles = z.cols.line.len * call.tuning().tiles_per_rank;
    let width = count.div_ceil(count.div_ceil(fast).max(1).next_multiple_of(tiles));
    let width = width.next_multiple_of(REGISTER_BLOCKS).max(REGISTER_BLOCKS);
    let slow = 2 * count <= n || is_too_fine((z.rows.block, z.cols.block), fast, n);
    Layout { block: slow.then_some((fast, width)), within: Diagonals::ALL, flow: Flow::Out }
}
