//! The triangular solve `X := X·L⁻ᵀ`, on the micro-kernel.
//!
//! With a conjugated L it is `X·L⁻ᴴ`, and on a transposed X it is `L⁻¹·X`.
#![allow(unsafe_code)]

use dlaf_block::Diagonals;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, Zip, aview1, s};
use num_complex::Complex;
use num_traits::Float;

use super::micro::Solve;
use super::product::BLOCK_BYTES;
use super::table::Micro;
use super::{Format, Kernels, Operand, Packing, block_in};
use crate::{Result, Scalar};

/// How a square tile is read as a triangular matrix.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub upper: bool,
    pub conjugate: bool,
    pub diagonal: Divisors,
}

/// What counts of a triangle's diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divisors {
    Real,
    Whole,
    /// Nothing: it is taken for ones.
    Unit,
}

impl Form {
    /// A Cholesky factor.
    pub const FACTOR: Self = Self { upper: false, conjugate: false, diagonal: Divisors::Real };

    /// The triangle with its diagonal.
    pub fn diagonals(self) -> Diagonals {
        if self.upper { Diagonals::UPPER } else { Diagonals::LOWER }
    }

    /// What an entry of the diagonal counts as.
    fn pivot<T: Scalar>(self, entry: T) -> T {
        match self.diagonal {
            Divisors::Real => entry.real_part(),
            Divisors::Whole => entry,
            Divisors::Unit => T::one(),
        }
    }

    /// The micro-kernel divides by real numbers only. So each row of the triangle is turned until
    /// its diagonal entry is real, and each column of X by the same angle.
    fn needs_turning<T: Scalar>(self) -> bool {
        T::PARTS == 2 && self.diagonal == Divisors::Whole
    }
}

impl Kernels {
    /// How many scalars a packed triangle of order `n` takes. The last is 1 if the triangle is left
    /// as it is, for `substitute`.
    pub fn triangle_size<T: Scalar>(&self, n: usize) -> usize {
        1 + n + T::micro(self.simd).triangle_format(n).size()
    }

    pub fn pack_triangle<T: Scalar>(
        &self,
        mut a: ArrayView2<T>,
        form: Form,
        packed: &mut [T],
    ) -> Result<()> {
        // Backwards, an upper triangle is a lower one.
        if form.upper {
            a.slice_collapse(s![..;-1, ..;-1]);
        }
        let (is_plain, packed) = packed.split_last_mut().expect("it has the triangle's size");
        *is_plain = T::zero();
        if !a.diag().iter().all(|&entry| has_safe_reciprocal(form.pivot(entry))) {
            *is_plain = T::one();
            for (((i, j), &entry), to) in a.indexed_iter().zip(packed) {
                *to = if i == j { form.pivot(entry) } else { entry }.conjugate_if(form.conjugate);
            }
            return Ok(());
        }
        let (micro, (turns, packed)) = (T::micro(self.simd), packed.split_at_mut(a.nrows()));
        if !form.needs_turning::<T>() {
            micro.pack_triangle(
                Operand::new(a, form.conjugate),
                form.diagonal == Divisors::Unit,
                packed,
            );
            return Ok(());
        }
        for (turn, pivot) in turns.iter_mut().zip(a.diag()) {
            let pivot = pivot.conjugate_if(form.conjugate).to_complex();
            *turn = T::from_complex(pivot.conj() / pivot.norm());
        }
        let mut scratch = self.scratch::<T>(a.len())?;
        let mut turned = block_in(&mut scratch, a.dim());
        Zip::indexed(&mut turned)
            .and(a)
            .for_each(|(i, _), to, from| *to = turns[i] * from.conjugate_if(form.conjugate));
        micro.pack_triangle(Operand::new(turned.view(), false), false, packed);
        Ok(())
    }

    /// `X := A⁻¹·X` for a few columns, which are not worth packing A for.
    pub fn solve_thin<T: Scalar>(
        &self,
        a: ArrayView2<T>,
        form: Form,
        mut x: ArrayViewMut2<T>,
    ) -> Result<()> {
        let n = a.nrows();
        if n <= 16 {
            let row = |step| if form.upper { n - 1 - step } else { step };
            for (step, i) in (0..n).map(row).enumerate() {
                let pivot = form.pivot(a[(i, i)]).conjugate_if(form.conjugate);
                for j in 0..x.ncols() {
                    let term = |k: usize| a[(i, k)].conjugate_if(form.conjugate) * x[(k, j)];
                    x[(i, j)] =
                        divide((0..step).map(row).fold(x[(i, j)], |rest, k| rest - term(k)), pivot);
                }
            }
            return Ok(());
        }
        let half = (n / 2).next_multiple_of(8);
        let (top, bottom) = x.split_at(Axis(0), half);
        let mut parts = [(0..half, top), (half..n, bottom)];
        if form.upper {
            parts.reverse();
        }
        let [(first, mut x1), (second, mut x2)] = parts;
        self.solve_thin(a.slice(s![first.clone(), first.clone()]), form, x1.view_mut())?;
        let a21 = Operand::new(a.slice(s![second.clone(), first]), form.conjugate);
        self.gemm_thin(-1.0, a21, Operand::new(x1.view(), false), x2.view_mut())?;
        self.solve_thin(a.slice(s![second.clone(), second]), form, x2)
    }

