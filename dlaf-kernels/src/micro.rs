//! The micro-kernel: one text for every vector width, and for real and complex scalars.
//!
//! It keeps a block of `VECTORS` vectors by `COLS` columns in registers, and adds one outer
//! product to it for each step along the depth. It only ever sees real numbers. A complex left
//! operand is packed with each column `a` followed by its twin `i·a`, so that
//!
//! ```text
//! a·b = a·re(b) + (i·a)·im(b)
//! ```
//!
//! is two real steps, and the sums come out interleaved, just as complex numbers are stored.
#![allow(unsafe_code)]
// The indices run over several register arrays at once, and are unrolled away.
#![allow(clippy::needless_range_loop)]

/// No instruction set has more columns in its register block.
pub const MAX_COLS: usize = 8;
/// Nor more scalars in a column of it.
pub const MAX_ROWS: usize = 48;

/// A SIMD register. Every method needs the instruction set to be present, and valid pointers.
pub trait Vector: Copy {
    type Real: num_traits::Float + Default;
    const LANES: usize;
    /// How many steps of a product are written out in a row: 1, 2 or 4. The compiler unrolls well by
    /// itself, except where it overrates the size of [`Vector::pinned`].
    const UNROLLED_STEPS: usize = 1;

    unsafe fn splat(value: Self::Real) -> Self;
    unsafe fn load(from: *const Self::Real) -> Self;
    unsafe fn store(self, to: *mut Self::Real);
    /// `self + a·b`
    unsafe fn add_product(self, a: Self, b: Self) -> Self;
    /// The sum of the lanes.
    unsafe fn total(self) -> Self::Real;
    /// Each lane twice in a row.
    #[inline(always)]
    unsafe fn doubled(self) -> [Self; 2] {
        let (mut lanes, mut twice) = ([Self::Real::default(); 16], [Self::Real::default(); 32]);
        // SAFETY: no vector has more than 16 lanes. The compiler makes shuffles of all this.
        unsafe {
            self.store(lanes.as_mut_ptr());
            for lane in 0..2 * Self::LANES {
                twice[lane] = lanes[lane / 2];
            }
            [Self::load(twice.as_ptr()), Self::load(twice.as_ptr().add(Self::LANES))]
        }
    }
    /// The same value. It is in a register at this point of the program, and no load moves past it.
    #[inline(always)]
    unsafe fn pinned(self) -> Self {
        self
    }
}

/// One register block of `C += alpha·A·B`. Strides count scalars.
pub struct Product<T> {
    pub depth: usize,
    /// A packed strip of A.
    pub left: *const T,
    /// A packed strip of B, or B itself, whose rows or columns are then `right_stride` apart.
    pub right: *const T,
    pub right_stride: isize,
    /// Only the real part counts.
    pub alpha: T,
    /// For [`PLANE`], the factor for C's imaginary parts.
    pub second_alpha: T,
    pub c: *mut T,
    pub c_stride: isize,
    /// Memory that a later block will need. Every four steps one cache line of it is fetched, and
    /// the address moves on by `upcoming_stride`.
    pub upcoming: *const T,
    pub upcoming_stride: isize,
}

/// One register block of a triangular solve, in place in a packed strip.
pub struct Solve<T> {
    /// How many columns of the strip are solved already. The block is the next `COLS`.
    pub solved: usize,
    pub strip: *mut T,
    /// A packed strip of the triangle: negated, with reciprocals on its diagonal.
    pub triangle: *const T,
}

pub const CACHE_LINE: usize = 64;

/// Asks for a cache line in L1 if it is needed `SOON`, and otherwise in L2.
#[inline(always)]
pub fn prefetch<const SOON: bool, T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match SOON {
            true => _mm_prefetch::<_MM_HINT_T0>(address.cast()),
            false => _mm_prefetch::<_MM_HINT_T1>(address.cast()),
        }
    }
    let _ = address;
}

/// A loop of up to 8 rounds that is certain to be unrolled. If the compiler left one over the columns
/// a loop, it would index the sums at run time, and so keep them in memory throughout.
macro_rules! unrolled {
    ($j:ident < $count:expr, $body:block) => {
        unrolled!($j < $count, $body, 0 1 2 3 4 5 6 7)
    };
    ($j:ident < $count:expr, $body:block, $($index:literal)+) => {$(
        let $j: usize = $index;
        if $j < $count $body
    )+};
}

/// Adds the outer product of one packed column of A, with its twin, and one row of B, to the sums
/// of the columns from `first` on.
///
/// The sums, the column and one factor fill all but one of AVX2's registers. Left to itself, the
/// compiler starts later loads early and moves sums to the stack to make room, which halves the
/// speed. Pinning each sum keeps the order that is written here, which always fits.
#[inline(always)]
unsafe fn step<V: Vector, const VECTORS: usize, const COLS: usize>(
    (sums, first): (&mut [[V; VECTORS]; COLS], usize),
    (left, twin_offset): (*const V::Real, usize),
    (right, cols): (*const V::Real, &[isize; COLS]),
    parts: usize,
) {
    // SAFETY: the callers' operands reach this far.
    unsafe {
        for part in 0..parts {
            let mut column = sums[0];
            for line in 0..(VECTORS * size_of::<V>()).div_ceil(CACHE_LINE) {
                let eight_steps_on = left.wrapping_add((part + 8) * twin_offset);
                prefetch::<true, _>(eight_steps_on.wrapping_byte_add(line * CACHE_LINE));
            }
            for v in 0..VECTORS {
                column[v] = V::load(left.add(part * twin_offset + v * V::LANES));
            }
            for j in first..COLS {
                let factor = V::splat(*right.offset(cols[j]).add(part));
                for v in 0..VECTORS {
                    sums[j][v] = sums[j][v].add_product(column[v], factor).pinned();
                }
            }
        }
    }
}

