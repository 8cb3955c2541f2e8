//! The four scalar types.

use std::fmt::Debug;
use std::ops::Neg;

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

/// Evaluates an expression with a name for the type that a [`ScalarType`] stands for. Only kernels
/// need one, so everything above them is compiled once.
macro_rules! typed {
    (real $scalar:expr, $T:ident => $body:expr) => {
        match $scalar.is_single() {
            true => {
                type $T = f32;
                $body
            }
            false => {
                type $T = f64;
                $body
            }
        }
    };
    ($scalar:expr, $T:ident => $body:expr) => {
        $crate::scalar::typed!(@ $scalar, $T, $body, F32 f32, F64 f64,
            ComplexF32 $crate::Complex<f32>, ComplexF64 $crate::Complex<f64>)
    };
    (@ $scalar:expr, $T:ident, $body:expr, $($variant:ident $type:ty),+) => {
        match $scalar {
            $($crate::ScalarType::$variant => {
                type $T = $type;
                $body
            })+
        }
    };
}
pub(crate) use typed;

impl ScalarType {
    pub(crate) fn bytes(self) -> usize {
        typed!(self, T => size_of::<T>())
    }

    pub(crate) fn is_complex(self) -> bool {
        self != self.real()
    }

    pub(crate) fn is_single(self) -> bool {
        self.real() == Self::F32
    }

    /// The type of its parts.
    pub(crate) fn real(self) -> Self {
        typed!(self, T => <T as Scalar>::Real::TYPE)
    }

    pub(crate) fn epsilon(self) -> f64 {
        if self.is_single() { f32::EPSILON.into() } else { f64::EPSILON }
    }

    /// The nearest real number that it holds.
    pub(crate) fn round(self, value: f64) -> f64 {
        if self.is_single() { (value as f32).into() } else { value }
    }
}

/// `f32`, `f64`, `Complex<f32>` or `Complex<f64>`. No other type can implement it.
///
/// What else the library needs of it is not part of the interface:
///
/// ```compile_fail,E0624
/// fn parts<T: dlaf::Scalar>() -> usize {
///     T::PARTS
/// }
/// ```
#[expect(private_bounds, reason = "this seals it")]
pub trait Scalar:
    sealed::Sealed + ndarray::LinalgScalar + Neg<Output = Self> + PartialEq + Debug + Send + Sync
{
    /// `f32` or `f64`: the type of its parts, and of eigenvalues.
    type Real: Scalar<Real = Self::Real> + num_traits::Float + Into<f64>;

    /// Which of the four this is.
    const TYPE: ScalarType;

    /// The nearest value of this type to a real number, such as a literal or an eigenvalue.
    ///
    /// ```
    /// fn mean<T: dlaf::Scalar>(a: T, b: T) -> T {
    ///     (a + b) * T::constant(0.5)
    /// }
    /// assert_eq!(mean(1.0_f32, 2.0), 1.5);
    ///
    /// fn minus_one<T: dlaf::Scalar>() -> T {
    ///     -T::one()
    /// }
    /// assert_eq!(minus_one::<f64>(), -1.0);
    /// ```
    #[inline]
    fn constant(value: impl Into<f64>) -> Self {
        Self::from_complex(value.into().into())
    }

    /// The nearest value of this type. A real type drops the imaginary part.
    fn from_complex(value: Complex<f64>) -> Self;

    /// The same value, exactly, in the widest type.
    fn to_complex(self) -> Complex<f64>;
}

pub(crate) mod sealed {
    /// What reading and writing files need of a scalar.
    pub(crate) trait Sealed: bytemuck::Pod + num_traits::NumAssign {
        /// How many real numbers it is made of.
        const PARTS: usize;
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
        }

        impl sealed::Sealed for Complex<$real> {
            const PARTS: usize = 2;
        }
    };
}

scalars!(f32, F32, ComplexF32);
scalars!(f64, F64, ComplexF64);
