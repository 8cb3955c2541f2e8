//! LU of a narrow panel, with partial pivoting.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, s};
use num_traits::{Float, Zero};

use super::solve::{divide, has_safe_reciprocal, larger_part};
use super::{Divisors, Form, Kernels, Operand};
use crate::{Result, Scalar};

/// So many columns are factored one by one, while they are in cache.
const NARROW: usize = 8;
/// The multipliers of a tournament are hardly ever above a fraction of this.
const LARGE: f64 = 16.0;
const LANES: usize = 16;

impl Kernels {
    /// `P·A = L·U` for a compact panel of `height` rows, as with LAPACK's `getrf`. Row j has been swapped
    /// with row `pivots[j]`. A zero pivot has zeros below it, and stops nothing.
    pub fn getrf<T: Scalar>(&self, a: &mut [T], height: usize) -> Result<Vec<usize>> {
        let mut pivots = Vec::new();
        self.factor_columns(a, height, 0..height.min(a.len() / height), &mut pivots)?;
        Ok(pivots)
    }

    /// `X := X·U⁻¹` for the column-major rows below pivots that were chosen without seeing them.
    ///
    /// Where the panel is singular, a pivot may be far below the rounding errors in those rows. A large multiplier
    /// for it would spoil the rest of the matrix, and leaving that out is the smaller error.
    pub fn multipliers<T: Scalar>(&self, u: ArrayView2<T>, mut x: ArrayViewMut2<T>) -> Result<()> {
        let (n, size) = (u.nrows(), |entry: &T| larger_part(entry.to_complex()));
        let rounding = |j| {
            4.0 * T::Real::epsilon().into()
                * u.slice(s![..j, j]).iter().map(size).fold(0.0, f64::max)
        };
        let is_negligible: Vec<_> = (0..n).map(|j| size(&u[(j, j)]) <= rounding(j)).collect();
        if !is_negligible.contains(&true) {
            let (form, len) =
                (Form { diagonal: Divisors::Whole, ..Form::FACTOR }, self.triangle_size::<T>(n));
            let mut packed = self.scratch::<T>(len)?;
            self.pack_triangle(u.t(), form, packed.slice(len))?;
            return self.trsm(packed.slice(len), form, x);
        }
        for (j, is_negligible) in is_negligible.into_iter().enumerate() {
            let (solved, mut column) = x.multi_slice_mut((s![.., ..j], s![.., j..=j]));
            let above = Operand::new(u.slice(s![..j, j..=j]), false);
            self.gemm_thin(-1.0, Operand::new(solved.view(), false), above, column.view_mut())?;
            column.mapv_inplace(|entry| match divide(entry, u[(j, j)]) {
                multiplier
                    if !is_negligible || multiplier.finite() && size(&multiplier) <= LARGE =>
                {
                    multiplier
                }
                _ => T::zero(),
            });
        }
        Ok(())
    }

    fn factor_columns<T: Scalar>(
        &self,
        a: &mut [T],
        height: usize,
        Range { start, end }: Range<usize>,
        pivots: &mut Vec<usize>,
    ) -> Result<()> {
        if end - start <= NARROW {
            self.vectorized(
                #[inline(always)]
                || {
                    for j in start..end {
                        pivots.push(factor_column(a, height, start..j));
                    }
                },
            );
            return Ok(());
        }
        let middle = start + ((end - start) / 2).next_multiple_of(NARROW);
        self.factor_columns(a, height, start..middle, pivots)?;
        let (left, right) = a[..end * height].split_at_mut(middle * height);
        let l = ArrayView2::from_shape((height, middle).f(), &*left).expect("it is compact");
        let right =
            ArrayViewMut2::from_shape((height, end - middle).f(), right).expect("so is this");
        let (mut u12, a22) = right.slice_move(s![start.., ..]).split_at(Axis(0), middle - start);
        let unit = Form { diagonal: Divisors::Unit, ..Form::FACTOR };
        self.solve_thin(l.slice(s![start..middle, start..]), unit, u12.view_mut())?;
        let l21 = Operand::new(l.slice_move(s![middle.., start..]), false);
        self.gemm(-1.0, l21, Operand::new(u12.view(), false), a22)?;
        self.factor_columns(a, height, middle..end, pivots)
    }
}

/// Brings the column after `done` up to date with those, swaps its pivot's row up, and returns that row.
#[inline(always)]
fn factor_column<T: Scalar>(a: &mut [T], height: usize, done: Range<usize>) -> usize {
    let j = done.end;
    let (left, column) = a[..(j + 1) * height].split_at_mut(j * height);
    for k in done {
        let (u, l) = (column[k], &left[k * height..][k + 1..height]);
        column[k + 1..].iter_mut().zip(l).for_each(|(entry, &l)| *entry -= l * u);
    }
    let row = j + largest(&column[j..]);
    a.chunks_exact_mut(height).for_each(|column| column.swap(j, row));
    let (pivot, below) = (a[j * height + j], &mut a[j * height..][j + 1..height]);
    if T::PARTS == 2 && has_safe_reciprocal(pivot) {
        let reciprocal = divide(T::one(), pivot);
        below.iter_mut().for_each(|entry| *entry *= reciprocal);
    } else if !pivot.is_zero() {
        below.iter_mut().for_each(|entry| *entry = divide(*entry, pivot));
    }
    row
}

/// The first entry whose parts have the largest sum of magnitudes. NaN counts for nothing.
#[inline(always)]
fn largest<T: Scalar>(entries: &[T]) -> usize {
    let size = |entry: &T| {
        let parts = bytemuck::cast_slice::<T, T::Real>(std::slice::from_ref(entry));
        if T::PARTS == 1 { parts[0].abs() } else { parts[0].abs() + parts[T::PARTS - 1].abs() }
    };
    let larger = |most: T::Real, size: T::Real| if size > most { size } else { most };
    // The run that has it is found with vectors, and then searched.
    let (mut most, mut run) = (T::Real::zero(), 0);
    for (index, entries) in entries.chunks(16 * LANES).enumerate() {
        let ((whole, rest), mut lanes) = (entries.as_chunks::<LANES>(), [T::Real::zero(); LANES]);
        whole
            .iter()
            .for_each(|x| (0..LANES).for_each(|k| lanes[k] = larger(lanes[k], size(&x[k]))));
        let found = rest.iter().map(size).chain(lanes).fold(most, larger);
        if found > most {
            (most, run) = (found, index * 16 * LANES);
        }
    }
    run + entries[run..].iter().position(|entry| size(entry) == most).unwrap_or(0)
}
