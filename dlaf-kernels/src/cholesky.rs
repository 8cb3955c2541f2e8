//! Cholesky of one tile, on the micro-kernel.
//!
//! The tile is packed once. Each step factors a register block's width of the diagonal, and solves for
//! the columns below it with all that lies to their left.
#![allow(unsafe_code)]

use ndarray::{ArrayViewMut2, s};

use super::micro::{MAX_COLS, MAX_ROWS, Product, Solve};
use super::table::Micro;
use super::{Format, Kernels, Operand, Packing};
use crate::scalar::real;
use crate::{Result, Scalar};

/// A larger tile does not stay in the cache, and LAPACK's blocking is faster.
const LARGEST: usize = 400;

type Corner<T> = [[T; MAX_COLS]; MAX_COLS];

fn is_positive(pivot: f64) -> bool {
    pivot > 0.0 && pivot.is_finite()
}

impl Kernels {
    /// Cholesky of a lower triangle. Returns the first pivot that is not positive, if there is one.
    pub fn potrf<T: Scalar>(&self, mut a: ArrayViewMut2<T>) -> Result<Option<usize>> {
        let (micro, n) = (T::micro(self.simd), a.nrows());
        if n <= LARGEST {
            let size = micro.cholesky_size(n);
            return Ok(micro.cholesky(a, self.scratch::<T>(size)?.slice(size)));
        }
        let info = T::potrf(a.view_mut());
        // Some libraries sail past a NaN pivot, so the diagonal is checked as well.
        let first_bad = a.diag().iter().position(|&pivot| !is_positive(pivot.to_complex().re));
        Ok(first_bad.into_iter().chain(info.checked_sub(1)).min())
    }
}

impl<T: Scalar> Micro<T> {
    fn tile_format(&self, n: usize) -> Format {
        self.format(Packing::Left, n, n.next_multiple_of(self.cols))
    }

    /// The scalars of the packed tile, and of one strip of the triangle.
    pub(super) fn cholesky_size(&self, n: usize) -> usize {
        self.tile_format(n).size() + n.next_multiple_of(self.cols) * self.cols
    }

    /// A row's entries beyond the diagonal are computed too, from whatever is there, and then dropped.
    pub(super) fn cholesky(&self, mut a: ArrayViewMut2<T>, scratch: &mut [T]) -> Option<usize> {
        let (n, format) = (a.nrows(), self.tile_format(a.nrows()));
        let (packed, triangle) = scratch[..self.cholesky_size(n)].split_at_mut(format.size());
        let strips = |first: usize| {
            (first / self.rows * self.rows..n)
                .step_by(self.rows)
                .map(|top| top..n.min(top + self.rows))
        };
        let place = |i: usize, k: usize| format.offset(i, k) + i % self.rows;
        for rows in strips(0) {
            let (block, start) =
                (a.slice(s![rows.clone(), ..rows.end]), format.offset(rows.start, 0));
            Format { len: rows.len(), ..format }.pack(
                Operand::new(block, false),
                0,
                &mut packed[start..],
            );
        }
        let (mut bad, mut room) = (None, [T::zero(); MAX_ROWS * MAX_COLS]);
        let sums = &mut room[..self.rows * self.cols];
        for solved in (0..n).step_by(self.cols) {
            let width = self.cols.min(n - solved);
            let (left, end) =
                triangle[..(solved + self.cols) * self.cols].split_at_mut(solved * self.cols);
            for c in 0..self.cols {
                let row =
                    packed[place(n.min(solved + c + 1) - 1, 0)..].iter().step_by(format.step());
                left.chunks_exact_mut(self.cols)
                    .zip(row)
                    .for_each(|(to, entry)| to[c] = T::zero() - entry.conjugate());
            }
            let mut corner: Corner<T> = [[T::zero(); MAX_COLS]; MAX_COLS];
            for rows in strips(solved).take_while(|rows| rows.start < solved + width) {
                self.multiply_strips(&packed[format.offset(rows.start, 0)..], left, sums);
                for i in rows.start.max(solved)..rows.end.min(solved + width) {
                    let (row, sums) = (&packed[place(i, solved)..], &sums[i - rows.start..]);
                    (0..=i - solved).for_each(|c| {
                        corner[i - solved][c] = row[c * format.step()] + sums[c * self.rows]
                    });
                }
            }
            if let Some(index) = factor_corner(&mut corner, width, end.chunks_exact_mut(self.cols))
            {
                bad = Some(solved + index);
                break;
            }
            for rows in strips(solved + width).filter(|_| solved + width < n) {
                let strip = packed[format.offset(rows.start, 0)..].as_mut_ptr();
                // SAFETY: both are padded to whole blocks, and a `Micro` exists only if the processor runs it.
                unsafe { (self.solve)(&Solve { solved, strip, triangle: triangle.as_ptr() }) };
            }
            for (i, row) in corner.iter().enumerate().take(width) {
                let start = place(solved + i, solved);
                (0..=i).for_each(|c| packed[start + c * format.step()] = row[c]);
            }
        }
        for rows in strips(0) {
            let strip = &packed[format.offset(rows.start, 0)..];
            Format { len: rows.len(), ..format }
                .unpack(strip, a.slice_mut(s![rows.clone(), ..rows.start]));
            for (k, column) in rows.clone().zip(strip.chunks(format.step()).skip(rows.start)) {
                (k..rows.end).for_each(|i| a[(i, k)] = column[i - rows.start]);
            }
        }
        bad
    }

    /// The product of a strip's first columns with all of `right`, as one register block.
    fn multiply_strips(&self, strip: &[T], right: &[T], sums: &mut [T]) {
        let depth = right.len() / self.cols;
        assert!(strip.len() >= depth * self.rows * T::PARTS && sums.len() == self.rows * self.cols);
        sums.fill(T::zero());
        let job = Product {
            depth,
            left: strip.as_ptr(),
            right: right.as_ptr(),
            right_stride: 0,
            alpha: T::one(),
            second_alpha: T::one(),
            c: sums.as_mut_ptr(),
            c_stride: self.rows as isize,
            upcoming: right.as_ptr(),
            upcoming_stride: 0,
        };
        // SAFETY: the operands have that depth, and a `Micro` exists only if the processor runs it.
        unsafe { self.packed[self.packed.len() - 1](&job) };
    }
}

/// Factors the first rows of a corner, or gives its first pivot that is not positive. Each column also
/// goes to `packed`, as the solve takes it.
fn factor_corner<'t, T: Scalar>(
    corner: &mut Corner<T>,
    order: usize,
    packed: impl Iterator<Item = &'t mut [T]>,
) -> Option<usize> {
    for (k, packed) in packed.enumerate().take(order) {
        let pivot = corner[k][k].to_complex().re;
        if !is_positive(pivot) {
            return Some(k);
        }
        corner[k][k] = real(pivot.sqrt());
        packed.fill(T::zero());
        packed[k] = real(corner[k][k].to_complex().re.recip());
        for i in k + 1..order {
            corner[i][k] = corner[i][k].times_real(packed[k]);
            packed[i] = T::zero() - corner[i][k].conjugate();
            (k + 1..=i).for_each(|j| corner[i][j] += corner[i][k] * packed[j]);
        }
    }
    None
}
