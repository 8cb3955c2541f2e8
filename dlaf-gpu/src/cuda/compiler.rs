//! Compiles our kernels with NVRTC, which needs no GPU.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use parking_lot::Mutex;

use super::kernels::{Program, scalar_name};
use super::library::{Library, call};
use crate::{Error, Kind, Result};

pub static LIBRARY: OnceLock<Library> = OnceLock::new();
pub const SYMBOLS: &[&str] = &[
    "nvrtcGetNumSupportedArchs",
    "nvrtcGetSupportedArchs",
    "nvrtcCreateProgram",
    "nvrtcDestroyProgram",
    "nvrtcCompileProgram",
    "nvrtcGetProgramLogSize",
    "nvrtcGetProgramLog",
    "nvrtcGetCUBINSize",
    "nvrtcGetCUBIN",
    "nvrtcGetPTXSize",
    "nvrtcGetPTX",
];

fn check(status: nvrtcResult) -> Result<()> {
    match status {
        nvrtcResult::NVRTC_SUCCESS => Ok(()),
        _ => Err(Error::Failed(format!("CUDA's NVRTC failed: {status:?}"))),
    }
}

/// A program for a compute capability, such as 90 for 9.0. The library must have been chosen.
///
/// Compiling takes up to a second, so a process does it once for all its runtimes and devices.
pub fn image(capability: c_int, program: Program, kind: Kind) -> Result<Arc<[u8]>> {
    type Images = BTreeMap<(c_int, Program, Kind), Arc<[u8]>>;
    static IMAGES: Mutex<Images> = Mutex::new(BTreeMap::new());
    Ok(Arc::clone(match IMAGES.lock().entry((capability, program, kind)) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(compile(capability, program, kind)?.into()),
    }))
}

/// The nearest capability that NVRTC knows and that the device can run.
pub fn target(capability: c_int) -> Result<c_int> {
    architectures()?.into_iter().filter(|&known| known <= capability).max().ok_or_else(|| {
        let (major, minor) = (capability / 10, capability % 10);
        Error::Failed(format!(
            "this release of CUDA does not support GPUs of compute capability {major}.{minor}"
        ))
    })
}

/// The result is a CUBIN, because a driver refuses the PTX of a later release than its own. Only a
/// device that NVRTC does not know gets PTX, and its driver is then the later one.
fn compile(capability: c_int, program: Program, kind: Kind) -> Result<Vec<u8>> {
    let nearest = target(capability)?;
    let exact = nearest == capability;
    let text = |text: &str| CString::new(text).expect("it holds no NUL");
    let source = text(program.source());
    let options = [
        &format!("--gpu-architecture={}_{nearest}", if exact { "sm" } else { "compute" }),
        &format!("-DSCALAR={}", scalar_name(kind)),
        &format!("--fmad={}", !program.rounds_like_the_host()),
        "--std=c++17",
        "--device-as-default-execution-space",
        "--ftz=false",
    ]
    .map(text);
    let options = options.each_ref().map(|option| option.as_ptr());

    let mut program = Compilation(null_mut());
    // SAFETY: all strings end in NUL and outlive the calls, and the program is made first.
    unsafe {
        let name = c"kernels.cu".as_ptr();
        check(call!(nvrtcCreateProgram(&mut program.0, source.as_ptr(), name, 0, null(), null())))?;
        let status =
            call!(nvrtcCompileProgram(program.0, options.len() as c_int, options.as_ptr()));
        if status != nvrtcResult::NVRTC_SUCCESS {
            let log = program.output(
                |p, length| call!(nvrtcGetProgramLogSize(p, length)),
                |p, bytes| call!(nvrtcGetProgramLog(p, bytes)),
            )?;
            let log = String::from_utf8_lossy(&log);
            let log = log.trim_end_matches(['\0', '\n']);
            return Err(Error::Failed(format!("CUDA's NVRTC failed with {status:?}: {log}")));
        }
        match exact {
            true => program.output(
                |p, length| call!(nvrtcGetCUBINSize(p, length)),
                |p, bytes| call!(nvrtcGetCUBIN(p, bytes)),
            ),
            false => program.output(
                |p, length| call!(nvrtcGetPTXSize(p, length)),
                |p, bytes| call!(nvrtcGetPTX(p, bytes)),
            ),
        }
    }
}

fn architectures() -> Result<Vec<c_int>> {
    let mut count = 0;
    // SAFETY: the list has the length that the first call gives.
    unsafe {
        check(call!(nvrtcGetNumSupportedArchs(&mut count)))?;
        let mut list = vec![0; count as usize];
        check(call!(nvrtcGetSupportedArchs(list.as_mut_ptr()))).map(|()| list)
    }
}

struct Compilation(nvrtcProgram);

impl Compilation {
    /// `size` must give the number of bytes that `get` writes.
    fn output(
        &self,
        size: impl FnOnce(nvrtcProgram, *mut usize) -> nvrtcResult,
        get: impl FnOnce(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut length = 0;
        check(size(self.0, &mut length))?;
        let mut bytes = vec![0u8; length];
        check(get(self.0, bytes.as_mut_ptr().cast())).map(|()| bytes)
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the program is live.
            unsafe { call!(nvrtcDestroyProgram(&mut self.0)) };
        }
    }
}
