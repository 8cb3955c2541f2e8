//! NumPy's types for the library's four.

use dlaf::ScalarType;
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// Evaluates the body with `T` as the type that a `ScalarType` stands for.
macro_rules! typed {
    ($scalar:expr, $T:ident => $body:expr) => {
        $crate::scalar::typed!(@ $scalar, $T, $body, F32 f32, F64 f64,
            ComplexF32 dlaf::Complex<f32>, ComplexF64 dlaf::Complex<f64>)
    };
    (@ $scalar:expr, $T:ident, $body:expr, $($variant:ident $type:ty),+) => {
        match $scalar {
            $(dlaf::ScalarType::$variant => {
                type $T = $type;
                $body
            })+
            other => unreachable!("no matrix is made of {other:?}"),
        }
    };
}
pub(crate) use typed;

pub fn dtype_of(py: Python, scalar: ScalarType) -> Bound<PyArrayDescr> {
    typed!(scalar, T => numpy::dtype::<T>(py))
}

pub fn scalar_of(dtype: &Bound<PyArrayDescr>) -> PyResult<ScalarType> {
    [ScalarType::F64, ScalarType::ComplexF64, ScalarType::F32, ScalarType::ComplexF32]
        .into_iter()
        .find(|&scalar| dtype.is_equiv_to(&dtype_of(dtype.py(), scalar)))
        .ok_or_else(|| {
            PyTypeError::new_err(format!(
                "a matrix holds float32, float64, complex64 or complex128, and not {dtype}"
            ))
        })
}
