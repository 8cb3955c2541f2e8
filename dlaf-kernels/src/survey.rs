//! Looking at each entry of a block once.

use dlaf_block::{Diagonals, Survey, Total};
use ndarray::ArrayView2;
use num_traits::{Float, Zero};

use super::{Kernels, is_column_major};
use crate::Scalar;

/// What there is to say of the entries `within`. With `real_edge`, the imaginary parts on the
/// first of those diagonals count as zero.
pub fn survey<T: Scalar>(
    kernels: &Kernels,
    block: ArrayView2<T>,
    within: Diagonals,
    real_edge: bool,
) -> Survey {
    let (edge, rest) = (
        Diagonals { last: within.first, ..within },
        Diagonals { first: within.first + 1, ..within },
    );
    let entries = |within: Diagonals| {
        let indices = (0..block.ncols())
            .flat_map(move |j| within.rows_of(j, block.nrows()).map(move |i| (i, j)));
        indices.map(move |(i, j)| match real_edge && i as i64 - j as i64 == edge.first {
            true => ((i, j), block[(i, j)].real_part()),
            false => ((i, j), block[(i, j)]),
        })
    };
    let find = |within, is_it: fn(T) -> bool| {
        entries(within).find(|&(_, entry)| is_it(entry)).map(|(at, _)| at)
    };

    // Almost always all are finite, so look first with a loop that vectorises.
    let (stored, rest) =
        if is_column_major(&block) { (block, rest) } else { (block.reversed_axes(), rest.t()) };
    let mut range = Extremes::<T::Real>::default();
    kernels.vectorized(
        #[inline(always)]
        || {
            for (j, column) in stored.columns().into_iter().enumerate() {
                let column = column.to_slice().expect("a tile has contiguous rows or columns");
                range.include(bytemuck::cast_slice(&column[rest.rows_of(j, column.len())]));
            }
        },
    );
    entries(edge).for_each(|(_, entry)| range.include(bytemuck::cast_slice(&[entry])));
    Survey {
        largest: range.largest.into_iter().fold(T::Real::zero(), Float::max).into(),
        not_finite: range
            .poison
            .iter()
            .any(|sum| sum.is_nan())
            .then(|| find(within, |entry| !entry.finite()))
            .flatten(),
        zero: find(edge, |entry| entry.is_zero()),
        not_positive: find(edge, |entry| {
            !(entry.real_part().finite() && entry.to_complex().re > 0.0)
        }),
    }
}

/// For each column, the total of `|scale·x|` over the same entries, in the order of the rows.
pub fn column_totals<T: Scalar>(
    block: ArrayView2<T>,
    (within, real_edge): (Diagonals, bool),
    (scale, total): (f64, Total),
) -> Vec<f64> {
    let mut totals = vec![0.0; block.ncols()];
    // A few columns at a time, so that their additions overlap, and either order suits the cache.
    const COLUMNS: usize = 8;
    for (first, totals) in (0..).step_by(COLUMNS).zip(totals.chunks_mut(COLUMNS)) {
        let last = first + totals.len() - 1;
        for i in within.rows_of(first, block.nrows()).start..within.rows_of(last, block.nrows()).end
        {
            for (j, sum) in (first..).zip(&mut *totals) {
                let (entry, diagonal) = (block[(i, j)], i as i64 - j as i64);
                let entry =
                    if real_edge && diagonal == within.first { entry.real_part() } else { entry };
                if (within.first..=within.last).contains(&diagonal) {
                    *sum = total.join(*sum, total.term(entry.to_complex() * scale));
                }
            }
        }
    }
    totals
}

const LANES: usize = 16;

struct Extremes<R> {
    largest: [R; LANES],
    /// Sums of `0·x`, which are NaN unless each x is finite.
    poison: [R; LANES],
}

impl<R: Float> Default for Extremes<R> {
    fn default() -> Self {
        Self { largest: [R::zero(); LANES], poison: [R::zero(); LANES] }
    }
}

impl<R: Float> Extremes<R> {
    #[inline(always)]
    fn include(&mut self, values: &[R]) {
        let (mut largest, mut poison) = (self.largest, self.poison);
        let mut look = |lane: usize, value: R| {
            // This is NaN for an infinite value too, and no NaN is larger than anything.
            let (zero, magnitude) = (value * R::zero(), value.abs() + value * R::zero());
            largest[lane] = if magnitude > largest[lane] { magnitude } else { largest[lane] };
            poison[lane] = poison[lane] + zero;
        };
        let (chunks, rest) = values.as_chunks::<LANES>();
        chunks.iter().for_each(|chunk| (0..LANES).for_each(|lane| look(lane, chunk[lane])));
        rest.iter().for_each(|&value| look(0, value));
        *self = Self { largest, poison };
    }
}
