//! The vector loops over a few columns of the band.
//!
//! As in the micro-kernel, they see only real numbers. They start and end on whole vectors, and reach
//! a little beyond their blocks, where the reflector is padded with zeros.
//!
//! # Safety
//!
//! In all of them `T` is `V::Real` or a pair of them, the processor has `V`, and the columns and
//! vectors reach to the columns' `end`.

use std::ops::Range;

use num_traits::Zero;

use super::band::{Band, LANES};
use crate::Scalar;
use crate::micro::Vector;

/// Two chunks, by the rows and columns of the matrix.
#[derive(Clone, Copy)]
pub struct Storage<T> {
    /// Where entry (0, 0) would be, for the columns before `boundary` and for the others.
    pub corners: [*mut T; 2],
    pub boundary: usize,
    pub stride: usize,
    /// How far before its diagonal entry a column starts.
    pub head: usize,
}

impl<T> Storage<T> {
    /// A row a little above the diagonal lands in the notes.
    #[inline(always)]
    pub fn entry(&self, i: usize, j: usize) -> *mut T {
        let corner =
            std::hint::select_unpredictable(j < self.boundary, self.corners[0], self.corners[1]);
        corner.wrapping_add(i + j * self.stride)
    }

    #[inline(always)]
    pub fn note(&self, set: usize, sweep: usize, j: usize) -> *mut T {
        self.entry(j + set * Band::NOTES + sweep % Band::NOTES, j).wrapping_sub(self.head)
    }
}

/// A vector, and i times it, in `len` scalars each.
pub struct Twins<'a, T>(pub [&'a mut [T]; 2]);

impl<T: Scalar> Twins<'_, T> {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.0[..T::PARTS].iter_mut().for_each(|part| part.fill(T::zero()));
    }

    /// Has the second follow the first.
    #[inline(always)]
    pub fn mirror(&mut self) {
        let [values, twin] = &mut self.0;
        if T::PARTS == 2 {
            twin.iter_mut().zip(&**values).for_each(|(twin, value)| *twin = value.times_i());
        }
    }

    /// After [`products`], the first is a sum for the real parts of the factors, and the second for
    /// the imaginary ones. This joins them in the first, and clears what is not in `used`.
    #[inline(always)]
    pub fn join(&mut self, used: &Range<usize>) {
        let [values, twin] = &mut self.0;
        if T::PARTS == 2 {
            values.iter_mut().zip(&**twin).for_each(|(value, twin)| *value += twin.times_i());
        }
        values[..used.start].fill(T::zero());
        values[used.end..].fill(T::zero());
    }

    #[inline(always)]
    pub fn pointers<R>(&mut self) -> [*mut R; 2] {
        [self.0[0].as_mut_ptr().cast(), self.0[1].as_mut_ptr().cast()]
    }
}

/// Some neighbouring columns from a common row on. Lengths count real numbers.
pub struct Columns<V: Vector, const N: usize> {
    starts: [*mut V::Real; N],
    /// Here each column's mask says what lies below its diagonal. After that, all does.
    masked: Range<usize>,
    masks: [*const V::Real; N],
    end: usize,
}

/// Whole vectors, from the last one that starts no later than the block does.
pub struct Rows<V: Vector> {
    pub origin: usize,
    pub len: usize,
    /// Zeros, and then ones.
    pub ramp: [V::Real; 5 * LANES],
}

impl<V: Vector> Rows<V> {
    #[inline(always)]
    pub fn columns<T: Scalar, const N: usize>(
        &self,
        storage: &Storage<T>,
        j: usize,
        below_diagonal: bool,
    ) -> Columns<V, N> {
        let mut columns = Columns {
            starts: [std::ptr::null_mut(); N],
            masked: 0..0,
            masks: [std::ptr::null(); N],
            end: self.len * T::PARTS,
        };
        for c in 0..N {
            columns.starts[c] = storage.entry(self.origin, j + c).cast();
        }
        if below_diagonal {
            let first = |c: usize| (j + c + 1 - self.origin) * T::PARTS;
            columns.masked =
                first(0) / V::LANES * V::LANES..first(N - 1).next_multiple_of(V::LANES);
            for c in 0..N {
                columns.masks[c] =
                    self.ramp.as_ptr().wrapping_add(2 * LANES).wrapping_sub(first(c));
            }
        }
        columns
    }
}

