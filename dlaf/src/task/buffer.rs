//! Aligned memory, pooled or not.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;
use dlaf_pool::{Lease, Pool, size_class};

use crate::{Error, Result, node};

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// The most that idle buffers of one runtime hold together.
const IDLE_BYTES: usize = 256 << 20;
/// Up to this much stays idle even while buffers of other sizes are being made.
const SPARE_BYTES: usize = 16 << 20;

/// Initialised bytes that start on a cache line, so kernels see the same alignment in every run.
pub(crate) struct Buffer {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a buffer owns its bytes, and hands them out only as raw pointers or through `&mut`.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let refused = || Error::out_of_memory(bytes as u128);
        let align = if bytes >= 2 * HUGE_PAGE { HUGE_PAGE } else { CACHE_LINE };
        let layout = Layout::from_size_align(bytes.max(1), align).map_err(|_| refused())?;
        // SAFETY: the layout is not empty, and the later calls stay inside the allocation.
        unsafe {
            let start = node::with_room(bytes, || alloc::alloc(layout))?;
            let start = NonNull::new(start).ok_or_else(refused)?;
            #[cfg(target_os = "linux")]
            if align == HUGE_PAGE {
                libc::madvise(start.as_ptr().cast(), bytes, libc::MADV_HUGEPAGE);
            }
            let buffer = Self { start, layout };
            node::commit(bytes, |chunk| start.add(chunk.start).write_bytes(0, chunk.len()))?;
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

/// The temporary buffers of one runtime, pooled by size class.
#[derive(Clone)]
pub(crate) struct Buffers(Arc<Pool<usize, Buffer>>);

impl Default for Buffers {
    fn default() -> Self {
        // Under a limit on its address space, the program may need what would lie idle here.
        let spare = node::room().map_or(IDLE_BYTES, |room| (room / 16) as usize);
        Self(Pool::new(IDLE_BYTES.min(spare)))
    }
}

impl Buffers {
    /// At least `bytes` bytes, holding whatever their last user left.
    pub fn take(&self, bytes: usize) -> Result<Pooled> {
        let class = size_class(bytes);
        let make = || {
            // Otherwise what one stage has left idle would add to the peak of the next.
            self.0.shed(class, SPARE_BYTES);
            Buffer::zeroed(class)
        };
        self.0.lease(class, class, make).map(Pooled)
    }
}

/// A buffer that returns to its pool when dropped.
pub(crate) struct Pooled(Lease<usize, Buffer>);

impl Pooled {
    pub fn start(&self) -> NonNull<u8> {
        self.0.start
    }

    pub fn slice<T: Pod>(&mut self, len: usize) -> &mut [T] {
        let Buffer { start, layout } = &*self.0;
        // SAFETY: the bytes are initialised, and `&mut self` keeps them to ourselves.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start.as_ptr(), layout.size()) };
        bytemuck::cast_slice_mut(&mut bytes[..len * size_of::<T>()])
    }
}
