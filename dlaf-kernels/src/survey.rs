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
    range.include(bytemuck::cast_slice(&entries(edge).map(|(_, entry)| entry).collect::<Vec<_>>()));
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
    // Each kind has a loop of its own, in which it is a constant.
    match total {
        Total::Sum => totals_of(block, (within, real_edge), scale, Total::Sum),
        Total::Largest => totals_of(block, (within, real_edge), scale, Total::Largest),
        Total::SumOfSquares => totals_of(block, (within, real_edge), scale, Total::SumOfSquares),
    }
}

#[inline(always)]
fn totals_of<T: Scalar>(
    block: ArrayView2<T>,
    (within, real_edge): (Diagonals, bool),
    scale: f64,
    total: Total,
) -> Vec<f64> {
    let term = |entry: T| {
        let entry = entry.to_complex() * scale;
        total.term(if T::PARTS == 1 { entry.re.into() } else { entry })
    };
    let mut totals = vec![0.0; block.ncols()];
    // A few columns at a time, so that their additions overlap, and either order suits the cache.
    const COLUMNS: usize = 8;
    for (first, totals) in (0..).step_by(COLUMNS).zip(totals.chunks_mut(COLUMNS)) {
        let last = first + totals.len() - 1;
        let [left, right] = [first, last].map(|j| within.rows_of(j, block.nrows()));
        for i in left.start..right.end {
            // Most rows have all these columns, and none on the edge.
            if let Some(sums) =
                totals.as_mut_array::<COLUMNS>().filter(|_| right.start < i && i < left.end)
            {
                for (k, sum) in sums.iter_mut().enumerate() {
                    *sum = total.join(*sum, term(block[(i, first + k)]));
                }
                continue;
            }
            for (j, sum) in (first..).zip(&mut *totals) {
                let (entry, diagonal) = (block[(i, j)], i as i64 - j as i64);
                let entry =
                    if real_edge && diagonal == within.first { entry.real_part() } else { entry };
                if (within.first..=within.last).contains(&diagonal) {
                    *sum = total.join(*sum, term(entry));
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
        // An iterator's `for_each` would not be inlined, and so not get the caller's vector instructions.
        let (chunks, rest) = values.as_chunks::<LANES>();
        for chunk in chunks {
            for (lane, &value) in chunk.iter().enumerate() {
                look(lane, value);
            }
        }
        for lane in 0..if rest.is_empty() { 0 } else { LANES } {
            look(lane, rest.get(lane).copied().unwrap_or(R::zero()));
        }
        *self = Self { largest, poison };
    }
}