    /// `X := X·A⁻ᵀ`
    pub fn trsm<T: Scalar>(&self, packed: &[T], form: Form, mut x: ArrayViewMut2<T>) -> Result<()> {
        if form.upper {
            x.invert_axis(Axis(1));
        }
        if packed.last() == Some(&T::one()) {
            substitute(packed, x);
            return Ok(());
        }
        let (micro, (turns, triangle)) = (T::micro(self.simd), packed.split_at(x.ncols()));
        if form.needs_turning::<T>() {
            x.zip_mut_with(&aview1(turns), |x, &turn| *x *= turn);
        }
        let size = micro.rows_format(x.ncols()).size();
        micro.trsm(triangle, x, self.scratch::<T>(size)?.slice(size));
        Ok(())
    }
}

pub(super) fn larger_part(value: Complex<f64>) -> f64 {
    value.re.abs().max(value.im.abs())
}

/// Whether a pivot and its reciprocal are both far from overflow and underflow. Only then is
/// multiplying by the one, as the micro-kernel does, as good as dividing by the other.
pub(super) fn has_safe_reciprocal<T: Scalar>(pivot: T) -> bool {
    let least: f64 = (T::Real::min_positive_value() / T::Real::epsilon()).into();
    (least..least.recip()).contains(&larger_part(pivot.to_complex()))
}

/// `X := X·L⁻ᵀ` with true divisions, for an L that is stored row by row.
fn substitute<T: Scalar>(l: &[T], mut x: ArrayViewMut2<T>) {
    let n = x.ncols();
    for (i, row) in l.chunks(n).take(n).enumerate() {
        let (solved, mut rest) = x.view_mut().split_at(Axis(1), i);
        let mut column = rest.column_mut(0);
        for (&entry, known) in row.iter().zip(solved.columns()) {
            column.scaled_add(T::zero() - entry, &known);
        }
        column.mapv_inplace(|entry| divide(entry, row[i]));
    }
}

#[inline(always)]
pub(super) fn divide<T: Scalar>(entry: T, pivot: T) -> T {
    if T::PARTS == 1 {
        return entry / pivot;
    }
    // A complex division squares the divisor, so that is first brought near 1.
    let size = larger_part(pivot.to_complex());
    T::from_complex(entry.to_complex() / size / (pivot.to_complex() / size))
}

impl<T: Scalar> Micro<T> {
    /// The triangle is padded with zeros to whole register blocks.
    pub(super) fn triangle_format(&self, n: usize) -> Format {
        self.format(Packing::Right, n, n.next_multiple_of(self.cols))
    }

    /// The format of as many rows of X as stay in the L2 cache.
    pub(super) fn rows_format(&self, n: usize) -> Format {
        let depth = n.next_multiple_of(self.cols);
        let rows = BLOCK_BYTES / (depth.max(1) * T::PARTS * size_of::<T>());
        self.format(Packing::Left, rows.clamp(1, 96).next_multiple_of(self.rows), depth)
    }

    /// Packs the lower triangle of `l`, with the real part of its diagonal or with ones there.
    pub(super) fn pack_triangle(&self, l: Operand<T>, unit: bool, packed: &mut [T]) {
        let n = l.block.nrows();
        let format = self.triangle_format(n);
        for first in (0..n).step_by(self.cols) {
            let strip = &mut packed[format.offset(first, 0)..][..(first + self.cols) * self.cols];
            let (solved, corner) = strip.split_at_mut(first * self.cols);
            let rows = first..n.min(first + self.cols);
            let block = l.block.slice(s![rows.clone(), ..first]);
            self.format(Packing::Right, rows.len(), first).pack(Operand { block, ..l }, 0, solved);
            solved.iter_mut().for_each(|entry| *entry = T::zero() - *entry);
            corner.fill(T::zero());
            for i in rows {
                let at = |k: usize| (k - first) * self.cols + i - first;
                (first..i).for_each(|k| corner[at(k)] -= l.block[(i, k)].conjugate_if(l.conjugate));
                // In f64, since a complex division would square the entry and could overflow.
                let pivot = if unit { 1.0 } else { l.block[(i, i)].to_complex().re };
                corner[at(i)] = crate::scalar::real(pivot.recip());
            }
        }
    }

    /// Solves a block of rows at a time: it is packed into `scratch`, solved there, and copied back.
    pub(super) fn trsm(&self, triangle: &[T], mut x: ArrayViewMut2<T>, scratch: &mut [T]) {
        let n = x.ncols();
        let (triangle_format, most) = (self.triangle_format(n), self.rows_format(n));
        assert!(triangle.len() >= triangle_format.size() && scratch.len() >= most.size());
        for rows in x.axis_chunks_iter_mut(Axis(0), most.len) {
            let format = Format { len: rows.nrows(), ..most };
            let strips = || (0..format.len).step_by(self.rows);
            format.pack(Operand::new(rows.view(), false), 0, scratch);
            for i in strips() {
                scratch[format.offset(i, n)..format.offset(i, format.depth)].fill(T::zero());
            }
            for solved in (0..n).step_by(self.cols) {
                let triangle = triangle[triangle_format.offset(solved, 0)..].as_ptr();
                for i in strips() {
                    let strip = scratch[format.offset(i, 0)..].as_mut_ptr();
                    // SAFETY: both are padded to whole blocks, as asserted above, and a `Micro`
                    // exists only if the processor runs it.
                    unsafe { (self.solve)(&Solve { solved, strip, triangle }) };
                }
            }
            format.unpack(scratch, rows);
        }
    }
}
