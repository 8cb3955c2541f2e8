//! The four scalar types.

use std::fmt::Debug;

use num_complex::Complex;

/// The type of a matrix's entries, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScalarType {
    /// `f32`, LAPACK's `s`.
    F32,
    /// `f64`, LAPACK's `d`.
    F64,
    /// `Complex<f32>`, LAPACK's `c`.
    ComplexF32,
    /// `Complex<f64>`, LAPACK's `z`.
    ComplexF64,
}

/// `f32`, `f64`, `Complex<f32>` or `Complex<f64>`. No other type can implement it.
///
/// What the kernels need of it is not part of the interface:
///
/// ```compile_fail,E0624
/// fn parts<T: dlaf::Scalar>() -> usize {
///     T::PARTS
/// }
/// ```
#[expect(private_bounds, reason = "this seals it")]
pub trait Scalar: sealed::Sealed + ndarray::LinalgScalar + PartialEq + Debug + Send + Sync {
    /// `f32` or `f64`: the type of its parts, and of eigenvalues.
    type Real: Scalar<Real = Self::Real> + num_traits::Float + Into<f64>;

    /// Which of the four this is.
    const TYPE: ScalarType;

    /// The nearest value of this type. A real type drops the imaginary part.
    fn from_complex(value: Complex<f64>) -> Self;

    /// The same value, exactly, in the widest type.
    fn to_complex(self) -> Complex<f64>;
}

pub(crate) mod sealed {
    /// What the kernels need of a scalar.
    pub(crate) trait Sealed:
        bytemuck::Pod
        + num_traits::NumAssign
        + crate::kernel::Lapack
        + crate::kernel::Simd
        + crate::algorithms::Compiled
    {
        /// How many real numbers it is made of.
        const PARTS: usize;
        const SINGLE: bool = size_of::<Self>() == Self::PARTS * size_of::<f32>();
        const KIND: dlaf_gpu::Kind;

        fn conjugate(self) -> Self;
        fn real_part(self) -> Self;
        /// Multiplied by the imaginary unit. Never called on a real type.
        fn times_i(self) -> Self;
        /// Multiplied by the real part of `factor`.
        fn times_real(self, factor: Self) -> Self;
        fn is_real(self) -> bool;
        fn finite(self) -> bool;

        #[inline(always)]
        fn conjugate_if(self, conjugate: bool) -> Self {
            if conjugate { self.conjugate() } else { self }
        }
    }
}

macro_rules! scalars {
    ($real:ty, $real_type:ident, $complex_type:ident) => {
        impl Scalar for $real {
            type Real = $real;
            const TYPE: ScalarType = ScalarType::$real_type;

            #[inline]
            fn from_complex(value: Complex<f64>) -> Self {
                value.re as $real
            }
            #[inline]
            fn to_complex(self) -> Complex<f64> {
                Complex::new(self.into(), 0.0)
            }
        }

        impl Scalar for Complex<$real> {
            type Real = $real;
            const TYPE: ScalarType = ScalarType::$complex_type;

            #[inline]
            fn from_complex(value: Complex<f64>) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }
            #[inline]
            fn to_complex(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }
        }

        impl sealed::Sealed for $real {
            const PARTS: usize = 1;
            const KIND: dlaf_gpu::Kind = dlaf_gpu::Kind::$real_type;

            #[inline(always)]
            fn conjugate(self) -> Self {
                self
            }
            #[inline(always)]
            fn real_part(self) -> Self {
                self
            }
            #[inline(always)]
            fn times_i(self) -> Self {
                0.0
            }
            #[inline(always)]
            fn times_real(self, factor: Self) -> Self {
                self * factor
            }
            #[inline(always)]
            fn is_real(self) -> bool {
                true
            }
            #[inline(always)]
            fn finite(self) -> bool {
                self.is_finite()
            }
        }

        impl sealed::Sealed for Complex<$real> {
            const PARTS: usize = 2;
            const KIND: dlaf_gpu::Kind = dlaf_gpu::Kind::$complex_type;

            #[inline(always)]
            fn conjugate(self) -> Self {
                self.conj()
            }
            #[inline(always)]
            fn real_part(self) -> Self {
                Self::new(self.re, 0.0)
            }
            #[inline(always)]
            fn times_i(self) -> Self {
                Self::new(-self.im, self.re)
            }
            #[inline(always)]
            fn times_real(self, factor: Self) -> Self {
                self * factor.re
            }
            #[inline(always)]
            fn is_real(self) -> bool {
                self.im == 0.0
            }
            #[inline(always)]
            fn finite(self) -> bool {
                self.re.is_finite() & self.im.is_finite()
            }
        }
    };
}

scalars!(f32, F32, ComplexF32);
scalars!(f64, F64, ComplexF64);

pub(crate) fn real<T: Scalar>(value: f64) -> T {
    T::from_complex(value.into())
}