/// How the right operand lies: packed, with contiguous rows, or with contiguous columns. Each has
/// its own code, since with both strides unknown the addresses no longer fit in registers.
pub const PACKED: u8 = 0;
pub const BY_ROWS: u8 = 1;
pub const BY_COLS: u8 = 2;
/// Packed too, for a real product that is added to both parts of a complex C.
pub const PLANE: u8 = 3;

/// Multiplies the first `VECTORS` vectors of a strip that is `STRIP` vectors tall.
///
/// # Safety
///
/// `T` is `V::Real` or a pair of them, the processor has `V`, and the operands are as large as
/// the block and the depth say.
#[inline(always)]
pub unsafe fn product<
    T,
    V: Vector,
    const STRIP: usize,
    const VECTORS: usize,
    const COLS: usize,
    const RIGHT: u8,
>(
    job: &Product<T>,
) {
    let parts = size_of::<T>() / size_of::<V::Real>();
    let height = STRIP * V::LANES;
    let mut cols = [0; COLS];
    for j in 0..COLS {
        cols[j] = parts as isize * j as isize * if RIGHT == BY_COLS { job.right_stride } else { 1 };
    }
    let right_step =
        parts as isize * [COLS as isize, job.right_stride, 1, COLS as isize][RIGHT as usize];
    let in_c = if RIGHT == PLANE { 2 * VECTORS } else { VECTORS };
    // SAFETY: the caller vouches for the instruction set and for every address used.
    unsafe {
        for j in 0..COLS {
            let column = job.c.offset(j as isize * job.c_stride).cast::<V>();
            for v in 0..in_c {
                prefetch::<false, _>(column.add(v));
            }
            prefetch::<false, _>(column.add(in_c).cast::<u8>().sub(1));
        }
        let mut sums = [[V::splat(V::Real::default()); VECTORS]; COLS];
        let (mut left, mut right) = (job.left.cast::<V::Real>(), job.right.cast::<V::Real>());
        let mut upcoming = job.upcoming;
        for _ in 0..job.depth / 4 {
            prefetch::<false, _>(upcoming);
            upcoming = upcoming.wrapping_offset(job.upcoming_stride);
            for _ in 0..4 / V::UNROLLED_STEPS {
                unrolled!(_step < V::UNROLLED_STEPS, {
                    step((&mut sums, 0), (left, height), (right, &cols), parts);
                    (left, right) = (left.add(parts * height), right.wrapping_offset(right_step));
                });
            }
        }
        for _ in 0..job.depth % 4 {
            step((&mut sums, 0), (left, height), (right, &cols), parts);
            (left, right) = (left.add(parts * height), right.wrapping_offset(right_step));
        }
        let alphas = [&job.alpha, &job.second_alpha]
            .map(|alpha| *std::ptr::from_ref(alpha).cast::<V::Real>());
        let alpha =
            if RIGHT == PLANE { V::load([alphas; 8].as_ptr().cast()) } else { V::splat(alphas[0]) };
        unrolled!(j < COLS, {
            let column = job.c.offset(j as isize * job.c_stride).cast::<V::Real>();
            let add = |v: usize, sums: V| {
                let c = column.add(v * V::LANES);
                V::load(c).add_product(alpha, sums).store(c);
            };
            for v in 0..VECTORS {
                if RIGHT == PLANE {
                    let [first, second] = sums[j][v].doubled();
                    add(2 * v, first);
                    add(2 * v + 1, second);
                } else {
                    add(v, sums[j][v]);
                }
            }
        });
    }
}

/// Subtracts what the solved columns contribute, then finishes the small triangle in registers.
///
/// # Safety
///
/// As for [`product`], with a depth of `solved + COLS`.
#[inline(always)]
pub unsafe fn solve<T, V: Vector, const VECTORS: usize, const COLS: usize>(job: &Solve<T>) {
    let parts = size_of::<T>() / size_of::<V::Real>();
    let height = VECTORS * V::LANES;
    let mut cols = [0; COLS];
    for j in 0..COLS {
        cols[j] = (j * parts) as isize;
    }
    let (strip, triangle) = (job.strip.cast::<V::Real>(), job.triangle.cast::<V::Real>());
    // SAFETY: the caller vouches for the instruction set and for every address used.
    unsafe {
        let zero = V::splat(V::Real::default());
        let mut sums = [[zero; VECTORS]; COLS];
        for k in 0..job.solved {
            let (left, right) = (strip.add(k * parts * height), triangle.add(k * parts * COLS));
            step((&mut sums, 0), (left, height), (right, &cols), parts);
        }
        unrolled!(j < COLS, {
            let k = job.solved + j;
            let (column, row) = (strip.add(k * parts * height), triangle.add(k * parts * COLS));
            let reciprocal = V::splat(*row.add(j * parts));
            for v in 0..VECTORS {
                let x = column.add(v * V::LANES);
                let scaled = zero.add_product(V::load(x), reciprocal);
                scaled.add_product(sums[j][v], reciprocal).store(x);
            }
            if parts == 2 {
                for i in 0..height / 2 {
                    *column.add(height + 2 * i) = -*column.add(2 * i + 1);
                    *column.add(height + 2 * i + 1) = *column.add(2 * i);
                }
            }
            step((&mut sums, j + 1), (column, height), (row, &cols), parts);
        });
    }
}
