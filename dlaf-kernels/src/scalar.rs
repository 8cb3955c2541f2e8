//! What the kernels need of the four scalar types.

use std::fmt::Debug;

use num_complex::Complex;

use crate::lapack::Lapack;
use crate::table::Simd;

pub trait Scalar:
    bytemuck::Pod + num_traits::NumAssign + ndarray::LinalgScalar + Debug + Send + Sync + Lapack + Simd
{
    type Real: Scalar<Real = Self::Real> + num_traits::Float + Into<f64>;

    /// How many real numbers it is made of.
    const PARTS: usize;
    const SINGLE: bool = size_of::<Self>() == Self::PARTS * size_of::<f32>();

    /// The nearest value. A real type drops the imaginary part.
    fn from_complex(value: Complex<f64>) -> Self;
    fn to_complex(self) -> Complex<f64>;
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

macro_rules! scalars {
    ($real:ty) => {
        impl Scalar for $real {
            type Real = $real;
            const PARTS: usize = 1;

            #[inline]
            fn from_complex(value: Complex<f64>) -> Self {
                value.re as $real
            }
            #[inline]
            fn to_complex(self) -> Complex<f64> {
                Complex::new(self.into(), 0.0)
            }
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

        impl Scalar for Complex<$real> {
            type Real = $real;
            const PARTS: usize = 2;

            #[inline]
            fn from_complex(value: Complex<f64>) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }
            #[inline]
            fn to_complex(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }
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

scalars!(f32);
scalars!(f64);

pub(crate) fn real<T: Scalar>(value: f64) -> T {
    T::from_complex(value.into())
}
