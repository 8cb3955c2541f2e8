//! The launches of our own matrix product.

use dlaf_block::{Cycle, Stairs};

use super::launch::{Launch, Plan, Program, WARPS, fields, parts};
use crate::driver::Raw;
use crate::{Kind, Operand};

/// The depth is cut into this many stretches, so that a staircase makes many blocks of one size.
const STRETCHES: usize = 16;
/// A shorter one would spend more on its sums than on its products.
const SHORTEST: usize = 256;

fn operand(Operand { block, transposed, conjugate }: Operand<Raw>) -> [usize; 4] {
    let [down, across] = if transposed { [block.stride, 1] } else { [1, block.stride] };
    [block.address, down, across, conjugate.into()]
}

fn cycle(Cycle { first, skipped, block, gap }: Cycle) -> [usize; 4] {
    [first, skipped, block, gap]
}

pub fn stairs(
    kind: Kind,
    (a, within, b): (Operand<Raw>, Stairs, Operand<Raw>),
    (adds, c): (bool, Raw),
    workspace: usize,
) -> Plan {
    let depth = if a.transposed { a.block.rows } else { a.block.cols };
    let stretch = depth.div_ceil(STRETCHES).next_multiple_of(32).max(SHORTEST);
    let (stages, breadths) = (depth.div_ceil(32 / parts(kind)), c.cols.div_ceil(64 / parts(kind)));
    let (stretches, packed_bytes) = (depth.div_ceil(stretch), stages * breadths * 32 * 64 * 8);
    let rest =
        [within.below.into(), adds.into(), depth, stretch, workspace, workspace + packed_bytes];
    let parameter =
        [&operand(a)[..], &operand(b), &fields(c), &cycle(within.rows), &cycle(within.cols), &rest];
    let launch = |kernel| Launch::new((Program::Stairs, kernel), kind, &parameter);
    let grid = ((c.rows.div_ceil(16 * WARPS) * breadths) as u32, stretches as u32);
    Plan {
        launches: vec![
            launch("pack_narrow").in_blocks(stages * breadths),
            Launch { grid, ..launch("multiply_stairs") },
            launch("add_stretches").in_blocks(c.rows.div_ceil(32) * c.cols.div_ceil(WARPS)),
        ],
        workspace_bytes: packed_bytes + stretches * c.rows * c.cols * 8 * parts(kind),
    }
}
