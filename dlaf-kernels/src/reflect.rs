//! Applying the reflectors of bulge chasing to eigenvectors.
//!
//! At one position along the band, the reflectors of neighbouring sweeps form a thin parallelogram
//! V, and their product is `I + Y·Vᴴ`. The vectors are stored in row-major *strips*. The kernel
//! keeps `Vᴴ·E` for a strip in registers, so its two passes run at the rate of a matrix product.
//!
//! It only sees real numbers. A complex row is stored as two real ones, and a complex reflector v
//! as the two real ones v and i·v.
#![allow(unsafe_code)]
// The indices run over several register arrays at once, and are unrolled away.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2};
use num_traits::Zero;

use super::Kernels;
use super::micro::{CACHE_LINE, Vector, prefetch};
use crate::Scalar;

/// The real reflectors of a group.
const GROUP: usize = 4;
/// The vectors that a strip's row is taken in at a time.
const VECTORS: usize = 3;
/// A real row of a strip. It is the same for all instruction sets, since ranks exchange rows.
const ROW_BYTES: usize = VECTORS * CACHE_LINE;

/// How many columns a strip has.
pub const fn strip_width<T: Scalar>() -> usize {
    ROW_BYTES / size_of::<T::Real>()
}

/// The reflectors of some sweeps, at some positions along the band.
#[derive(Clone, Debug)]
pub struct Sweeps {
    pub order: usize,
    pub band: usize,
    pub sweeps: Range<usize>,
    pub positions: Range<usize>,
}

/// Neighbouring sweeps at one position. The reflector of the k-th starts in the k-th of the rows.
#[derive(Clone, Debug)]
pub struct Group {
    pub sweeps: Range<usize>,
    pub rows: Range<usize>,
}

impl Sweeps {
    /// The rows that they act on.
    pub fn rows(&self) -> Range<usize> {
        let end = self.sweeps.end + self.positions.end * self.band;
        self.sweeps.start + 1 + self.positions.start * self.band..self.order.min(end)
    }

    /// The groups of up to `size` sweeps at a position, in the order in which they are applied.
    pub fn groups(&self, position: usize, size: usize) -> impl Iterator<Item = Group> {
        let offset = 1 + position * self.band;
        let end = self.sweeps.end.min(self.order.saturating_sub(offset));
        (self.sweeps.start..end).step_by(size).rev().map(move |first| {
            let sweeps = first..end.min(first + size);
            Group {
                rows: first + offset..self.order.min(sweeps.end - 1 + offset + self.band),
                sweeps,
            }
        })
    }

    /// Visits the entries of a group's k-th reflector after its leading 1, by their row in the
    /// group, and returns its τ. `noted` has a row for each of [`Sweeps::rows`].
    #[inline(always)]
    fn reflector<T: Scalar>(
        &self,
        noted: &ArrayView2<T>,
        (group, k): (&Group, usize),
        mut visit: impl FnMut(usize, T),
    ) -> T {
        let top = group.rows.start - self.rows().start;
        let column = noted.column(group.sweeps.start + k - self.sweeps.start);
        (k + 1..group.rows.len().min(k + self.band)).for_each(|row| visit(row, column[top + row]));
        column[top + k]
    }

    /// The scalars that V and Y of one group take for the kernel.
    fn group_size<T: Scalar>(&self) -> usize {
        2 * GROUP * (self.band + GROUP / T::PARTS - 1)
    }

    pub fn packed_size<T: Scalar>(&self) -> usize {
        self.positions.len() * self.sweeps.len().div_ceil(GROUP / T::PARTS) * self.group_size::<T>()
    }
}

/// One group on one strip.
pub struct Reflect<T> {
    /// Real rows.
    height: usize,
    /// Each of those rows has [`GROUP`] real numbers here.
    v: *const T,
    y: *const T,
    rows: *mut T,
    /// Cache lines that a later strip will need.
    upcoming: Range<*const u8>,
}

impl Kernels {
    /// Writes V and Y of all groups in the order of their use.
    pub fn pack_sweeps<T: Scalar>(&self, sweeps: &Sweeps, noted: ArrayView2<T>, packed: &mut [T]) {
        let size = GROUP / T::PARTS;
        let groups = sweeps.positions.clone().flat_map(|position| sweeps.groups(position, size));
        for (group, packed) in groups.zip(packed.chunks_exact_mut(sweeps.group_size::<T>())) {
            let (v, y) = packed.split_at_mut(packed.len() / 2);
            let [v, y] =
                [v, y].map(|part| &mut part.as_chunks_mut::<GROUP>().0[..group.rows.len()]);
            v.fill([T::zero(); GROUP]);
            let mut taus = [T::zero(); GROUP];
            for k in 0..group.sweeps.len() {
                taus[k] = sweeps.reflector(&noted, (&group, k), |row, entry| v[row][k] = entry);
                v[k][k] = T::one();
            }
            self.vectorized(
                #[inline(always)]
                || complete_group(taus, v, y),
            );
        }
    }

