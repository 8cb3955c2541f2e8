//! The scale of each row of a Hermitian matrix, and the order that sorts the rows by it.
//!
//! Scales are numbers sᵢ for which `|aᵢⱼ| ≤ √(sᵢ·sⱼ)`. Those of a definite matrix are its diagonal.
//! In any other, a diagonal entry may be small or zero by accident, and the rest of the row counts.

use std::ops::Range;
use std::sync::Arc;

use crate::call::Call;
use crate::ops::{Diagonals, Permutation, View};

/// The diagonals beside the main one that usually show a small entry there to be an accident.
const NEIGHBOURS: Diagonals = Diagonals { first: 0, last: 4 };
/// Ever more of a matrix, up to all of it.
pub(super) const THOROUGH: &[Diagonals] = &[Diagonals::MAIN, NEIGHBOURS, Diagonals::LOWER];
/// The same for a first guess, which costs next to nothing.
pub(super) const CURSORY: &[Diagonals] = &[Diagonals::MAIN, NEIGHBOURS];
/// Scales that are no further apart than this count as alike.
const ALIKE: f64 = 16.0;

/// Whether some rows of a matrix are far larger than others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::algorithms::eigensolver) enum Grading {
    Even,
    Graded,
}

impl Grading {
    /// Rows are even if ε times the largest scale is a small multiple of n·ε times the least.
    /// Rows of zeros have no scale.
    pub fn of(scales: &[f64]) -> Self {
        let largest = scales.iter().copied().fold(0.0, f64::max);
        let limit = largest / (ALIKE * scales.len().max(16) as f64);
        if scales.iter().any(|&scale| 0.0 < scale && scale < limit) {
            Self::Graded
        } else {
            Self::Even
        }
    }
}

/// The scale that a row needs for an entry of some size, if its column has the scale `other`.
pub(in crate::algorithms::eigensolver) fn share_of_row(size: f64, other: f64) -> f64 {
    if size < other { size * (size / other) } else { size }
}

/// The scales of a graded matrix, whose entries count as `weighted(i, j, size)`. It takes each
/// further look only while the matrix seems graded. The outer value is lacking if the call has failed.
pub(super) async fn if_graded(
    call: &Call,
    a: &View,
    looks: &[Diagonals],
    weighted: impl Fn(usize, usize, f64) -> f64 + Send + Sync + 'static,
) -> Option<Option<Vec<f64>>> {
    let (weighted, mut scales) = (Arc::new(weighted), vec![0.0; a.rows.len()]);
    for &within in looks {
        let (weighted, before) = (Arc::clone(&weighted), scales);
        let term = move |i, j, size| share_of_row(weighted(i, j, size), before[j]).max(before[i]);
        scales = a.largest_by_row(call, within, term).await?;
        let has_gaps = within == Diagonals::MAIN && scales.contains(&0.0);
        if Grading::of(&scales) == Grading::Even && !has_gaps {
            return Some(None);
        }
    }
    Some(Some(scales))
}

/// Consecutive rows that have no entry in any other's column.
pub(super) struct Block {
    rows: Range<usize>,
    pub is_tridiagonal: bool,
}

/// The smallest blocks of which a matrix is the direct sum.
pub(super) async fn blocks(call: &Call, a: &View) -> Option<Vec<Block>> {
    let column = |_, j, size| if size > 0.0 { j as f64 } else { 0.0 };
    let lasts = a.largest_by_row(call, Diagonals::LOWER, column).await?;
    let mut blocks: Vec<Block> = Vec::new();
    for (row, last) in lasts.into_iter().enumerate() {
        let end = row.max(last as usize) + 1;
        let is_tridiagonal = end <= row + 2;
        match blocks.last_mut().filter(|block| block.rows.contains(&row)) {
            Some(block) => {
                block.rows.end = block.rows.end.max(end);
                block.is_tridiagonal &= is_tridiagonal;
            }
            None => blocks.push(Block { rows: row..end, is_tridiagonal }),
        }
    }
    Some(blocks)
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Rising,
    Falling,
}

/// The order that sorts each of some blocks by scale, unless all are nearly sorted already.
pub(super) fn sorted(
    scales: &[f64],
    blocks: impl IntoIterator<Item = Block>,
    direction: Direction,
) -> Option<Permutation> {
    let (mut p, mut is_needed) = (Permutation::identity(scales.len()), false);
    for block in blocks {
        let (given, rows) = (&scales[block.rows.clone()], &mut p.0[block.rows]);
        let ascending = |a: usize, b: usize| scales[a].total_cmp(&scales[b]);
        match direction {
            Direction::Rising => rows.sort_by(|&a, &b| ascending(a, b)),
            Direction::Falling => rows.sort_by(|&a, &b| ascending(b, a)),
        }
        let differ = |a: f64, b: f64| a.max(b) > ALIKE * a.min(b);
        is_needed |= rows.iter().zip(given).any(|(&row, &scale)| differ(scales[row], scale));
    }
    is_needed.then_some(p)
}
