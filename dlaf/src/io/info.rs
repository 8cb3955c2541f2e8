//! What all formats say of their matrix.

use crate::ScalarType;

/// What a matrix file says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub(super) size: (usize, usize),
    pub(super) scalar: ScalarType,
}
