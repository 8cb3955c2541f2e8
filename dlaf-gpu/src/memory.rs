//! Blocks of device memory, and pinned host memory.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::device::Memory;
use crate::driver::{Raw, Space};
use crate::hazards::{Area, Hazards};
use crate::{Device, Error, Kind, Result};

/// A rectangle of a column-major allocation, which lives as long as any block of it, or launch on it.
#[derive(Clone)]
pub struct Block {
    pub(crate) buffer: Arc<Buffer>,
    pub(crate) area: Area,
}

pub(crate) struct Buffer {
    memory: Memory,
    pub kind: Kind,
    stride: usize,
    pub hazards: Mutex<Hazards>,
    pub device: Device,
}

/// Pooled host memory that the device can copy while the host goes on.
pub struct Pinned(Memory, #[expect(dead_code, reason = "it keeps the context alive")] Device);

impl Device {
    /// A compact block with unspecified entries, which is freed when it is dropped.
    pub fn block(&self, kind: Kind, dim: (usize, usize)) -> Result<Block> {
        self.block_from(Self::allocate, kind, dim)
    }

    /// The same from the pool.
    pub fn temporary(&self, kind: Kind, dim: (usize, usize)) -> Result<Block> {
        self.block_from(Self::take, kind, dim)
    }

    /// At least `bytes` bytes, with unspecified values.
    pub fn pinned(&self, bytes: usize) -> Result<Pinned> {
        Ok(Pinned(self.take(Space::Pinned, bytes)?, self.clone()))
    }

    fn block_from(
        &self,
        source: fn(&Self, Space, usize) -> Result<Memory>,
        kind: Kind,
        (rows, cols): (usize, usize),
    ) -> Result<Block> {
        if rows.max(cols) > i32::MAX as usize {
            return Err(Error::Failed(format!(
                "{rows}x{cols} on one GPU; CUDA's libraries count rows and columns in 31 bits"
            )));
        }
        let bytes = (rows * cols).saturating_mul(kind.bytes()).min(isize::MAX as usize);
        let (memory, hazards) = (source(self, Space::Device, bytes)?, Mutex::default());
        let buffer = Arc::new(Buffer { memory, kind, stride: rows, hazards, device: self.clone() });
        Ok(Block { buffer, area: (0..rows, 0..cols) })
    }
}

impl Block {
    /// Its rows and columns.
    pub(crate) fn dim(&self) -> (usize, usize) {
        (self.area.0.len(), self.area.1.len())
    }

    /// The size of its entries.
    pub(crate) fn bytes(&self) -> usize {
        self.area.0.len() * self.area.1.len() * self.buffer.kind.bytes()
    }

    /// A part of it that is not empty.
    pub fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let inside = |whole: &Range<usize>, part: Range<usize>| {
            assert!(!part.is_empty() && part.end <= whole.len());
            whole.start + part.start..whole.start + part.end
        };
        let area = (inside(&self.area.0, rows), inside(&self.area.1, cols));
        Self { buffer: Arc::clone(&self.buffer), area }
    }

    /// The device's address of its first entry.
    pub fn address(&self) -> usize {
        let Buffer { memory, kind, stride, .. } = &*self.buffer;
        memory.address() + (self.area.0.start + self.area.1.start * stride) * kind.bytes()
    }

    pub(crate) fn raw(&self) -> Raw {
        let (rows, cols) = self.dim();
        Raw { address: self.address(), rows, cols, stride: self.buffer.stride }
    }
}

impl Pinned {
    /// Its first byte.
    pub fn start(&self) -> NonNull<u8> {
        NonNull::new(std::ptr::with_exposed_provenance_mut(self.0.address()))
            .expect("it was allocated")
    }
}
