//! Holding BLAS at one thread while calls are in flight, and giving the host's setting back.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI32, Ordering};

use dlaf_node::Library;
use parking_lot::Mutex;

/// The setting belongs to the process, so the count of those who hold it must too.
static HELD: Mutex<Held> = Mutex::new(Held { holders: 0, host_threads: Vec::new() });

struct Held {
    holders: usize,
    /// The controls that have been set, and what they were.
    host_threads: Vec<(&'static Control, c_int)>,
}

struct Control {
    get: extern "C" fn() -> c_int,
    set: extern "C" fn(c_int),
    /// If there is this flag, the control has no say until the host has used it.
    used: Option<&'static AtomicI32>,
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
    let find = |get, set, used| {
        // SAFETY: these functions are `int f(void)` and `void f(int)`.
        unsafe {
            Some(Control { get: Library::GLOBAL.find(get)?, set: Library::GLOBAL.find(set)?, used })
        }
    };
    let openblas = |used| find(c"openblas_get_num_threads", c"openblas_set_num_threads", used);
    let openblas = match openblas_threading() {
        // Such a build follows each worker's own setting, and is best left so. But once the host has
        // used the control, a recent one follows that, and waits for ever for a team that a worker lacks.
        Some(Threading::OpenMp) => {
            // SAFETY: the flag is an `int` in a library that stays loaded.
            let used = unsafe { Library::GLOBAL.find(c"blas_is_num_threads_set_explicitly") };
            used.and_then(|used| openblas(Some(used)))
        }
        _ => openblas(None),
    };
    openblas.into_iter().chain(find(c"MKL_Get_Max_Threads", c"MKL_Set_Num_Threads", None)).collect()
});

/// While one of these lives, BLAS runs on its caller's thread alone.
pub struct SerialBlas(());

impl SerialBlas {
    pub fn hold() -> Self {
        let mut held = HELD.lock();
        held.holders += 1;
        if held.holders == 1 {
            let has_a_say = |control: &&Control| {
                control.used.is_none_or(|used| used.load(Ordering::Relaxed) != 0)
            };
            held.host_threads = CONTROLS
                .iter()
                .filter(has_a_say)
                .map(|control| (control, (control.get)()))
                .collect();
            held.host_threads.iter().for_each(|(control, _)| (control.set)(1));
        }
        Self(())
    }
}

impl Drop for SerialBlas {
    fn drop(&mut self) {
        let mut held = HELD.lock();
        held.holders -= 1;
        if held.holders == 0 {
            held.host_threads.iter().for_each(|&(control, host)| (control.set)(host));
        }
    }
}
