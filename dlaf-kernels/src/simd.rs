//! The instruction sets, and the micro-kernel compiled for each.
#![allow(unsafe_code)]

use num_complex::Complex;

use super::chase::{self, Chase};
use super::micro::{self, Product, Solve, Vector};
use super::reflect::{self, Reflect};
use super::table::{Micro, Simd};
use super::{InstructionSet, Kernels};
use crate::Scalar;

/// A register block of `$strip` vectors by `$cols` columns.
macro_rules! register_block {
    ($(#[$feature:meta])? [$($vectors:literal),+] of $strip:literal by $cols:literal) => {
        $(#[$feature])?
        unsafe fn product<T, V: Vector, const VECTORS: usize, const RIGHT: u8>(job: &Product<T>) {
            // SAFETY: the caller takes on the micro-kernel's conditions.
            unsafe { micro::product::<T, V, $strip, VECTORS, $cols, RIGHT>(job) }
        }

        $(#[$feature])?
        unsafe fn solve<T, V: Vector>(job: &Solve<T>) {
            // SAFETY: as above.
            unsafe { micro::solve::<T, V, $strip, $cols>(job) }
        }

        $(#[$feature])?
        unsafe fn chase<T: Scalar, V: Vector>(job: &mut Chase<T>) {
            // SAFETY: as above.
            unsafe { chase::chase::<T, V>(job) }
        }

        $(#[$feature])?
        unsafe fn reflect<T, V: Vector>(job: &Reflect<T>) {
            // SAFETY: as above.
            unsafe { reflect::reflect::<T, V>(job) }
        }

        pub fn table<T: Scalar, V: Vector>() -> Micro<T> {
            let lanes = size_of::<V>() / size_of::<T>();
            Micro {
                lanes,
                rows: $strip * lanes,
                cols: $cols,
                packed: &[$(product::<T, V, $vectors, { micro::PACKED }>),+],
                by_rows: &[$(product::<T, V, $vectors, { micro::BY_ROWS }>),+],
                by_cols: &[$(product::<T, V, $vectors, { micro::BY_COLS }>),+],
                plane: product::<T, V, $strip, { micro::PLANE }>,
                solve: solve::<T, V>,
                chase: chase::<T, V>,
                reflect: reflect::<T, V>,
            }
        }
    };
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! vector {
    ($vector:ty = $real:ty, $(#[$feature:meta])? in $class:ident: $splat:ident, $load:ident, $store:ident, |$c:ident, $a:ident, $b:ident| $fma:expr, $total:path) => {
        impl Vector for $vector {
            type Real = $real;
            const LANES: usize = size_of::<$vector>() / size_of::<$real>();
            const UNROLLED_STEPS: usize = 4;

            #[inline(always)]
            unsafe fn splat(value: $real) -> Self {
                // SAFETY: the trait's conditions are the intrinsic's.
                unsafe { $splat(value) }
            }
            #[inline(always)]
            unsafe fn load(from: *const $real) -> Self {
                // SAFETY: as above.
                unsafe { $load(from) }
            }
            #[inline(always)]
            unsafe fn store(self, to: *mut $real) {
                // SAFETY: as above.
                unsafe { $store(to, self) }
            }
            #[inline(always)]
            unsafe fn add_product(self, $a: Self, $b: Self) -> Self {
                let $c = self;
                // SAFETY: as above.
                unsafe { $fma }
            }
            #[inline(always)]
            unsafe fn total(self) -> $real {
                // SAFETY: as above.
                unsafe { $total(self) }
            }
            #[cfg(not(miri))]
            #[inline]
            $(#[$feature])?
            unsafe fn pinned(mut self) -> Self {
                // SAFETY: the text is a comment. The compiler must assume that it changes the
                // register and memory.
                unsafe { std::arch::asm!("/* {0} */", inout($class) self, options(nostack, preserves_flags)) };
                self
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use super::*;

    pub type F32 = __m512;
    pub type F64 = __m512d;
    vector!(F32 = f32, #[target_feature(enable = "avx512f")] in zmm_reg: _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, |c, a, b| _mm512_fmadd_ps(a, b, c), _mm512_reduce_add_ps);
    vector!(F64 = f64, #[target_feature(enable = "avx512f")] in zmm_reg: _mm512_set1_pd, _mm512_loadu_pd, _mm512_storeu_pd, |c, a, b| _mm512_fmadd_pd(a, b, c), _mm512_reduce_add_pd);
    register_block!(#[target_feature(enable = "avx512f")] [1, 2, 3] of 3 by 8);

    #[target_feature(enable = "avx512f")]
    pub fn run<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::*;

    pub type F32 = __m256;
    pub type F64 = __m256d;
    vector!(F32 = f32, #[target_feature(enable = "avx")] in ymm_reg: _mm256_set1_ps, _mm256_loadu_ps, _mm256_storeu_ps, |c, a, b| _mm256_fmadd_ps(a, b, c), total_of_singles);
    vector!(F64 = f64, #[target_feature(enable = "avx")] in ymm_reg: _mm256_set1_pd, _mm256_loadu_pd, _mm256_storeu_pd, |c, a, b| _mm256_fmadd_pd(a, b, c), total_of_doubles);
    register_block!(#[target_feature(enable = "avx2,fma")] [1, 2] of 2 by 6);

    #[target_feature(enable = "avx2,fma")]
    pub fn run<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn total_of_singles(x: F32) -> f32 {
        let x = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps::<1>(x));
        let x = _mm_add_ps(x, _mm_movehl_ps(x, x));
        _mm_cvtss_f32(_mm_add_ss(x, _mm_movehdup_ps(x)))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn total_of_doubles(x: F64) -> f64 {
        let x = _mm_add_pd(_mm256_castpd256_pd128(x), _mm256_extractf128_pd::<1>(x));
        _mm_cvtsd_f64(_mm_add_sd(x, _mm_unpackhi_pd(x, x)))
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use super::*;

    pub type F32 = float32x4_t;
    pub type F64 = float64x2_t;
    vector!(F32 = f32, in vreg: vdupq_n_f32, vld1q_f32, vst1q_f32, |c, a, b| vfmaq_f32(c, a, b), vaddvq_f32);
    vector!(F64 = f64, in vreg: vdupq_n_f64, vld1q_f64, vst1q_f64, |c, a, b| vfmaq_f64(c, a, b), vaddvq_f64);
    register_block!([1, 2, 3, 4] of 4 by 6);
}

mod portable {
    use super::*;

    pub type F32 = [f32; 4];
    pub type F64 = [f64; 2];
    register_block!([1, 2] of 2 by 4);

    impl<R: num_traits::Float + Default, const N: usize> Vector for [R; N] {
        type Real = R;
        const LANES: usize = N;

        #[inline(always)]
        unsafe fn splat(value: R) -> Self {
            [value; N]
        }
        #[inline(always)]
        unsafe fn load(from: *const R) -> Self {
            // SAFETY: the pointer is valid for `N` values, and an array needs no more alignment.
            unsafe { from.cast::<Self>().read() }
        }
        #[inline(always)]
        unsafe fn store(self, to: *mut R) {
            // SAFETY: as above.
            unsafe { to.cast::<Self>().write(self) }
        }
        #[inline(always)]
        unsafe fn add_product(self, a: Self, b: Self) -> Self {
            std::array::from_fn(|lane| self[lane] + a[lane] * b[lane])
        }
        #[inline(always)]
        unsafe fn total(self) -> R {
            self.into_iter().fold(R::zero(), |sum, lane| sum + lane)
        }
    }
}

impl Kernels {
    /// Runs plain loops with this processor's vectors. All that is to gain must be `inline(always)`.
    #[inline(always)]
    pub fn vectorized<R>(&self, work: impl FnOnce() -> R) -> R {
        match self.simd {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `Kernels::new` has found that the processor has it.
            InstructionSet::Avx512 => unsafe { avx512::run(work) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            InstructionSet::Avx2 => unsafe { avx2::run(work) },
            _ => work(),
        }
    }
}

macro_rules! simd {
    ($($scalar:ty: $vector:ident),+) => {$(
        impl Simd for $scalar {
            fn micro(kernel: InstructionSet) -> Micro<Self> {
                match kernel {
                    _ if !kernel.is_available() => portable::table::<Self, portable::$vector>(),
                    #[cfg(target_arch = "x86_64")]
                    InstructionSet::Avx512 => avx512::table::<Self, avx512::$vector>(),
                    #[cfg(target_arch = "x86_64")]
                    InstructionSet::Avx2 => avx2::table::<Self, avx2::$vector>(),
                    #[cfg(target_arch = "aarch64")]
                    InstructionSet::Neon => neon::table::<Self, neon::$vector>(),
                    _ => portable::table::<Self, portable::$vector>(),
                }
            }
        }
    )+};
}

simd!(f32: F32, f64: F64, Complex<f32>: F32, Complex<f64>: F64);

/// The register blocks of AVX-512 and NEON on plain arrays, so that any processor can test them.
#[cfg(test)]
pub mod emulated {
    pub mod avx512 {
        use super::super::*;
        register_block!([1, 2, 3] of 3 by 8);
    }
    pub mod neon {
        use super::super::*;
        register_block!([1, 2, 3, 4] of 4 by 6);
    }
}
