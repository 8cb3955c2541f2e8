//! Where a tile lies in its memory.

use std::ops::Range;
use std::sync::Arc;

use super::memory::Memory;
use crate::ScalarType;

/// Offset and strides count scalars.
#[derive(Clone)]
pub(super) struct Place {
    pub memory: Arc<Memory>,
    pub offset: usize,
    pub dim: (usize, usize),
    pub strides: (usize, usize),
    pub transposed: bool,
    pub scalar: ScalarType,
}

impl Place {
    pub fn bytes(&self) -> usize {
        self.dim.0 * self.dim.1 * self.scalar.bytes()
    }

    pub fn is_compact(&self) -> bool {
        let Self { dim, strides, .. } = *self;
        (dim.0 <= 1 || strides.0 == 1) && (dim.1 <= 1 || strides.1 == dim.0)
    }

    /// Its rows and columns, as indices in a GPU's block.
    pub fn area(&self) -> (Range<usize>, Range<usize>) {
        let stride = self.strides.0.max(self.strides.1);
        let (i, j) = (self.offset % stride, self.offset / stride);
        let (i, j) = if self.transposed { (j, i) } else { (i, j) };
        (i..i + self.dim.0, j..j + self.dim.1)
    }
}
