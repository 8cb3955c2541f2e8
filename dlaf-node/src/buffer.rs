//! Aligned memory, pooled or not.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Pod;
use dlaf_pool::{Lease, Pool, size_class};

use crate::{Error, Result};

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// The most that idle buffers of one runtime hold together.
const IDLE_BYTES: usize = 256 << 20;
/// Up to this much stays idle even while buffers of other sizes are being made.
const SPARE_BYTES: usize = 16 << 20;
/// While all temporaries together are smaller, fresh pages would cost more than holes do.
const TIDY_BYTES: usize = 64 << 20;

/// Initialised bytes that start on a cache line, so kernels see the same alignment in every run.
pub struct Buffer {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a buffer owns its bytes, and hands them out only as raw pointers or through `&mut`.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let refused = || Error::OutOfMemory(bytes as u128);
        let align = if bytes >= 2 * HUGE_PAGE { HUGE_PAGE } else { CACHE_LINE };
        let layout = Layout::from_size_align(bytes.max(1), align).map_err(|_| refused())?;
        // SAFETY: the layout is not empty, and the later calls stay inside the allocation.
        unsafe {
            let start = crate::with_room(bytes, || alloc::alloc(layout))?;
            let start = NonNull::new(start).ok_or_else(refused)?;
            #[cfg(target_os = "linux")]
            if align == HUGE_PAGE {
                libc::madvise(start.as_ptr().cast(), bytes, libc::MADV_HUGEPAGE);
            }
            let buffer = Self { start, layout };
            crate::commit(bytes, |chunk| start.add(chunk.start).write_bytes(0, chunk.len()))?;
            Ok(buffer)
        }
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

/// A buffer that the pool drops only to make room for one of another size.
struct Temporary {
    buffer: Buffer,
    /// The bytes of all the temporaries of its pool, idle or not.
    total: Arc<AtomicUsize>,
}

impl Drop for Temporary {
    /// The allocator would keep its pages as a hole that a larger buffer cannot use, and so the peak
    /// would depend on the order in which tasks have ended.
    fn drop(&mut self) {
        let (Buffer { start, layout }, page) = (&self.buffer, rustix::param::page_size());
        let total = self.total.fetch_sub(layout.size(), Ordering::Relaxed);
        let skipped = start.align_offset(page);
        let whole_pages = layout.size().saturating_sub(skipped) / page * page;
        if whole_pages > 0 && total > TIDY_BYTES {
            // SAFETY: these pages lie inside the buffer, whose bytes nobody reads any more.
            unsafe {
                libc::madvise(start.as_ptr().add(skipped).cast(), whole_pages, libc::MADV_DONTNEED)
            };
        }
    }
}

/// The temporary buffers of one runtime, pooled by size class.
#[derive(Clone)]
pub struct Buffers {
    pool: Arc<Pool<usize, Temporary>>,
    total: Arc<AtomicUsize>,
}

impl Default for Buffers {
    fn default() -> Self {
        // Under a limit on its address space, the program may need what would lie idle here.
        let spare = crate::room().map_or(IDLE_BYTES, |room| (room / 16) as usize);
        Self { pool: Pool::new(IDLE_BYTES.min(spare)), total: Arc::default() }
    }
}

impl Buffers {
    /// At least `bytes` bytes, holding whatever their last user left.
    pub fn take(&self, bytes: usize) -> Result<Pooled> {
        let class = size_class(bytes);
        let make = || {
            // Otherwise what one stage has left idle would add to the peak of the next.
            self.pool.shed(class, SPARE_BYTES);
            let buffer = Buffer::zeroed(class)?;
            self.total.fetch_add(buffer.layout.size(), Ordering::Relaxed);
            Ok(Temporary { buffer, total: Arc::clone(&self.total) })
        };
        self.pool.lease(class, class, make).map(Pooled)
    }
}

/// A buffer that returns to its pool when dropped.
pub struct Pooled(Lease<usize, Temporary>);

impl Pooled {
    pub fn start(&self) -> NonNull<u8> {
        self.0.buffer.start
    }

    pub fn slice<T: Pod>(&mut self, len: usize) -> &mut [T] {
        let Buffer { start, layout } = &self.0.buffer;
        // SAFETY: the bytes are initialised, and `&mut self` keeps them to ourselves.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start.as_ptr(), layout.size()) };
        bytemuck::cast_slice_mut(&mut bytes[..len * size_of::<T>()])
    }
}
