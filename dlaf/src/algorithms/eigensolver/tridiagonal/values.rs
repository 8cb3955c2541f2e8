//! The eigenvalues of a tridiagonal matrix: its leaves, and then all the merges.

use std::ops::Range;

use dlaf_kernels as kernel;

use super::deflation::{Deflation, Precision, Tear};
use super::diagonals::TwoDiagonals;
use super::merges::{Tree, nodes, solve_leaves, solve_merges};
use crate::algorithms::eigensolver::grading::Grading;
use crate::algorithms::eigensolver::tuning::sizes;
use crate::call::Call;
use crate::{Error, ScalarType};

/// The largest leaf of a graded matrix, which takes the slower method.
const GRADED_LEAF: usize = 24;

/// Solves the matrix as far as the eigenvalues. `for_vectors` keeps what those will need.
pub(in crate::algorithms) async fn eigenvalues(
    call: &Call,
    t: &TwoDiagonals,
    precision: Precision,
    for_vectors: bool,
) -> Option<Tree> {
    call.begin_stage("tridiag_solver");
    if !t.fits(ScalarType::F64) {
        call.fail(Error::Overflow);
        return None;
    }
    // With a norm near 1, deflation does not depend on the matrix's scale, and nothing overflows.
    let largest = t.entries().map(f64::abs).fold(0.0, f64::max);
    let scale = f64::from_bits(largest.sqrt().max(1e-170).to_bits() >> 52 << 52);
    let [diagonal, off_diagonal] = [&t.diagonal, &t.off_diagonal]
        .map(|entries| entries.iter().map(|entry| entry / scale / scale).collect());
    let (t, grading) = (TwoDiagonals { diagonal, off_diagonal }, precision.grading);

    let (order, mut diagonal) = (t.diagonal.len(), t.diagonal.to_vec());
    let leaf = match grading {
        Grading::Even => sizes(call).leaf,
        Grading::Graded => sizes(call).leaf.min(GRADED_LEAF),
    };
    let depth = order.div_ceil(leaf).next_power_of_two().ilog2();
    let leaves = nodes(order, depth);
    let tear = |split: usize| Tear::new(t.off_diagonal[split - 1], t.scales_at(split - 1), grading);
    for split in leaves.iter().skip(1).map(|leaf| leaf.start) {
        let [upper, lower] = tear(split).diagonal();
        diagonal[split - 1] -= upper;
        diagonal[split] -= lower;
    }
    let off_diagonal = t.off_diagonal.clone();
    let solve = move |Range { start, end }| {
        let (mut values, couplings) =
            (diagonal[start..end].to_vec(), &off_diagonal[start..end - 1]);
        // LAPACK is faster, but it is accurate only in norm, and on some matrices it gives up.
        let vectors = (grading == Grading::Even)
            .then(|| kernel::stedc(&mut values, couplings))
            .flatten()
            .or_else(|| kernel::jacobi(&mut values, couplings))?;
        Some((values, [vectors]))
    };
    let (mut pairs, [leaves]) = solve_leaves(call, &leaves, solve, for_vectors).await?;

    let mut levels = Vec::new();
    for depth in (0..depth).rev() {
        let halves = nodes(order, depth + 1);
        let deflate = |[upper, lower]: &[Range<usize>; 2]| {
            let range = upper.start..lower.end;
            Deflation::new(range.clone(), (&pairs[range], upper.len()), tear(upper.end), precision)
        };
        let deflations = halves.as_chunks().0.iter().map(deflate).collect();
        let level = solve_merges(call, deflations, &mut pairs, |_, _, root| root).await?;
        levels.extend(for_vectors.then_some(level));
    }
    let values = pairs.iter().map(|pair| pair.value * scale * scale).collect();
    Some(Tree { values, leaves, levels })
}
