//! One GPU: its primary context, its kernels, its memory and its events.

use std::ffi::c_void;
use std::ptr::null_mut;

use cust::device::{Device, DeviceAttribute};
use cust::memory::DeviceBuffer;
use cust::module::Module;
use cust::sys::{CU_MEMHOSTALLOC_PORTABLE, CUcontext, CUfunction};

use super::event::Marker;
use super::libcuda::{self, Explain};
use super::stream::Queue;
use super::{compiler, kernels};
use crate::Result;
use crate::driver::{Allocation, Driver, Event, Space, Stream};

/// The device's thread holds this until it has freed all that was made from it.
pub struct Gpu {
    name: String,
    device: Device,
    /// `cust`'s `Context` would replace the thread's current one.
    context: CUcontext,
    module: Option<Module>,
    functions: Vec<CUfunction>,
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
        let attribute = |which| device.get_attribute(which).explain(doing);
        let max_pitch = attribute(DeviceAttribute::MaxPitch)? as usize;
        let major = attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        let image =
            compiler::image(10 * major + attribute(DeviceAttribute::ComputeCapabilityMinor)?)?;

        let mut context = null_mut();
        // SAFETY: the device exists, and dropping `Self` releases the context.
        unsafe { libcuda::cuDevicePrimaryCtxRetain(&mut context, device.as_raw()) }
            .explain(doing)?;
        let mut gpu = Self { name, device, context, module: None, functions: vec![], max_pitch };
        gpu.push_context()?;
        let loaded = gpu.load(&image);
        gpu.pop_context();
        loaded.map(|()| gpu)
    }

    fn load(&mut self, image: &[u8]) -> Result<()> {
        let doing = "loading our kernels";
        // The driver tells a CUBIN from PTX by itself.
        let module = self.module.insert(Module::from_cubin(image, &[]).explain(doing)?);
        for name in kernels::NAMES {
            self.functions.push(module.get_function(name).explain(doing)?.to_raw());
        }
        Ok(())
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
        Ok(Box::new(Queue::new(high_priority, self.functions.clone(), self.max_pitch)?))
    }

    fn event(&self) -> Result<Box<dyn Event>> {
        Ok(Box::new(Marker::new()?))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let module = self.module.take();
        match self.push_context() {
            Ok(()) => {
                drop(module);
                self.pop_context();
            }
            Err(_) => std::mem::forget(module),
        }
        // SAFETY: it undoes our own retain. The context lives on for any other user.
        let _ = unsafe { libcuda::cuDevicePrimaryCtxRelease_v2(self.device.as_raw()) };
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