    /// Applies them to strips whose first row is the first that they act on.
    pub fn apply_sweeps<T: Scalar>(
        &self,
        sweeps: &Sweeps,
        packed: &[T],
        mut strips: ArrayViewMut2<T>,
    ) {
        let (width, size, top) = (strip_width::<T>(), GROUP / T::PARTS, sweeps.rows().start);
        assert!(strips.nrows() == sweeps.rows().len() * width && strips.strides()[0] == 1);
        assert!(packed.len() >= sweeps.packed_size::<T>());
        let (kernel, mut packed) =
            (T::micro(self.simd).reflect, packed.chunks_exact(sweeps.group_size::<T>()));
        let (start, count, stride) = (strips.as_mut_ptr(), strips.ncols(), strips.strides()[1]);
        let at = |row: usize, strip: usize| {
            start.wrapping_offset(strip as isize * stride).wrapping_add((row - top) * width)
        };
        for position in sweeps.positions.clone() {
            let groups: Vec<_> = sweeps.groups(position, size).zip(packed.by_ref()).collect();
            let Some((first, _)) = groups.first() else { continue };
            // The rows that the position before has not brought into the cache.
            let fresh = first.rows.start;
            let share = (first.rows.len() * width * size_of::<T>())
                .div_ceil(groups.len())
                .next_multiple_of(CACHE_LINE);
            for strip in 0..count {
                let next = if strip + 1 < count {
                    at(fresh, strip + 1)
                } else {
                    at(fresh + sweeps.band, 0)
                };
                let mut upcoming = next.cast_const().cast::<u8>();
                for (group, packed) in &groups {
                    let job = Reflect {
                        height: group.rows.len() * T::PARTS,
                        v: packed.as_ptr(),
                        y: packed[packed.len() / 2..].as_ptr(),
                        rows: at(group.rows.start, strip),
                        upcoming: upcoming..upcoming.wrapping_add(share),
                    };
                    upcoming = job.upcoming.end;
                    // SAFETY: a group's rows are among those that were asserted to be there, and a
                    // `Micro` exists only if the processor runs it.
                    unsafe { kernel(&job) };
                }
            }
        }
    }
}

/// From V and the τ, makes `Y = −V·T`, and puts both into real form.
#[inline(always)]
fn complete_group<T: Scalar>(taus: [T; GROUP], v: &mut [[T; GROUP]], y: &mut [[T; GROUP]]) {
    let (size, mut gram, mut t) =
        (GROUP / T::PARTS, [[T::zero(); GROUP]; GROUP], [[T::zero(); GROUP]; GROUP]);
    for row in &*v {
        for l in 0..size - 1 {
            (0..size).for_each(|k| gram[l][k] += row[l].conjugate() * row[k]);
        }
    }
    for k in 0..size {
        t[k][k] = T::zero() - taus[k];
        for l in 0..k {
            t[l][k] = t[k][k] * (l..k).fold(T::zero(), |sum, i| sum + t[l][i] * gram[i][k]);
        }
    }
    for (v, y) in v.iter_mut().zip(y) {
        *y = [T::zero(); GROUP];
        for l in 0..size {
            (0..size).for_each(|k| y[k] += v[l] * t[l][k]);
        }
        if T::PARTS == 2 {
            // A real row has `re, −im` of each entry, and the next one `im, re`.
            for row in [v, y] {
                let [a, b] = [row[0].conjugate(), row[1].conjugate()];
                *row = [a, b, a.times_i(), b.times_i()];
            }
        }
    }
}

/// `E += Y·(Vᵀ·E)`
///
/// # Safety
///
/// `T` is `V::Real` or a pair of them, the processor has `V`, and the operands have that height.
#[inline(always)]
pub unsafe fn reflect<T, V: Vector>(job: &Reflect<T>) {
    let (v, y, stride) =
        (job.v.cast::<V::Real>(), job.y.cast::<V::Real>(), ROW_BYTES / size_of::<V::Real>());
    let mut line = job.upcoming.start;
    while line < job.upcoming.end {
        prefetch::<false, _>(line);
        line = line.wrapping_add(CACHE_LINE);
    }
    // SAFETY: the caller vouches for the instruction set and for every address used.
    unsafe {
        for first in (0..stride).step_by(VECTORS * V::LANES) {
            let rows = job.rows.cast::<V::Real>().add(first);
            let zero = V::splat(V::Real::zero());
            let mut sums = [[zero; VECTORS]; GROUP];
            for i in 0..job.height {
                prefetch::<true, _>(y.add(i * GROUP));
                let mut row = [zero; VECTORS];
                for c in 0..VECTORS {
                    row[c] = V::load(rows.add(i * stride + c * V::LANES));
                }
                for k in 0..GROUP {
                    let factor = V::splat(*v.add(i * GROUP + k));
                    for c in 0..VECTORS {
                        sums[k][c] = sums[k][c].add_product(row[c], factor);
                    }
                }
            }
            for i in 0..job.height {
                // The next group's V follows this Y.
                prefetch::<true, _>(y.wrapping_add((job.height + i) * GROUP));
                let mut row = [zero; VECTORS];
                for c in 0..VECTORS {
                    row[c] = V::load(rows.add(i * stride + c * V::LANES));
                }
                for k in 0..GROUP {
                    let factor = V::splat(*y.add(i * GROUP + k));
                    for c in 0..VECTORS {
                        row[c] = row[c].add_product(sums[k][c], factor);
                    }
                }
                for c in 0..VECTORS {
                    row[c].store(rows.add(i * stride + c * V::LANES));
                }
            }
        }
    }
}
