//! The library's errors as Python's exceptions.

use dlaf::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};

pyo3::import_exception!(numpy.linalg, LinAlgError);

pub struct Exception(PyErr);

pub type Result<T = ()> = std::result::Result<T, Exception>;

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        Self(match error {
            Error::NotPositiveDefinite { .. }
            | Error::Singular { .. }
            | Error::Unstable { .. }
            | Error::Overflow
            | Error::NoConvergence { .. } => LinAlgError::new_err(text),
            Error::NotFinite { .. }
            | Error::ShapeMismatch { .. }
            | Error::NotSquare { .. }
            | Error::GridMismatch { .. }
            | Error::Disagreement { .. }
            | Error::InvalidArgument { .. } => PyValueError::new_err(text),
            Error::OutOfMemory { .. } | Error::OutOfGpuMemory { .. } => {
                PyMemoryError::new_err(text)
            }
            // Python chooses the subclass by the number. A file that is damaged is a `ValueError` in NumPy too.
            Error::File { reason, .. } => match system_code(&reason) {
                Some(code) => PyOSError::new_err((code, text)),
                None => PyValueError::new_err(text),
            },
            _ => PyRuntimeError::new_err(text),
        })
    }
}

/// The system's error may have been met on another rank, so only its text is here.
fn system_code(reason: &str) -> Option<i32> {
    reason.split_once("(os error ")?.1.split_once(')')?.0.parse().ok()
}

impl From<PyErr> for Exception {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}
