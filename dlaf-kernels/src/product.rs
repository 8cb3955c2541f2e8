//! Matrix products: the loops that carry the micro-kernel over a tile.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use dlaf_block::Diagonals;
use dlaf_node::Pooled;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, ShapeBuilder};

use super::micro::{CACHE_LINE, MAX_COLS, MAX_ROWS, Product};
use super::table::Micro;
use super::thin::THIN;
use super::{Kernels, Operand, Packing, Products, block_in, is_column_major};
use crate::scalar::real;
use crate::{Result, Scalar};

/// The deepest slice that the micro-kernel takes, so that a strip of B stays in the L1 cache.
const DEPTH_BYTES: usize = 384 * 8;
/// The part of A that each strip of B meets, sized to stay in the L2 cache.
pub(super) const BLOCK_BYTES: usize = 192 << 10;

/// The entries of a tile that a product updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    Lower,
    Upper,
}

impl Extent {
    pub fn t(self) -> Self {
        match self {
            Self::Whole => Self::Whole,
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }

    pub(super) fn contains(self, i: usize, j: usize) -> bool {
        match self {
            Self::Whole => true,
            Self::Lower => i >= j,
            Self::Upper => i <= j,
        }
    }
}

/// What a product can leave out.
#[derive(Clone, Copy, Debug)]
pub struct Outline {
    pub part: Extent,
    /// Beyond these diagonals, A and Bᵀ hold only zeros.
    pub nonzero: [Diagonals; 2],
}

impl Outline {
    pub const WHOLE: Self = Self { part: Extent::Whole, nonzero: [Diagonals::ALL; 2] };

