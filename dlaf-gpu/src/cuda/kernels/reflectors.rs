//! The launches that make Householder reflectors, and apply them.

use dlaf_block::Leg;

use super::entrywise::clearing;
use super::launch::{Launch, Limits, Plan, Program, WARPS, fields, parts};
use crate::driver::Raw;
use crate::{Kind, WIDEST};

/// A workspace that starts with counters. Returns the launch that clears them, and their room.
fn counters(kind: Kind, workspace: usize, count: usize) -> (Launch, usize) {
    (clearing(kind, workspace, count), (8 * count).next_multiple_of(256))
}

pub fn geqrt(kind: Kind, (a, t): (Raw, Raw), limits: Limits, workspace: usize) -> Plan {
    // More blocks have less to do for each column, and more to exchange.
    let rows_each = a.rows.div_ceil(limits.processors).max(3 * WIDEST / parts(kind));
    let (blocks, own_bytes) = (a.rows.div_ceil(rows_each), rows_each * a.cols * kind.bytes());
    let (staged, triangle) = (own_bytes <= limits.shared_bytes, t.rows * (t.rows + 1) / 2);
    let (clear, room) = counters(kind, workspace, 1);
    let rest = [rows_each, staged.into(), workspace, workspace + room];
    let factor = Launch {
        shared_bytes: (triangle * kind.bytes()).max(if staged { own_bytes } else { 0 }),
        cooperative: blocks > 1,
        ..Launch::new((Program::Panel, "geqrt"), kind, &[&fields(a), &fields(t), &rest])
    };
    Plan {
        launches: vec![clear, factor.in_blocks(blocks)],
        workspace_bytes: room + 2 * (blocks + 1) * WIDEST * 8 * parts(kind),
    }
}

pub fn chase(kind: Kind, (band, left): (Raw, usize), leg: &Leg, workspace: usize) -> Plan {
    let &Leg { order, width, first, ref rows, skew } = leg;
    let (sweeps, rest) =
        (band.rows - 2 * width, [left, order, width, first, rows.start, rows.end, skew, workspace]);
    let (clear, workspace_bytes) = counters(kind, workspace, 1 + sweeps);
    let chase = Launch::new((Program::Chase, "chase"), kind, &[&fields(band), &rest]);
    Plan { launches: vec![clear, chase.in_blocks(sweeps)], workspace_bytes }
}

pub fn sweeps(
    kind: Kind,
    (noted, vectors): (Raw, Raw),
    (width, positions): (usize, usize),
    workspace: usize,
) -> Plan {
    // The second position of a window starts a fixed number of rows below the first.
    let together = if width == WIDEST { 2 / parts(kind) } else { 1 };
    let (passes, steps) = (positions.div_ceil(together), noted.cols.div_ceil(8 / parts(kind)));
    let blocks = passes * vectors.rows.div_ceil(16 * WARPS);
    let step_bytes = 2 * (2 / parts(kind)) * (WIDEST * parts(kind) + 8) * 8 * size_of::<f64>();
    let (clear, room) = counters(kind, workspace, 1 + blocks);
    let rest = [width, positions, together, steps, workspace, workspace + room];
    let launch = |kernel| {
        Launch::new((Program::Sweeps, kernel), kind, &[&fields(noted), &fields(vectors), &rest])
    };
    let pack = launch("pack_sweeps").in_blocks((passes * steps * together).div_ceil(WARPS));
    Plan {
        launches: vec![clear, pack, launch("apply_sweeps").in_blocks(blocks)],
        workspace_bytes: room + passes * steps * step_bytes,
    }
}
