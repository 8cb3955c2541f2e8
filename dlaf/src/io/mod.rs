//! Matrices in files: NumPy's `.npy` and `.npz`, Matrix Market, plain tables and HDF5.

mod draft;
mod encoder;
mod entries;
#[cfg_attr(not(feature = "hdf5"), path = "hdf5/unbuilt.rs")]
mod hdf5;
mod info;
mod lanes;
mod npy;
mod npz;
mod read;
mod reader;
mod text;
mod timeline;
mod write;

use std::fmt::Display;
use std::path::Path;

pub use info::FileInfo;
pub use read::MatrixFile;
pub use write::FileWriter;

use crate::Error;

/// The dataset that a matrix is written as, and that is read where none is named.
const USUAL_DATASET: &str = "/input";

/// Deflate shrinks nothing by more than this.
const BEST_RATIO: u64 = 1032;

/// Which array is read from a file that can hold several.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Choice {
    Named(String),
    /// Or else the only one.
    Preferred(String),
}

impl Choice {
    fn name(&self) -> &str {
        let (Self::Named(name) | Self::Preferred(name)) = self;
        name
    }

    fn takes_the_only_one(&self) -> bool {
        matches!(self, Self::Preferred(_))
    }

    fn not_among(&self, names: &[String]) -> String {
        let wanted = match self {
            Self::Named(name) => format!("it has no dataset {name}"),
            Self::Preferred(_) => "name a dataset".into(),
        };
        format!("{wanted}; its root holds {:?}", &names[..names.len().min(20)])
    }
}

/// What is written.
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