    /// The same for `Cᵀ += Bᵀ·Aᵀ`.
    pub fn t(self) -> Self {
        Self { part: self.part.t(), nonzero: [self.nonzero[1], self.nonzero[0]] }
    }
}

/// The part of `ks` in which some of `rows` of an operand may be nonzero.
#[inline(always)]
fn reach(nonzero: Diagonals, rows: Range<usize>, ks: &Range<usize>) -> Range<usize> {
    let end = (rows.end as i64 - nonzero.first).clamp(ks.start as i64, ks.end as i64);
    (rows.start as i64 - nonzero.last).clamp(ks.start as i64, end) as usize..end as usize
}

pub(super) enum Right<'a, T> {
    Packed(&'a [T]),
    InPlace(ArrayView2<'a, T>),
}

impl Kernels {
    /// `C += alpha·A·B` on a part of a column-major C, with both operands in [`Kernels::format`].
    pub fn update<T: Scalar>(
        &self,
        alpha: f64,
        (left, right, depth): (&[T], &[T], usize),
        mut c: ArrayViewMut2<T>,
        outline: Outline,
    ) -> Result<()> {
        if self.takes_planes::<T>(usize::MAX, depth) {
            self.product_in_planes(alpha, (left, right, depth), c, outline);
            return Ok(());
        } else if self.products == Products::Own {
            T::micro(self.simd).product(alpha, (left, Right::Packed(right), depth), c, outline);
            return Ok(());
        }
        let block =
            |len, data| ArrayView2::from_shape((len, depth).f(), data).expect("it was packed");
        let (a, b) = (block(c.nrows(), left), block(c.ncols(), right).reversed_axes());
        let part = outline.part;
        if part == Extent::Whole {
            T::gemm(real(alpha), a, b, T::one(), c);
            return Ok(());
        }
        let mut scratch = self.scratch::<T>(c.len())?;
        let mut whole = block_in(&mut scratch, c.dim());
        T::gemm(real(alpha), a, b, T::zero(), whole.view_mut());
        let inside = c.indexed_iter_mut().filter(|&((i, j), _)| part.contains(i, j));
        inside.for_each(|(index, entry)| *entry += whole[index]);
        Ok(())
    }

    /// `C += alpha·A·B` for a column-major C, with A in [`Kernels::left_format`] and B as it lies. This
    /// is for a B that is used once, where packing it would cost more than it saves.
    pub fn multiply<T: Scalar>(
        &self,
        alpha: f64,
        (left, nonzero): (&[T], Diagonals),
        (b, nonzero_in_b): (ArrayView2<T>, Diagonals),
        c: ArrayViewMut2<T>,
    ) -> Result<()> {
        let (micro, depth) = (T::micro(self.simd), b.nrows());
        let outline = |first| Outline {
            nonzero: [nonzero, nonzero_in_b.seen_from((0, first)).t()],
            ..Outline::WHOLE
        };
        if self.takes_planes::<T>(c.nrows(), depth) {
            return self.multiply_in_planes(alpha, (left, Operand::new(b, false)), c, outline(0));
        }
        let whole_strips = b.ncols() / micro.cols * micro.cols;
        let ((b, b_edge), (c, c_edge)) =
            (b.split_at(Axis(1), whole_strips), c.split_at(Axis(1), whole_strips));
        micro.product(alpha, (left, Right::InPlace(b), depth), c, outline(0));
        if !b_edge.is_empty() {
            let (mut edge, size) = self.packed(Packing::Right, Operand::new(b_edge.t(), false))?;
            micro.product(
                alpha,
                (left, Right::Packed(edge.slice(size)), depth),
                c_edge,
                outline(whole_strips),
            );
        }
        Ok(())
    }

    /// An operand packed for the micro-kernel in scratch memory, and its size.
    pub(super) fn packed<T: Scalar>(
        &self,
        side: Packing,
        operand: Operand<T>,
    ) -> Result<(Pooled, usize)> {
        let format = T::micro(self.simd).format(side, operand.block.nrows(), operand.block.ncols());
        let mut packed = self.scratch::<T>(format.size())?;
        format.pack(operand, 0, packed.slice(format.size()));
        Ok((packed, format.size()))
    }

    /// `C += alpha·A·B` for any three blocks.
    pub fn gemm<'a, T: Scalar>(
        &self,
        alpha: f64,
        a: Operand<'a, T>,
        b: Operand<'a, T>,
        c: ArrayViewMut2<T>,
    ) -> Result<()> {
        let (a, b, c) = match is_column_major(&c.view()) {
            true => (a, b.t(), c),
            false => (b.t(), a, c.reversed_axes()),
        };
        let (micro, depth) = (T::micro(self.simd), a.block.ncols());
        if c.ncols() <= THIN.min(c.nrows()) {
            return self.gemm_thin(alpha, a, b.t(), c);
        } else if c.nrows() <= THIN {
            return self.gemm_thin(alpha, b, a.t(), c.reversed_axes());
        }
        if self.takes_planes::<T>(c.nrows(), depth) {
            let format = self.left_format::<T>(c.nrows(), depth);
            let mut left = self.scratch::<T>(format.size())?;
            format.pack(a, 0, left.slice(format.size()));
            return self.multiply_in_planes(
                alpha,
                (left.slice(format.size()), b.t()),
                c,
                Outline::WHOLE,
            );
        }
        let (mut left, left_size) = self.packed(Packing::Left, a)?;
        if T::PARTS == 1 || !b.conjugate {
            return self.multiply(
                alpha,
                (left.slice(left_size), Diagonals::ALL),
                (b.block.reversed_axes(), Diagonals::ALL),
                c,
            );
        }
        let (mut right, right_size) = self.packed(Packing::Right, b)?;
        let operands = (&*left.slice(left_size), Right::Packed(right.slice(right_size)), depth);
        micro.product(alpha, operands, c, Outline::WHOLE);
        Ok(())
    }
}

/// Clearing all of the largest register block would take longer than a short product.
pub(super) fn zeroed<T: Scalar>(room: &mut [MaybeUninit<T>]) -> &mut [T] {
    room.fill(MaybeUninit::new(T::zero()));
    // SAFETY: all of it has just been written.
    unsafe { room.assume_init_mut() }
}

/// `0..len` in the fewest pieces of at most about `most`, as even as multiples of `unit` allow.
fn pieces(len: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let count = len.div_ceil(most.max(unit)).max(1);
    let size = len.div_ceil(count).max(1).next_multiple_of(unit);
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}

impl<T: Scalar> Micro<T> {
    pub(super) fn product(
        &self,
        alpha: f64,
        operands: (&[T], Right<T>, usize),
        mut c: ArrayViewMut2<T>,
        Outline { part, nonzero }: Outline,
    ) {
        assert!(is_column_major(&c.view()));
        self.for_blocks(
            real(alpha),
            operands,
            (c.dim(), nonzero),
            #[inline(always)]
            // SAFETY: the job's strips lie in their operands.
            |kernels, job, corner| unsafe { self.block(kernels, job, &mut c, corner, part) },
        );
    }

