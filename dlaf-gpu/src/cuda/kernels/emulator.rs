//! For tests: the kernels, built for the host with `emulator.cpp`.

use std::ffi::{c_int, c_uint, c_void};
use std::process::Command;
use std::ptr::NonNull;

use super::{Launch, Limits, Plan, Program, scalar_name};
use crate::conformance::cases::KINDS;
use crate::cuda::library::Library;
use crate::driver::{Extras, Raw};
use crate::{Kind, Report, Routine};

/// A library for each scalar. Only one thread may use it.
pub struct Emulator([Library; 4]);

impl Emulator {
    pub fn build() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |kind| folder.path().join(scalar_name(kind));
        let compile = |kind| {
            Command::new(std::env::var("CXX").unwrap_or("c++".into()))
                .args(["-std=c++17", "-O1", "-ffp-contract=off", "-shared", "-fPIC", "-pthread"])
                .arg(format!("-DSCALAR={}", scalar_name(kind)))
                .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/cuda/kernels/emulator.cpp"))
                .arg("-o")
                .arg(file(kind))
                .spawn()
                .expect("a C++ compiler is installed")
        };
        assert!(KINDS.map(compile).iter_mut().all(|child| child.wait().unwrap().success()));
        Self(KINDS.map(|kind| Library::open(file(kind).to_str().unwrap()).unwrap()))
    }

    /// On a device of random limits. The blocks must be the host's memory.
    pub unsafe fn run(&self, kind: Kind, op: &Routine<Raw>) -> Report {
        let shared_bytes = [44 << 10, 223 << 10][fastrand::usize(..2)];
        let processors = if fastrand::bool() { 132 } else { fastrand::usize(1..6) };
        let limits = Limits { processors, shared_bytes };
        let bytes = Plan::of(kind, op, limits, Extras::default()).workspace_bytes;
        let mut workspace = vec![u128::MAX; bytes.div_ceil(16) + 64];
        let mut words = vec![0u64; op.report_words(|block| (block.rows, block.cols))];
        let extras = Extras {
            workspace: workspace.as_mut_ptr().expose_provenance(),
            workspace_bytes: bytes,
            report: words.as_mut_ptr().expose_provenance(),
        };
        for mut launch in Plan::of(kind, op, limits, extras).launches {
            if launch.program == Program::Entrywise {
                let most = [1, 2, u32::MAX][fastrand::usize(..3)];
                launch.grid = (launch.grid.0.min(most), launch.grid.1.min(most));
            }
            let resident =
                if launch.cooperative { limits.processors } else { fastrand::usize(1..5) };
            assert!(launch.shared_bytes <= shared_bytes);
            // SAFETY: the caller answers for the blocks.
            assert!(unsafe { self.launch(&launch, resident) }, "{launch:?}");
        }
        assert!(workspace[bytes.div_ceil(16)..].iter().all(|&word| word == u128::MAX));
        Report(words)
    }

    /// With so many blocks resident at a time. Tells whether it has ended in good order.
    pub unsafe fn launch(&self, launch: &Launch, resident: usize) -> bool {
        #[repr(C)]
        struct Pair(u32, u32);
        type Symbol = NonNull<c_void>;
        type Emulate = unsafe extern "C" fn(Symbol, *const u64, Pair, usize, c_int, c_uint) -> bool;

        let symbol = |name: String| self.0[launch.kind as usize].symbol(&name).unwrap();
        let [run, size] = ["run", "size"].map(|what| symbol(format!("{what}_{}", launch.kernel)));
        let (grid, parameter) = (Pair(launch.grid.0, launch.grid.1), &launch.parameter[..]);
        let seats = resident.min((grid.0 * grid.1) as usize) as c_int;
        // SAFETY: these are their types, and the caller answers for the blocks.
        unsafe {
            assert_eq!(size.cast::<usize>().read(), size_of_val(parameter));
            let emulate = std::mem::transmute::<Symbol, Emulate>(symbol("emulate".into()));
            emulate(run, parameter.as_ptr(), grid, launch.shared_bytes, seats, fastrand::u32(..))
        }
    }
}
