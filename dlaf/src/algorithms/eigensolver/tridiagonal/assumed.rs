//! What a dry run takes the leaves and the secular equations to give, since it solves none.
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
pub(super) fn ends(row: usize, order: usize, deflation: f64) -> [f64; 2] {
    // Otherwise the same rows would deflate on every level.
    let is_deflated = (scatter(row) + std::f64::consts::SQRT_2 * order as f64).fract() < deflation;
    [if is_deflated { 0.0 } else { (order as f64).sqrt().recip() }; 2]
}

/// Pair j of a leaf.
pub(super) fn pair(first_row: usize, order: usize, j: usize, deflation: f64) -> Pair {
    let value = (j as f64 + scatter(first_row + j)) / order as f64;
    Pair { value, ends: ends(first_row + j, order, deflation) }
}

pub(super) fn root(merge: &Deflation, j: usize) -> Root {
    let gap = merge.poles.get(j + 1).map_or(0.0, |next| next - merge.poles[j]);
    Root { pole: merge.poles[j], offset: gap * scatter(merge.range.start + j) }
}
