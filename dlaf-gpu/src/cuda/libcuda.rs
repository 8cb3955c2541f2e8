//! The driver's functions, and its errors.
//!
//! `cust` links `libcuda`, and a program that needs that file does not start without it. So each
//! function that we or `cust` call is defined here, and forwards to the library once it is loaded.
//! The linker then finds nothing to take from `libcuda`, and leaves it out.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use cust::error::{CudaError, CudaResult};
use cust::sys::{
    self, CUDA_MEMCPY2D, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction,
    CUfunction_attribute, CUjit_option, CUmodule, CUresult, CUstream,
};

use super::library::Library;
use crate::{Error, Result};

/// What is reported when the driver has no room for a small object, whose size it does not tell.
pub const SMALL_BYTES: usize = 2 << 20;

/// A `CUresult`. It is no enum, because newer drivers have codes that `cust` does not know.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(c_int);

thread_local! {
    /// What the driver said when a function last failed on this thread.
    static FAILURE: Cell<Status> = const { Cell::new(Status::UNKNOWN) };
}

impl Status {
    const UNKNOWN: Self = Self(CUresult::CUDA_ERROR_UNKNOWN as c_int);
    const SUCCESS: Self = Self(CUresult::CUDA_SUCCESS as c_int);
    const OUT_OF_MEMORY: Self = Self(CUresult::CUDA_ERROR_OUT_OF_MEMORY as c_int);
    const STUB: Self = Self(CUresult::CUDA_ERROR_STUB_LIBRARY as c_int);
    const NO_DEVICE: Self = Self(CUresult::CUDA_ERROR_NO_DEVICE as c_int);
    const NOT_FOUND: Self = Self(CUresult::CUDA_ERROR_NOT_FOUND as c_int);
    pub const NOT_READY: Self = Self(CUresult::CUDA_ERROR_NOT_READY as c_int);

    /// What a forwarded function returns. `cust` takes it for an enum, so it gets only codes that it knows.
    fn noted(self) -> Self {
        if self == Self::SUCCESS {
            return self;
        }
        FAILURE.set(self);
        Self::UNKNOWN
    }

    fn failure(self, doing: &str) -> Error {
        let mut text = std::ptr::null();
        // SAFETY: on success it gives a static C string.
        let text = unsafe {
            let found = cuGetErrorString(self.0, &mut text) == Self::SUCCESS && !text.is_null();
            if found { CStr::from_ptr(text).to_string_lossy() } else { "unknown error".into() }
        };
        Error::Failed(format!("CUDA failed in {doing}: {text} (error {})", self.0))
    }
}

/// Turns the driver's errors into ours.
pub trait Explain<T>: Sized {
    fn split(self) -> std::result::Result<T, Status>;

    fn explain(self, doing: &str) -> Result<T> {
        self.split().map_err(|status| status.failure(doing))
    }

    /// For a call that takes `bytes` of memory, or about that many.
    fn explain_taking(self, bytes: usize, doing: &str) -> Result<T> {
        self.split().map_err(|status| match status {
            Status::OUT_OF_MEMORY => Error::OutOfMemory(bytes),
            _ => status.failure(doing),
        })
    }
}

impl Explain<()> for Status {
    fn split(self) -> std::result::Result<(), Status> {
        if self == Self::SUCCESS { Ok(()) } else { Err(FAILURE.get()) }
    }
}

impl Explain<()> for std::result::Result<(), Status> {
    fn split(self) -> Self {
        self
    }
}

impl<T> Explain<T> for CudaResult<T> {
    fn split(self) -> std::result::Result<T, Status> {
        self.map_err(|error| match error {
            CudaError::UnknownError => FAILURE.get(),
            own => Status(own as c_int),
        })
    }
}

/// Loads and starts the driver, if that has not been done.
pub fn start() -> Result<()> {
    let library = library().as_ref().map_err(|why| {
        Error::Failed(format!("no CUDA driver is installed, or it cannot be loaded: {why}"))
    })?;
    if let Some(name) = FORWARDED.iter().find(|name| library.symbol(name).is_none()) {
        return Err(Error::Failed(format!("the CUDA driver is too old: it has no {name}")));
    }
    // SAFETY: it may be called any number of times, from any thread.
    match unsafe { cuInit(0) }.split() {
        Err(Status::NO_DEVICE) => Err(no_device()),
        Err(Status::STUB) => Err(Error::Failed(
            "the CUDA driver that was found is the toolkit's stub; take its folder off LD_LIBRARY_PATH"
                .into(),
        )),
        started => started.explain("starting the driver"),
    }
}

pub fn no_device() -> Error {
    Error::Failed(match std::env::var("CUDA_VISIBLE_DEVICES") {
        Ok(list) => format!("there is no CUDA device; CUDA_VISIBLE_DEVICES is {list:?}"),
        Err(_) => "there is no CUDA device".into(),
    })
}

fn library() -> &'static std::result::Result<Library, String> {
    static LIBRARY: OnceLock<std::result::Result<Library, String>> = OnceLock::new();
    LIBRARY.get_or_init(|| Library::open("libcuda.so.1"))
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        const FORWARDED: &[&str] = &[$(stringify!($name)),*];
        $(
            // A shared library of ours must not offer these to the rest of its process.
            std::arch::global_asm!(concat!(".hidden ", stringify!($name)));

            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $name($($argument: $type),*) -> Status {
                type Function = unsafe extern "C" fn($($type),*) -> Status;
                static FUNCTION: OnceLock<Option<Function>> = OnceLock::new();
                let function = FUNCTION.get_or_init(|| {
                    let address = library().as_ref().ok()?.symbol(stringify!($name))?;
                    // SAFETY: this is its signature.
                    Some(unsafe { std::mem::transmute::<std::ptr::NonNull<c_void>, Function>(address) })
                });
                // SAFETY: the caller keeps the driver's rules.
                function.map_or(Status::NOT_FOUND, |function| unsafe { function($($argument),*) }).noted()
            }

            forward!(@same_as_in_cust $name($($type),*));
        )*
    };
    // It takes a `CUresult`.
    (@same_as_in_cust cuGetErrorString $types:tt) => {};
    (@same_as_in_cust $name:ident $types:tt) => {
        const _: unsafe extern "C" fn $types -> CUresult = sys::$name;
    };
}

forward! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuGetErrorString(status: c_int, text: *mut *const c_char);

    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, index: c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);

    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuCtxPushCurrent_v2(context: CUcontext);
    cuCtxPopCurrent_v2(context: *mut CUcontext);
    cuCtxGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int);

    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemFreeHost(address: *mut c_void);
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: CUstream);

    cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, priority: c_int);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    cuStreamSynchronize(stream: CUstream);
    cuStreamDestroy_v2(stream: CUstream);

    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventQuery(event: CUevent);
    cuEventDestroy_v2(event: CUevent);

    cuModuleLoadDataEx(
        module: *mut CUmodule, image: *const c_void,
        count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void
    );
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    cuLaunchCooperativeKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint,
        stream: CUstream, parameters: *mut *mut c_void
    );
    cuModuleUnload(module: CUmodule);
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint,
        stream: CUstream, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
}
