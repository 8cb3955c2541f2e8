//! Tiles: handles to dense blocks, each with a queue of accesses.
//!
//! Soundness rests on one rule: handles whose entries overlap share a queue. Carving makes disjoint
//! tiles with a queue each, and every other way to a handle keeps the queues or nests in them. A
//! place in a queue is for all of a tile, unless it is reserved for an area that has the handle's entries.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use dlaf_node::{Buffer, Buffers};

use super::access::{Access, GpuAccess};
use super::axis::{Axis, Span, local_spans};
use super::memory::Memory;
use super::place::Place;
use crate::area::Area;
use crate::device::{Gpu, kind_of};
use crate::task::{Mode, Queue};
use crate::{Device, Result, ScalarType};

/// What a handle and its queue take, however small the tile, with the allocator's own bytes.
pub(super) const HANDLE_BYTES: usize = 288;

/// A handle to a dense block. Clones and parts of it share its queue.
#[derive(Clone)]
pub(crate) struct Tile {
    queue: Arc<Queue>,
    /// On a GPU, tiles that lie side by side can be joined, and the result is in all their queues.
    joined: Vec<Arc<Queue>>,
    place: Place,
}

impl Tile {
    /// Zeroed column-major tiles of the given sizes, one after another in one allocation.
    pub fn carve(
        scalar: ScalarType,
        dims: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> Result<Vec<Self>> {
        // Columns that are a multiple of 512 bytes apart fight over a few cache sets.
        let stride = |rows: usize| match (rows * scalar.bytes()) % 512 {
            0 => rows + 64 / scalar.bytes(),
            _ => rows,
        };
        let len: usize = dims.clone().map(|(rows, cols)| stride(rows) * cols).sum();
        let memory = Arc::new(Memory::Owned(Buffer::zeroed(len * scalar.bytes())?));
        let mut end = 0;
        let tile = |dim: (usize, usize)| {
            let offset = end;
            end += stride(dim.0) * dim.1;
            Self::new(scalar, Arc::clone(&memory), offset, dim, stride(dim.0))
        };
        Self::handles(dims.clone().count(), dims.map(tile))
    }

    /// Makes `count` new handles, if there is memory for them. In tiny blocks they far outweigh
    /// the entries.
    pub fn handles(count: usize, tiles: impl Iterator<Item = Self>) -> Result<Vec<Self>> {
        dlaf_node::check_free_memory(count.saturating_mul(HANDLE_BYTES))?;
        let mut handles = Vec::with_capacity(count);
        handles.extend(tiles);
        Ok(handles)
    }

    /// This rank's tiles of a matrix on a GPU, with unspecified entries.
    pub fn carve_on(gpu: &Gpu, scalar: ScalarType, rows: Axis, cols: Axis) -> Result<Vec<Self>> {
        let block = gpu.block(kind_of(scalar), Self::padded(scalar, rows, cols))?;
        let count = rows.local().len() * cols.local().len();
        Self::handles(count, Self::cut(gpu, scalar, OnceLock::from(Ok(block)), rows, cols))
    }

    /// This rank's tiles of a temporary, with unspecified entries.
    pub fn temporaries(
        device: &Device,
        pool: &Buffers,
        scalar: ScalarType,
        (rows, cols): (Axis, Axis),
    ) -> Vec<Self> {
        let pooled =
            |(i, j): (Span, Span)| Self::temporary(pool, scalar, (i.len(), j.len()), false);
        match &device.0 {
            Some(gpu) => Self::cut(gpu, scalar, OnceLock::new(), rows, cols).collect(),
            None => local_spans(rows, cols).map(pooled).collect(),
        }
    }

    /// cuBLAS has its fastest kernels for columns that start on a cache line.
    fn padded(scalar: ScalarType, rows: Axis, cols: Axis) -> (usize, usize) {
        let len = rows.local_len();
        (len.checked_next_multiple_of(128 / scalar.bytes()).unwrap_or(len), cols.local_len())
    }

    /// The tiles are the rectangles of one column-major block, so that one launch can take many.
    fn cut(
        gpu: &Gpu,
        scalar: ScalarType,
        taken: OnceLock<dlaf_gpu::Result<dlaf_gpu::Block>>,
        rows: Axis,
        cols: Axis,
    ) -> impl Iterator<Item = Self> {
        let dim = Self::padded(scalar, rows, cols);
        let memory =
            Arc::new(Memory::OnGpu { kind: kind_of(scalar), dim, gpu: gpu.clone(), taken });
        let offset = move |i, j| rows.local_range(i).start + cols.local_range(j).start * dim.0;
        let tile = move |(i, j)| {
            Self::new(scalar, Arc::clone(&memory), offset(i, j), (i.len(), j.len()), dim.0)
        };
        local_spans(rows, cols).map(tile)
    }

    /// A compact tile of pooled memory, with unspecified entries unless it is `zeroed`.
    pub fn temporary(
        pool: &Buffers,
        scalar: ScalarType,
        dim: (usize, usize),
        zeroed: bool,
    ) -> Self {
        let (bytes, pool) = (dim.0 * dim.1 * scalar.bytes(), pool.clone());
        Self::compact(scalar, Memory::Pooled { bytes, zeroed, pool, taken: OnceLock::new() }, dim)
    }

    pub fn temporary_on(gpu: &Gpu, scalar: ScalarType, dim: (usize, usize)) -> Self {
        Self::compact(
            scalar,
            Memory::OnGpu { kind: kind_of(scalar), dim, gpu: gpu.clone(), taken: OnceLock::new() },
            dim,
        )
    }

    /// A compact temporary on the host, which `gpu` can copy from and to.
    pub fn pinned(gpu: &Gpu, scalar: ScalarType, dim: (usize, usize)) -> Self {
        let bytes = dim.0 * dim.1 * scalar.bytes();
        Self::compact(
            scalar,
            Memory::Pinned { bytes, gpu: gpu.clone(), taken: OnceLock::new() },
            dim,
        )
    }

    /// A column-major block of the user's own.
    ///
    /// # Safety
    ///
    /// It outlives all accesses. Nothing else writes it meanwhile, or reads it if the tile is written.
    #[allow(unsafe_code)]
    pub unsafe fn borrowed(
        start: NonNull<u8>,
        scalar: ScalarType,
        dim: (usize, usize),
        stride: usize,
    ) -> Self {
        Self::new(scalar, Arc::new(Memory::Borrowed(start.expose_provenance())), 0, dim, stride)
    }

    fn compact(scalar: ScalarType, memory: Memory, dim: (usize, usize)) -> Self {
        Self::new(scalar, Arc::new(memory), 0, dim, dim.0)
    }

    fn new(
        scalar: ScalarType,
        memory: Arc<Memory>,
        offset: usize,
        dim: (usize, usize),
        stride: usize,
    ) -> Self {
        let strides = (1, stride);
        let place = Place { memory, offset, dim, strides, transposed: false, scalar };
        Self { queue: Arc::default(), joined: Vec::new(), place }
    }

    /// Takes one place in the queue now, and gives a handle whose accesses all happen inside it. A piece
    /// of a matrix's tile may name an `area` of that matrix in which it lies.
    pub fn reserve(&self, mode: Mode, area: Option<Arc<Area>>) -> Self {
        assert!(self.joined.is_empty());
        Self {
            queue: self.queue.reserve(mode, area),
            joined: Vec::new(),
            place: self.place.clone(),
        }
    }

    pub fn dim(&self) -> (usize, usize) {
        self.place.dim
    }

    pub fn scalar(&self) -> ScalarType {
        self.place.scalar
    }

    pub fn bytes(&self) -> usize {
        self.place.bytes()
    }

    /// The GPU that it is on.
    pub fn gpu(&self) -> Option<&Gpu> {
        if let Memory::OnGpu { gpu, .. } = &*self.place.memory { Some(gpu) } else { None }
    }

    pub fn device(&self) -> Device {
        Device(self.gpu().cloned())
    }

    pub fn is_pinned_for(&self, wanted: &Gpu) -> bool {
        matches!(&*self.place.memory, Memory::Pinned { gpu, .. } if gpu == wanted)
    }

    /// Whether the entries are one run of memory, in column-major order.
    pub fn is_compact(&self) -> bool {
        self.place.is_compact()
    }

    /// Whether its rows are the columns of its memory.
    pub fn is_transposed(&self) -> bool {
        self.place.transposed
    }

    pub fn t(mut self) -> Self {
        let Place { dim, strides, transposed, .. } = &mut self.place;
        (*dim, *strides, *transposed) = ((dim.1, dim.0), (strides.1, strides.0), !*transposed);
        self
    }

    pub fn t_if(self, transpose: bool) -> Self {
        if transpose { self.t() } else { self }
    }

    pub fn part(mut self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let Place { offset, dim, strides, .. } = &mut self.place;
        assert!(!rows.is_empty() && !cols.is_empty() && rows.end <= dim.0 && cols.end <= dim.1);
        *offset += rows.start * strides.0 + cols.start * strides.1;
        *dim = (rows.len(), cols.len());
        self
    }

    pub fn rows(self, rows: Range<usize>) -> Self {
        let cols = 0..self.dim().1;
        self.part(rows, cols)
    }

    pub fn cols(self, cols: Range<usize>) -> Self {
        self.t().rows(cols).t()
    }

    pub fn can_join(&self) -> bool {
        self.gpu().is_some()
    }

    /// The two as one tile, if they are on a GPU and `below` lies just below this one there.
    pub fn above(mut self, below: Self) -> Option<Self> {
        self.gpu()?;
        let ((rows, cols), next) = (self.place.area(), below.place.area());
        let alike = Arc::ptr_eq(&self.place.memory, &below.place.memory)
            && self.is_transposed() == below.is_transposed();
        (alike && (rows.end, cols) == (next.0.start, next.1)).then(|| {
            self.place.dim.0 += below.dim().0;
            self.joined.extend(below.joined.into_iter().chain([below.queue]));
            self
        })
    }

    pub fn read(&self) -> Access<false> {
        Access { place: self.place.clone(), ticket: self.queue.request(Mode::Read) }
    }

    pub fn write(&self) -> Access<true> {
        Access { place: self.place.clone(), ticket: self.queue.request(Mode::Write) }
    }

    /// A read or write of a tile on a GPU, as it is stored there.
    pub fn gpu_access(&self, mode: Mode) -> GpuAccess {
        let (rows, cols) = self.place.area();
        GpuAccess {
            memory: Arc::clone(&self.place.memory),
            area: if self.is_transposed() { (cols, rows) } else { (rows, cols) },
            tickets: self
                .joined
                .iter()
                .chain([&self.queue])
                .map(|queue| queue.request(mode))
                .collect(),
        }
    }
}
