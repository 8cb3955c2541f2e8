//! What a dry run takes the leaves and the secular equations to cost and to give, since it solves none.
//!
//! The eigenvalues are spread evenly, and a given share of the vectors vanish at their ends, so that
//! the next merge deflates them. That decides which products there are, and nothing else matters.

use dlaf_kernels::Root;

use super::deflation::{Deflation, Pair};

/// Fractions that fill the unit interval evenly, whatever the run of `row`.
fn scatter(row: usize) -> f64 {
    ((row + 1) as f64 * 0.618_033_988_749_895).fract()
}

/// The first and the last entry of the vector that has some row in a problem of some order.
fn ends(row: usize, order: usize, deflation: f64) -> [f64; 2] {
    // Otherwise the same rows would deflate on every level.
    let is_deflated = (scatter(row) + std::f64::consts::SQRT_2 * order as f64).fract() < deflation;
    [if is_deflated { 0.0 } else { (order as f64).sqrt().recip() }; 2]
}

/// Pair j of a leaf.
pub(super) fn pair(first_row: usize, order: usize, j: usize, deflation: f64) -> Pair {
    let value = (j as f64 + scatter(first_row + j)) / order as f64;
    Pair { value, ends: ends(first_row + j, order, deflation) }
}

/// About what a leaf takes for each entry of its vectors.
pub(super) const LEAF_FLOPS: f64 = 400.0;

/// For something that is computed for each pole of a merge.
pub(super) struct Assumed<const N: usize> {
    /// About what it takes for each of the other poles.
    pub flops: f64,
    /// For pole j, and the share of deflation.
    pub result: fn(&Deflation, usize, f64) -> [f64; N],
}

pub(super) const ROOT: Assumed<2> = Assumed {
    flops: 24.0,
    result: |merge, j, _| {
        let gap = merge.poles.get(j + 1).map_or(0.0, |next| next - merge.poles[j]);
        bytemuck::cast(Root { pole: merge.poles[j], offset: gap * scatter(merge.range.start + j) })
    },
};

pub(super) const COMPONENT: Assumed<1> = Assumed { flops: 6.0, result: |_, _, _| [1.0] };

pub(super) const VECTOR: Assumed<3> = Assumed {
    flops: 6.0,
    result: |merge, j, deflation| {
        let [first, last] = ends(merge.range.start + j, merge.range.len(), deflation);
        [1.0, first, last]
    },
};