    /// Gives `block` the job of each register block, all but its C, with the kernels that read such
    /// operands and the block's first entry.
    #[inline(always)]
    pub(super) fn for_blocks(
        &self,
        alpha: T,
        (left, right, depth): (&[T], Right<T>, usize),
        ((m, n), nonzero): ((usize, usize), [Diagonals; 2]),
        mut block: impl FnMut(&[unsafe fn(&Product<T>)], &mut Product<T>, (usize, usize)),
    ) {
        let (a, b) = (self.format(Packing::Left, m, depth), self.format(Packing::Right, n, depth));
        assert!(left.len() >= a.size());
        // While one strip of B is in use the next is fetched, along the runs that it lies in.
        let line = (CACHE_LINE / size_of::<T>()) as isize;
        let (kernels, right_stride, upcoming_stride, ahead) = match right {
            Right::Packed(packed) => {
                assert!(packed.len() >= b.size());
                (self.packed, 0, line, self.cols)
            }
            Right::InPlace(block) => {
                assert!(block.dim() == (depth, n) && n.is_multiple_of(self.cols));
                match *block.strides() {
                    [_, across] if is_column_major(&block) => {
                        (self.by_cols, across, line, self.cols)
                    }
                    [down, across] => {
                        assert!(across == 1 || n == 0, "a tile has contiguous rows or columns");
                        (self.by_rows, down, down, 2 * self.cols - 1)
                    }
                    _ => unreachable!("a block has two strides"),
                }
            }
        };
        let strip = |k: usize, j: usize| match right {
            Right::Packed(packed) => packed.as_ptr().wrapping_add(b.offset(j, k)),
            Right::InPlace(block) => {
                let offset = k as isize * block.strides()[0] + j as isize * block.strides()[1];
                block.as_ptr().wrapping_offset(offset)
            }
        };
        let right_step = match right {
            Right::Packed(_) => b.step() as isize,
            Right::InPlace(block) => block.strides()[0],
        };
        for ks in pieces(depth, DEPTH_BYTES / size_of::<T>(), 4) {
            let block_rows = BLOCK_BYTES / (ks.len() * a.copies * size_of::<T>());
            for rows in pieces(m, block_rows, self.rows) {
                for j in (0..n).step_by(self.cols) {
                    let mut upcoming = strip(ks.start, j + ahead);
                    let ks = reach(nonzero[1], j..j + self.cols, &ks);
                    let mut left = left.as_ptr().wrapping_add(a.offset(rows.start, ks.start));
                    let right = strip(ks.start, j);
                    for i in rows.clone().step_by(self.rows) {
                        let used = reach(nonzero[0], i..i + self.rows, &ks);
                        let skipped = used.start - ks.start;
                        let mut job = Product {
                            depth: used.len(),
                            left: left.wrapping_add(skipped * a.step()),
                            right: right.wrapping_offset(skipped as isize * right_step),
                            right_stride,
                            alpha,
                            second_alpha: alpha,
                            c: std::ptr::null_mut(),
                            c_stride: 0,
                            upcoming,
                            upcoming_stride,
                        };
                        block(kernels, &mut job, (i, j));
                        left = left.wrapping_add(depth * a.step());
                        upcoming =
                            upcoming.wrapping_offset(used.len() as isize / 4 * upcoming_stride);
                    }
                }
            }
        }
    }

    /// Updates the register block whose first entry is (i, j).
    ///
    /// # Safety
    ///
    /// The job's operands are valid, and of the kind that `kernels` reads.
    #[inline(always)]
    unsafe fn block(
        &self,
        kernels: &[unsafe fn(&Product<T>)],
        job: &mut Product<T>,
        c: &mut ArrayViewMut2<T>,
        (i, j): (usize, usize),
        part: Extent,
    ) {
        let (rows, cols) = (self.rows.min(c.nrows() - i), self.cols.min(c.ncols() - j));
        let corners = [(i + rows - 1, j), (i, j + cols - 1)].map(|(i, j)| part.contains(i, j));
        if corners == [false; 2] || job.depth == 0 {
            return;
        }
        let vectors = if rows == self.rows { kernels.len() } else { rows.div_ceil(self.lanes) };
        if corners == [true; 2] && (rows, cols) == (vectors * self.lanes, self.cols) {
            job.c_stride = c.strides()[1];
            job.c = c.as_mut_ptr().wrapping_offset(i as isize + j as isize * job.c_stride);
            // SAFETY: the whole block lies in C, and a `Micro` exists only if the processor runs it.
            return unsafe { kernels[vectors - 1](job) };
        }
        // At an edge or across the diagonal, the block goes through a mask.
        let mut room = [MaybeUninit::uninit(); MAX_ROWS * MAX_COLS];
        let sums = zeroed(&mut room[..self.rows * self.cols]);
        (job.c, job.c_stride) = (sums.as_mut_ptr(), self.rows as isize);
        // SAFETY: as above, with `sums` in the place of C.
        unsafe { kernels[vectors - 1](job) };
        for col in 0..cols {
            for row in (0..rows).filter(|row| part.contains(i + row, j + col)) {
                c[(i + row, j + col)] += sums[row + col * self.rows];
            }
        }
    }
}