#[inline(always)]
unsafe fn splat_parts<T: Scalar, V: Vector>(value: T) -> [V; 2] {
    let parts = (&raw const value).cast::<V::Real>();
    // SAFETY: a scalar is one or two real numbers.
    unsafe { [V::splat(*parts), V::splat(*parts.add(T::PARTS - 1))] }
}

/// If `SUMS`, adds each column times its factor to `sums`. If `DOTS`, returns vᴴ times each column.
#[inline(always)]
pub unsafe fn products<T: Scalar, V: Vector, const N: usize, const SUMS: bool, const DOTS: bool>(
    columns: &Columns<V, N>,
    (factors, sums): (&[T], [*mut V::Real; 2]),
    v: [*mut V::Real; 2],
) -> [T; N] {
    // SAFETY: the caller's columns and vectors reach to `end`.
    unsafe {
        let zero = V::splat(V::Real::zero());
        let (mut dots, mut splats) = ([[zero; 2]; N], [[zero; 2]; N]);
        for c in 0..N * usize::from(SUMS) {
            splats[c] = splat_parts(factors[c]);
        }
        let mut row = columns.masked.start;
        while row < columns.end {
            let mut entries = [zero; N];
            for c in 0..N {
                entries[c] = V::load(columns.starts[c].wrapping_add(row));
            }
            if row < columns.masked.end {
                for c in 0..N {
                    entries[c] =
                        zero.add_product(entries[c], V::load(columns.masks[c].wrapping_add(row)));
                }
            }
            for part in 0..T::PARTS {
                if SUMS {
                    let mut sum = V::load(sums[part].add(row));
                    for c in 0..N {
                        sum = sum.add_product(entries[c], splats[c][part]);
                    }
                    sum.store(sums[part].add(row));
                }
                for c in 0..N * usize::from(DOTS) {
                    dots[c][part] =
                        dots[c][part].add_product(entries[c], V::load(v[part].add(row)));
                }
            }
            row += V::LANES;
        }
        let mut totals = [T::zero(); N];
        for c in 0..N * usize::from(DOTS) {
            for part in 0..T::PARTS {
                *(&raw mut totals[c]).cast::<V::Real>().add(part) = dots[c][part].total();
            }
        }
        totals
    }
}

/// Adds to each column its multiples of two vectors.
#[inline(always)]
pub unsafe fn update<T: Scalar, V: Vector, const N: usize>(
    columns: &Columns<V, N>,
    vectors: [[*mut V::Real; 2]; 2],
    factors: [[T; 2]; N],
) {
    // SAFETY: as for `products`.
    unsafe {
        let zero = V::splat(V::Real::zero());
        let mut splats = [[[zero; 2]; 2]; N];
        for c in 0..N {
            splats[c] = [splat_parts(factors[c][0]), splat_parts(factors[c][1])];
        }
        let mut row = columns.masked.start;
        while row < columns.end {
            let mut terms = [[zero; 2]; 2];
            for k in 0..2 * T::PARTS {
                terms[k % 2][k / 2] = V::load(vectors[k % 2][k / 2].add(row));
            }
            let masked = row < columns.masked.end;
            for c in 0..N {
                let at = columns.starts[c].wrapping_add(row);
                let mut sum = if masked { zero } else { V::load(at) };
                for k in 0..2 * T::PARTS {
                    sum = sum.add_product(terms[k % 2][k / 2], splats[c][k % 2][k / 2]);
                }
                if masked {
                    sum = V::load(at).add_product(sum, V::load(columns.masks[c].wrapping_add(row)));
                }
                sum.store(at);
            }
            row += V::LANES;
        }
    }
}

/// `vᴴ·x`
#[inline(always)]
pub unsafe fn dot<T: Scalar, V: Vector>(rows: &Rows<V>, v: &mut Twins<T>, x: &mut Twins<T>) -> T {
    let x = x.pointers();
    let column = Columns::<V, 1> {
        starts: [x[0]],
        masked: 0..0,
        masks: [std::ptr::null()],
        end: rows.len * T::PARTS,
    };
    // SAFETY: both have that length.
    unsafe { products::<T, V, 1, false, true>(&column, (&[], x), v.pointers())[0] }
}
