//! Matrices in files: NumPy's `.npy`, Matrix Market and HDF5.

mod draft;
#[cfg_attr(not(feature = "hdf5"), path = "hdf5_unbuilt.rs")]
mod hdf5;
mod lanes;
mod matrix_market;
mod npy;
mod read;
mod timeline;
mod write;

use std::fmt::Display;
use std::path::Path;

pub use read::{FileInfo, MatrixFile};
pub use write::FileWriter;

use crate::Error;

/// What is written: a vector, or a matrix by columns.
#[derive(Clone, Copy)]
enum Shape {
    Vector(usize),
    Matrix(usize, usize),
}

impl Shape {
    /// For formats in which a vector is one column.
    fn as_matrix(self) -> (usize, usize) {
        match self {
            Self::Vector(len) => (len, 1),
            Self::Matrix(rows, cols) => (rows, cols),
        }
    }
}

fn fault(path: &Path, line: Option<u64>, reason: impl Display) -> Error {
    Error::File { path: path.display().to_string(), line, reason: reason.to_string() }
}
