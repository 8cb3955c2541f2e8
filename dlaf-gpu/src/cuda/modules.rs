//! Our kernels on one device. Each program is compiled and loaded when it is first needed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_int;
use std::ptr::null_mut;

use cust::device::{Device, DeviceAttribute};
use cust::module::Module;
use cust::sys::{CUdevice_attribute, CUfunction, CUfunction_attribute, CUstream};
use parking_lot::Mutex;

use super::compiler;
use super::kernels::{BLOCK, Launch, Limits, Program};
use super::libcuda::{self, Explain, SMALL_BYTES};
use crate::{Kind, Result};

/// No kernel that has dynamic shared memory has more than this of the static kind.
const STATIC_BYTES: usize = 4 << 10;

pub struct Modules {
    pub limits: Limits,
    capability: c_int,
    loaded: Mutex<BTreeMap<(Program, Kind), Loaded>>,
}

// SAFETY: the driver's handles may be used by any threads at once.
unsafe impl Send for Modules {}
// SAFETY: as above.
unsafe impl Sync for Modules {}

/// A module, and its kernels in the order of their names.
type Loaded = (Module, Vec<CUfunction>);

impl Modules {
    /// Fails if NVRTC cannot compile for the device.
    pub fn new(device: Device, doing: &str) -> Result<Self> {
        let attribute = |which| device.get_attribute(which).explain(doing);
        let capability = 10 * attribute(DeviceAttribute::ComputeCapabilityMajor)?
            + attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        compiler::target(capability)?;
        let (mut shared, which) =
            (0, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
        // SAFETY: it only writes `shared`.
        unsafe { libcuda::cuDeviceGetAttribute(&mut shared, which, device.as_raw()) }
            .explain(doing)?;
        let limits = Limits {
            processors: attribute(DeviceAttribute::MultiprocessorCount)? as usize,
            shared_bytes: shared as usize - STATIC_BYTES,
        };
        Ok(Self { limits, capability, loaded: Mutex::default() })
    }

    pub fn function(&self, &Launch { program, kernel, kind, .. }: &Launch) -> Result<CUfunction> {
        let place = program.kernels().iter().position(|&name| name == kernel);
        let place = place.expect("the program has the kernel");
        if let Some((_, functions)) = self.loaded.lock().get(&(program, kind)) {
            return Ok(functions[place]);
        }
        // Other programs can be launched while this one is compiled.
        let image = compiler::image(self.capability, program, kind)?;
        Ok(match self.loaded.lock().entry((program, kind)) {
            Entry::Occupied(known) => known.get().1[place],
            Entry::Vacant(new) => new.insert(self.load(program, &image)?).1[place],
        })
    }

    fn load(&self, program: Program, image: &[u8]) -> Result<Loaded> {
        let doing = "loading our kernels";
        // The driver tells a CUBIN from PTX by itself.
        let module = Module::from_cubin(image, &[]).explain_taking(SMALL_BYTES, doing)?;
        let function = |name| module.get_function(name).explain(doing).map(|found| found.to_raw());
        let functions = program.kernels().iter().map(function).collect::<Result<Vec<_>>>()?;
        let most = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        for &function in functions.iter().filter(|_| program.has_dynamic_shared_memory()) {
            // SAFETY: the function is live.
            unsafe { libcuda::cuFuncSetAttribute(function, most, self.limits.shared_bytes as _) }
                .explain(doing)?;
        }
        Ok((module, functions))
    }

    /// # Safety
    ///
    /// The memory that the launch names is the device's until the work has completed.
    pub unsafe fn launch(&self, stream: CUstream, mut launch: Launch) -> Result<()> {
        let (function, (x, y)) = (self.function(&launch)?, launch.grid);
        let (shared, mut parameters) =
            (launch.shared_bytes as _, [launch.parameter.as_mut_ptr().cast()]);
        let parameters = parameters.as_mut_ptr();
        // SAFETY: this is the kernel's one parameter, which the driver copies before it returns.
        #[rustfmt::skip]
        let status = unsafe {
            match launch.cooperative {
                true => libcuda::cuLaunchCooperativeKernel(
                    function, x, y, 1, BLOCK.0, BLOCK.1, 1, shared, stream, parameters,
                ),
                false => libcuda::cuLaunchKernel(
                    function, x, y, 1, BLOCK.0, BLOCK.1, 1, shared, stream, parameters, null_mut(),
                ),
            }
        };
        status.explain_taking(SMALL_BYTES, "launching a kernel")
    }

    /// Takes the modules out. They may be dropped only while their context is current.
    pub fn take(&self) -> impl Sized + use<> {
        std::mem::take(&mut *self.loaded.lock())
    }
}
