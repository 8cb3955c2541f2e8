//! Keeping an OpenMP runtime, which the program or its BLAS may have loaded, from ruling our threads.
#![allow(unsafe_code)]

use std::ffi::c_int;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::Library;

/// While this lives, the thread may run on all of OpenMP's places, and so may the threads that it
/// starts, for good. `OMP_PROC_BIND` pins a program's first thread to one place as soon as it loads.
pub struct AllPlaces {
    before: Option<CpuSet>,
}

impl AllPlaces {
    pub fn enter() -> Self {
        let before = sched_getaffinity(None).ok();
        if let Some((mut all, cores)) = before.zip(cores_of_places()) {
            let cores = cores.into_iter().filter_map(|core| usize::try_from(core).ok());
            cores.filter(|&core| core < CpuSet::MAX_CPU).for_each(|core| all.set(core));
            let _ = sched_setaffinity(None, &all);
            return Self { before };
        }
        Self { before: None }
    }
}

impl Drop for AllPlaces {
    fn drop(&mut self) {
        self.before.iter().for_each(|before| _ = sched_setaffinity(None, before));
    }
}

/// There are none without OpenMP.
fn cores_of_places() -> Option<Vec<c_int>> {
    let name = c"omp_get_num_places";
    let global = Some(Library::GLOBAL).filter(|library| library.has(name));
    let library = global.or_else(|| Library::hidden("omp", name))?;
    // SAFETY: these are the signatures in OpenMP 4.5, and each list has the room asked for.
    unsafe {
        let places: extern "C" fn() -> c_int = library.find(name)?;
        let length: extern "C" fn(c_int) -> c_int = library.find(c"omp_get_place_num_procs")?;
        let list: unsafe extern "C" fn(c_int, *mut c_int) =
            library.find(c"omp_get_place_proc_ids")?;
        let cores_of = |place| {
            let mut cores = vec![0; length(place) as usize];
            list(place, cores.as_mut_ptr());
            cores
        };
        Some((0..places()).flat_map(cores_of).collect())
    }
}

/// Holds the calling thread's OpenMP at one thread. An OpenMP build of BLAS takes its number
/// of threads from the thread that calls it.
pub fn start_no_teams() {
    // SAFETY: these are the signatures in OpenMP.
    let functions: Option<(extern "C" fn(c_int), extern "C" fn() -> c_int)> = unsafe {
        let library = Library::GLOBAL;
        library.find(c"omp_set_num_threads").zip(library.find(c"omp_get_max_threads"))
    };
    if let Some((set_threads, threads)) = functions {
        let _kept = AllPlaces { before: sched_getaffinity(None).ok() };
        set_threads(1);
        // LLVM's and Intel's runtimes pin a thread when it first asks, as BLAS is going to.
        threads();
    }
}
