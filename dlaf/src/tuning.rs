//! The sizes at which each kind of device is fastest.
//!
//! They must not depend on the processor or the number of threads, or results would.

use crate::ScalarType;

const SMALLEST_BLOCK: usize = 96;
const ONE_TILE: usize = 144;

pub(crate) struct Tuning {
    /// For a scalar type, an order, and the ranks in the grid's longer line. Large tiles make fast
    /// kernels and few tasks, and many tiles for each rank make an even load.
    pub block: fn(ScalarType, usize, usize) -> usize,
    /// For a scalar type and an order.
    pub band: fn(ScalarType, usize) -> usize,
    /// The widest panel of QR, for the smaller side of a matrix and the ranks in the grid's longer line.
    pub panel: fn(usize, usize) -> usize,
    /// About how many entries of a tall panel one task factors.
    pub piece: usize,
    /// Up to this order the eigensolver makes no band first. Bulge chasing then takes the whole matrix
    /// for its band, and the eigenvectors have one transformation less.
    pub one_stage: usize,
    /// From this order on, ranks take turns at the sweeps of bulge chasing. Below it, one rank is faster.
    pub shared_chase: usize,
    /// The columns of a task there: enough to outweigh its cost, and on the host few enough to stay in the
    /// L2 cache.
    pub chase_columns: usize,
    /// The fewest groups of sweeps in a rank's turn, for which it receives the band and sends it on.
    pub chase_groups: usize,
    /// The largest tridiagonal matrix that is not divided.
    pub leaf: usize,
    /// How many tile columns of eigenvectors keep a rank busy.
    pub tiles_per_rank: usize,
    /// Whether a product is cheaper than many small copies.
    pub prefers_products: bool,
    /// The sweeps of bulge chasing that go over the eigenvectors in one step.
    pub sweeps: usize,
    /// The most reflectors of the band reduction that are applied as one.
    pub reflectors: usize,
    /// About how much of the eigenvectors goes into their strips in one step.
    pub strip_bytes: usize,
    /// The blocks of their rows that each of several process rows has. More make the load more even, since
    /// the last rows meet most sweeps, but each has rows to exchange.
    pub strip_blocks: usize,
}

pub(crate) const HOST: Tuning = Tuning {
    block: host_block,
    panel: |order, ranks| {
        if order / ranks < 1000 {
            32
        } else if order / ranks < 2000 || ranks > 5 {
            64
        } else {
            128
        }
    },
    piece: 128 << 10,
    one_stage: 512,
    shared_chase: 7000,
    chase_columns: 512,
    chase_groups: 4,
    leaf: 48,
    // A complex entry has twice the flops for its bytes, so products are fast on half the band.
    band: |scalar, order| narrow_band(if scalar.is_complex() { order / 2 } else { order }),
    tiles_per_rank: 2,
    prefers_products: false,
    sweeps: 96,
    reflectors: 256,
    strip_bytes: 2 << 20,
    strip_blocks: 4,
};

pub(crate) const GPU: Tuning = Tuning {
    block: |_, order, ranks| match order / ranks {
        8000.. => 1024,
        2000.. => 512,
        _ => 256,
    },
    band: |_, order| narrow_band(order),
    panel: |order, ranks| if order < 2000 || ranks > 5 { 64 } else { 256 },
    piece: usize::MAX,
    one_stage: 0,
    shared_chase: 45_000,
    chase_columns: 4096,
    chase_groups: 1,
    leaf: 128,
    tiles_per_rank: 1,
    prefers_products: true,
    sweeps: 1024,
    reflectors: 512,
    strip_bytes: 128 << 20,
    strip_blocks: 2,
};

fn narrow_band(order: usize) -> usize {
    if order < 1800 { 32 } else { 64 }
}

/// Multiples of every register block, but for 128, which evens out orders near 1024.
fn host_block(scalar: ScalarType, order: usize, ranks: usize) -> usize {
    match order / ranks {
        // Two steps would cost more than they save.
        _ if order <= ONE_TILE => ONE_TILE,
        // A complex tile has four times the work, and its packed panels take more memory.
        2000.. if order >= 4000 && !scalar.is_complex() => evenest([384, 336, 288], order, ranks),
        700.. => evenest([192, 240], order, ranks),
        // Between ranks, each tile is a message too.
        300.. if ranks > 1 => evenest([192, 144, 128], order, ranks),
        _ => SMALLEST_BLOCK,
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
    rows.min(cols) <= 64 && fast > SMALLEST_BLOCK && order > 2 * fast
}
