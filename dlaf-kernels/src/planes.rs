//! A complex product in three real ones, in place of four:
//!
//! ```text
//! P = re(A)·im(B)     Q = im(A)·re(B)     R = (re(A) + im(A))·(re(B) − im(B))
//! A·B = (R + P − Q) + i·(P + Q)
//! ```
//!
//! Each entry is as accurate in modulus as with four, and so is its imaginary part by itself. Only a real
//! part that is far smaller than the imaginary ones has fewer digits.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use ndarray::ArrayViewMut2;

use super::micro::{MAX_COLS, MAX_ROWS};
use super::product::{Right, zeroed};
use super::table::{Micro, Simd};
use super::{Format, Kernels, Operand, Outline, Packing, is_column_major};
use crate::Scalar;
use crate::scalar::real;

/// With less depth, or fewer rows for a right factor that has to be packed first, four are faster.
const LEAST_DEPTH: usize = 48;
const LEAST_ROWS: usize = 48;

/// What the products of the three planes add to the real and to the imaginary parts. R is made of
/// halves, whose sums cannot overflow. On its way, an entry of C can be three times its final bound.
const WEIGHTS: [[f64; 2]; 3] = [[4.0, 0.0], [1.0, 1.0], [-1.0, 1.0]];

impl Kernels {
    pub(super) fn takes_planes<T: Scalar>(&self, rows: usize, depth: usize) -> bool {
        T::PARTS == 2 && self.in_planes && rows >= LEAST_ROWS && depth >= LEAST_DEPTH
    }

    /// Three real operands, one after another.
    pub(super) fn format_in_planes<T: Scalar>(
        &self,
        side: Packing,
        len: usize,
        depth: usize,
    ) -> Format {
        Format { planes: Some(side), ..T::Real::micro(self.simd).format(side, len, depth) }
    }

    /// `C += alpha·A·B` for a column-major C, with both operands in planes.
    pub(super) fn product_in_planes<T: Scalar>(
        &self,
        alpha: f64,
        (left, right, depth): (&[T], &[T], usize),
        mut c: ArrayViewMut2<T>,
        outline: Outline,
    ) {
        assert!(T::PARTS == 2 && is_column_major(&c.view()));
        let (micro, dim) = (T::Real::micro(self.simd), c.dim());
        let [left, right] = [(Packing::Left, dim.0, left), (Packing::Right, dim.1, right)].map(
            |(side, len, all)| {
                bytemuck::cast_slice(all).chunks(micro.format(side, len, depth).size().max(1))
            },
        );
        for ((left, right), weights) in left.zip(right).zip(WEIGHTS) {
            let operands = (left, Right::Packed(right), depth);
            let weights = weights.map(|weight| real(alpha * weight));
            micro.add_weighted(weights, operands, &mut c, outline);
        }
    }

    /// The same for a right operand that has yet to be packed, a few columns at a time.
    pub(super) fn multiply_in_planes<T: Scalar>(
        &self,
        alpha: f64,
        (left, b): (&[T], Operand<T>),
        mut c: ArrayViewMut2<T>,
        Outline { part, nonzero }: Outline,
    ) -> crate::Result<()> {
        const COLUMNS: usize = 48;
        let (axis, depth) = (ndarray::Axis(1), b.block.nrows());
        let mut scratch =
            self.scratch::<T>(self.format_in_planes::<T>(Packing::Right, COLUMNS, depth).size())?;
        let pieces =
            b.block.axis_chunks_iter(axis, COLUMNS).zip(c.axis_chunks_iter_mut(axis, COLUMNS));
        for (first, (block, c)) in (0..).step_by(COLUMNS).zip(pieces) {
            let format = self.format_in_planes::<T>(Packing::Right, c.ncols(), depth);
            let (right, nonzero) =
                (scratch.slice(format.size()), [nonzero[0], nonzero[1].seen_from((first, 0))]);
            format.pack(Operand::new(block.t(), b.conjugate), 0, right);
            self.product_in_planes(alpha, (left, right, depth), c, Outline { part, nonzero });
        }
        Ok(())
    }
}

impl<R: Scalar<Real = R>> Micro<R> {
    /// Adds multiples of one real product to both parts of a complex C.
    fn add_weighted<T: Scalar<Real = R>>(
        &self,
        weights: [R; 2],
        operands: (&[R], Right<R>, usize),
        c: &mut ArrayViewMut2<T>,
        Outline { part, nonzero }: Outline,
    ) {
        let (start, dim, stride) = (c.as_mut_ptr(), c.dim(), c.strides()[1]);
        self.for_blocks(
            weights[0],
            operands,
            (dim, nonzero),
            #[inline(always)]
            |_, job, (i, j)| {
                let (rows, cols) = (self.rows.min(dim.0 - i), self.cols.min(dim.1 - j));
                let corners = [part.contains(i + rows - 1, j), part.contains(i, j + cols - 1)];
                job.second_alpha = weights[1];
                if corners == [true; 2] && (rows, cols) == (self.rows, self.cols) {
                    job.c = start.wrapping_offset(i as isize + j as isize * stride).cast();
                    job.c_stride = 2 * stride;
                    // SAFETY: the job's strips lie in their operands, and the whole block in C.
                    unsafe { (self.plane)(job) };
                } else if corners != [false; 2] {
                    let mut room = [MaybeUninit::<T>::uninit(); MAX_ROWS * MAX_COLS];
                    let sums = zeroed(&mut room[..self.rows * self.cols]);
                    (job.c, job.c_stride) = (sums.as_mut_ptr().cast(), 2 * self.rows as isize);
                    // SAFETY: as above, with `sums` in the place of C.
                    unsafe { (self.plane)(job) };
                    for (row, col) in (0..cols).flat_map(|col| (0..rows).map(move |row| (row, col)))
                    {
                        if part.contains(i + row, j + col) {
                            // SAFETY: the entry lies in C.
                            unsafe {
                                *start.offset((i + row) as isize + (j + col) as isize * stride) +=
                                    sums[row + col * self.rows]
                            };
                        }
                    }
                }
            },
        );
    }
}
