//! One GPU: its primary context, its kernels, its memory and its events.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cust::device::{Device, DeviceAttribute};
use cust::memory::DeviceBuffer;
use cust::sys::{CU_MEMHOSTALLOC_PORTABLE, CUcontext};

use super::event::Marker;
use super::libcuda::{self, Explain};
use super::modules::Modules;
use super::stream::Queue;
use crate::Result;
use crate::driver::{Allocation, Driver, Event, Space, Stream};

/// The device's thread holds this until it has freed all that was made from it.
pub struct Gpu {
    name: String,
    /// `cust`'s `Context` would replace the thread's current one.
    context: CUcontext,
    modules: Arc<Modules>,
    max_pitch: usize,
}

// SAFETY: the driver's handles may be used by any threads at once.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

impl Gpu {
    pub fn open(index: u32) -> Result<Self> {
        let doing = &format!("opening device {index}");
        let device = Device::get_device(index).explain(doing)?;
        let name = device.name().explain(doing)?;
        let max_pitch = device.get_attribute(DeviceAttribute::MaxPitch).explain(doing)? as usize;
        let modules = Arc::new(Modules::new(device, doing)?);

        let mut context = null_mut();
        // It is never released: a CUDA-aware MPI uses it until `MPI_Finalize`, which may come last of all.
        // SAFETY: the device exists.
        unsafe { libcuda::cuDevicePrimaryCtxRetain(&mut context, device.as_raw()) }
            .explain(doing)?;
        Ok(Self { name, context, modules, max_pitch })
    }
}

impl Driver for Gpu {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn push_context(&self) -> Result<()> {
        // SAFETY: the context is retained.
        unsafe { libcuda::cuCtxPushCurrent_v2(self.context) }.explain("entering a context")
    }

    fn pop_context(&self) {
        // SAFETY: it undoes this thread's push.
        let _ = unsafe { libcuda::cuCtxPopCurrent_v2(&mut null_mut()) };
    }

    fn allocate(&self, space: Space, bytes: usize) -> Result<Box<dyn Allocation>> {
        match space {
            Space::Device => {
                // SAFETY: the host never reads it.
                let buffer = unsafe { DeviceBuffer::<u8>::uninitialized(bytes) };
                Ok(Box::new(buffer.explain_taking(bytes, "allocating device memory")?))
            }
            Space::Pinned => {
                let mut start = null_mut();
                // SAFETY: it only writes `start`. `cust`'s `LockedBuffer` takes no flags.
                unsafe { libcuda::cuMemHostAlloc(&mut start, bytes, CU_MEMHOSTALLOC_PORTABLE) }
                    .explain_taking(bytes, "allocating pinned memory")?;
                Ok(Box::new(Locked(start.expose_provenance())))
            }
        }
    }

    fn stream(&self, high_priority: bool) -> Result<Box<dyn Stream>> {
        Ok(Box::new(Queue::new(high_priority, Arc::clone(&self.modules), self.max_pitch)?))
    }

    fn event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(Marker::new()?))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let modules = self.modules.take();
        match self.push_context() {
            Ok(()) => {
                drop(modules);
                self.pop_context();
            }
            Err(_) => std::mem::forget(modules),
        }
    }
}

impl Allocation for DeviceBuffer<u8> {
    fn address(&self) -> usize {
        self.as_device_ptr().as_raw() as usize
    }
}

struct Locked(usize);

impl Allocation for Locked {
    fn address(&self) -> usize {
        self.0
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        let start = std::ptr::with_exposed_provenance_mut::<c_void>(self.0);
        // SAFETY: it came from `cuMemHostAlloc`, and no copy uses it any more.
        let _ = unsafe { libcuda::cuMemFreeHost(start) };
    }
}
