//! Holding BLAS at one thread while calls are in flight, and giving the host's setting back.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::LazyLock;

use dlaf_node::Library;
use parking_lot::Mutex;

/// The setting belongs to the process, so the count of those who hold it must too.
static HELD: Mutex<Held> = Mutex::new(Held { holders: 0, host_threads: Vec::new() });

struct Held {
    holders: usize,
    /// For each of the controls.
    host_threads: Vec<c_int>,
}

struct Control {
    get: extern "C" fn() -> c_int,
    set: extern "C" fn(c_int),
}

/// How a build of OpenBLAS runs in parallel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Threading {
    Own,
    OpenMp,
}

pub(super) fn openblas_threading() -> Option<Threading> {
    // SAFETY: it is `int f(void)`.
    let kind: extern "C" fn() -> c_int = unsafe { Library::GLOBAL.find(c"openblas_get_parallel")? };
    match kind() {
        1 => Some(Threading::Own),
        2 => Some(Threading::OpenMp),
        _ => None,
    }
}

/// Looked up by name, since which BLAS is linked is settled only when the program is loaded. A
/// host may bring another beside ours.
static CONTROLS: LazyLock<Vec<Control>> = LazyLock::new(|| {
    // An OpenMP build follows each worker's own setting, which restoring the host's would raise.
    let openblas = (openblas_threading() != Some(Threading::OpenMp))
        .then_some((c"openblas_get_num_threads", c"openblas_set_num_threads"));
    let find = |(get, set)| {
        // SAFETY: these functions are `int f(void)` and `void f(int)`.
        unsafe {
            Some(Control { get: Library::GLOBAL.find(get)?, set: Library::GLOBAL.find(set)? })
        }
    };
    let mkl = (c"MKL_Get_Max_Threads", c"MKL_Set_Num_Threads");
    openblas.into_iter().chain([mkl]).filter_map(find).collect()
});

/// While one of these lives, BLAS runs on its caller's thread alone.
pub struct SerialBlas(());

impl SerialBlas {
    pub fn hold() -> Self {
        let mut held = HELD.lock();
        held.holders += 1;
        if held.holders == 1 {
            held.host_threads = CONTROLS.iter().map(|control| (control.get)()).collect();
            CONTROLS.iter().for_each(|control| (control.set)(1));
        }
        Self(())
    }
}

impl Drop for SerialBlas {
    fn drop(&mut self) {
        let mut held = HELD.lock();
        held.holders -= 1;
        if held.holders == 0 {
            CONTROLS
                .iter()
                .zip(&held.host_threads)
                .for_each(|(control, &host)| (control.set)(host));
        }
    }
}
