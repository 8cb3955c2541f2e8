//! The singular values of an upper bidiagonal matrix, by the same merges.
//!
//! The last row of each half but the final one is left out. So such a half has a null vector, with the value
//! −0, and the left vector that goes with it is that row itself. Putting the row of the upper half back gives
//!
//! ```text
//!  z0  z1  z2  …
//!      d1
//!          d2
//! ```
//!
//! Its right vectors are those of the secular equation with the poles 0, d1², d2² and so on, and its left ones
//! follow from the same numbers (Gu and Eisenstat). Only these diagonal entries are squared, which loses nothing.

use std::ops::Range;

use dlaf_kernels::{self as kernel, Source};

use super::deflation::{Column, Deflation, Pair, Precision};
use super::diagonals::TwoDiagonals;
use super::merges::{Merge, Tree, kept, nodes, solve_leaves, solve_merges};
use crate::algorithms::eigensolver::grading::Grading;
use crate::algorithms::eigensolver::tuning::sizes;
use crate::call::Call;

/// 2⁻¹³³. A smaller z0 counts as this, which keeps the secular equation in range.
const LEAST_Z: f64 = f64::from_bits((1023 - 133) << 52);

/// The trees of the left and of the right vectors. Their values descend.
pub(in crate::algorithms) async fn singular_values(
    call: &Call,
    b: &TwoDiagonals,
    for_vectors: bool,
) -> Option<[Tree; 2]> {
    call.begin_stage("bidiag_solver");
    let (order, epsilon) = (b.diagonal.len(), Precision::of(call, Grading::Even).epsilon);
    let (depth, own) = (order.div_ceil(sizes(call).leaf).next_power_of_two().ilog2(), b.clone());
    let solve = move |Range { start, end }| {
        let mut values = own.diagonal[start..end].to_vec();
        let vectors =
            kernel::bidiagonal_svd(&mut values, &own.off_diagonal[start..end - 1], end < order)?;
        Some((values, vectors))
    };
    let (mut pairs, leaves) = solve_leaves(call, &nodes(order, depth), solve, for_vectors).await?;

    let mut levels = Vec::new();
    for depth in (0..depth).rev() {
        let deflate = |[upper, lower]: &[Range<usize>; 2]| {
            let (range, row) = (
                upper.start..lower.end,
                [b.diagonal[upper.end - 1], b.off_diagonal[upper.end - 1]],
            );
            deflate(range.clone(), (&pairs[range], upper.len()), row, epsilon)
        };
        let (deflations, shares): (_, Vec<_>) =
            nodes(order, depth + 1).as_chunks().0.iter().map(deflate).unzip();
        let value_of =
            |merge: usize, j, root: f64| root.sqrt() * if j == 0 { shares[merge] } else { 1.0 };
        let level = solve_merges(call, deflations, &mut pairs, value_of).await?;
        levels.extend(for_vectors.then_some(level));
    }
    let (values, [left, right]) = (Vec::from_iter(pairs.iter().map(|pair| pair.value)), leaves);
    let left_levels =
        levels.iter().map(|level| level.iter().map(from_the_left).collect()).collect();
    let left = Tree { values: values.clone(), leaves: left, levels: left_levels };
    Some([left, Tree { values, leaves: right, levels }].map(descending))
}

/// For the halves' pairs, and the two entries of the `row` between them. Also gives the share of the
/// lowest root's value that is its own, since that is in proportion to a z0 that has been raised.
fn deflate(
    range: Range<usize>,
    (inputs, split): (&[Pair], usize),
    row: [f64; 2],
    epsilon: f64,
) -> (Deflation, f64) {
    let largest = inputs
        .iter()
        .map(|pair| pair.value)
        .chain(row.map(f64::abs))
        .fold(f64::MIN_POSITIVE, f64::max);
    let unit = f64::from_bits(largest.to_bits() >> 52 << 52);
    let (mut merge, tolerance) =
        (Deflation { range, unit, ..Deflation::default() }, epsilon * (largest / unit));
    let scaled = |input: usize| {
        let (value, [first, last]) = (inputs[input].value / unit, inputs[input].ends);
        match input < split {
            true => (Pair { value, ends: [first, 0.0] }, row[0] / unit * last),
            false => (Pair { value, ends: [0.0, last] }, row[1] / unit * first),
        }
    };
    let (null, z0) = scaled(0);
    merge.start_chain(0, (Pair { value: 0.0, ..null }, z0.abs().max(LEAST_Z).copysign(z0)));
    let mut ascending: Vec<_> = (1..inputs.len()).collect();
    ascending.sort_by(|&a, &b| inputs[a].value.total_cmp(&inputs[b].value));
    for input in ascending {
        let (pair, z) = scaled(input);
        if z.abs() <= tolerance {
            merge.deflated.push((pair, Column::Kept(input)));
        } else if pair.value <= tolerance {
            // Its row counts as zero, so only its right vector need be rotated into the first.
            merge.extend_chain(input, (Pair { value: 0.0, ..pair }, z), f64::INFINITY);
            merge.deflated.last_mut().expect("it has been rotated").0.value = pair.value;
        } else if merge.poles.len() == 1 || !merge.extend_chain(input, (pair, z), tolerance) {
            merge.start_chain(input, (pair, z));
        }
    }
    merge.deflated.iter_mut().for_each(|(pair, _)| pair.value *= unit);
    merge.poles.iter_mut().for_each(|pole| *pole *= *pole);
    merge.weights = merge.lengths.iter().map(|length| length * length).collect();
    let share = if merge.lengths[0] == LEAST_Z { z0.abs() / LEAST_Z } else { 1.0 };
    (merge, share)
}

/// The left vector of a value σ is `(−1, d1·v1, d2·v2, …)/σ`, from the right one v.
fn from_the_left(right: &Merge) -> Merge {
    let (mut left, links) = (right.clone(), &right.deflation.links);
    for (place, link) in links.iter().enumerate() {
        let source = &mut left.sources[link.input];
        *source = match (place, link.pole) {
            (0, _) => Source::constant(0.0),
            (_, 0) => kept(link.input),
            _ => Source { numerator: source.numerator * source.pole.sqrt(), ..*source },
        };
    }
    for column in &mut left.columns {
        if let Column::Rotated { links: Range { start: 0, end }, .. } = *column {
            *column = Column::Kept(links[end].input);
        }
    }
    left.scales
        .iter_mut()
        .zip(&right.roots)
        .for_each(|(scale, root)| *scale /= root.value().sqrt());
    left
}

fn descending(mut tree: Tree) -> Tree {
    tree.values.reverse();
    match (tree.levels.last_mut(), &mut tree.leaves[..]) {
        (Some(last), _) => last[0].columns.reverse(),
        (None, [(range, _, Some(vectors))]) => {
            *vectors = vectors.chunks(range.len()).rev().flatten().copied().collect()
        }
        _ => {}
    }
    tree
}
