//! Kernels on whole rows.
#![allow(unsafe_code)]

use dlaf_block::{Move, digest_term};
use ndarray::{ArrayView2, ArrayViewMut2};

use super::Kernels;
use super::micro::prefetch;
use crate::Scalar;

/// Makes the moves in some blocks that lie one below the other. The first rows are those of the first
/// block, and the moves count the others from the start of block `first`.
pub fn swap_rows<T: Scalar>(moves: &[Move], blocks: &mut [ArrayViewMut2<T>], first: usize) {
    let cols = blocks[0].ncols();
    assert!(moves.len() <= blocks[0].nrows() && blocks.iter().all(|block| block.ncols() == cols));
    let starts: Vec<_> = (blocks.iter_mut())
        .map(|block| (block.as_mut_ptr(), block.nrows(), block.strides()[0], block.strides()[1]))
        .collect();
    let mut end = 0;
    let ends = Vec::from_iter(starts[first..].iter().map(|&(_, rows, ..)| {
        end += rows;
        end
    }));
    // Each exchange as its row's first entry and stride, in the order of the rows.
    let mut exchanges = Vec::new();
    for (to, &step) in moves.iter().enumerate() {
        if let Move::Exchange { row, top } = step {
            let block = ends.partition_point(|&end| end <= row);
            let (start, rows, down, across) = starts[first + block];
            exchanges.push((
                start.wrapping_offset((row + rows - ends[block]) as isize * down),
                across,
                to,
                top,
            ));
        }
    }
    exchanges.sort_unstable_by_key(|exchange| exchange.0);
    let (start, _, down, across) = starts[0];
    let (mut old, mut new) = (vec![T::zero(); moves.len()], vec![T::zero(); moves.len()]);
    let within = moves.iter().enumerate().filter_map(|(to, step)| match *step {
        Move::Within { top } => Some((to, top)),
        _ => None,
    });
    let within: Vec<_> = within.collect();
    for j in 0..cols as isize {
        let first_row = |i: usize| start.wrapping_offset(i as isize * down + j * across);
        // SAFETY: each row has been found inside its block, and all blocks have column j.
        unsafe {
            old.iter_mut().enumerate().for_each(|(i, old)| *old = *first_row(i));
            for &(row, across, to, top) in &exchanges {
                prefetch::<false, _>(row.wrapping_offset((j + 1) * across));
                new[to] = row.offset(j * across).replace(old[top]);
            }
            within.iter().for_each(|&(to, top)| new[to] = old[top]);
            new.iter().enumerate().for_each(|(i, new)| *first_row(i) = *new);
        }
    }
}

impl Kernels {
    /// What a column-major block adds to the digests of its rows, if it starts at column `left`.
    pub fn row_digests<T: Scalar>(&self, block: ArrayView2<T>, left: usize) -> Vec<u64> {
        let mut digests = vec![0_u64; block.nrows()];
        self.vectorized(
            #[inline(always)]
            || {
                for (j, column) in (left..).zip(block.columns()) {
                    let column = column.to_slice().expect("it is column-major");
                    for (digest, entry) in digests.iter_mut().zip(column) {
                        let (entry, before) = (entry.to_complex(), *digest);
                        let imaginary =
                            if T::PARTS == 2 { digest_term(entry.im, 2 * j + 1) } else { 0 };
                        *digest = before
                            .wrapping_add(digest_term(entry.re, 2 * j))
                            .wrapping_add(imaginary);
                    }
                }
            },
        );
        digests
    }
}
