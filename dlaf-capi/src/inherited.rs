//! Settings that dlaf's threads would inherit from the caller's, and that are set aside meanwhile.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{self, NonNull};

use crate::foreign_symbol;

/// Room for any platform's `fenv_t`.
type Environment = [u64; 16];

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

/// While this lives, the thread has IEEE's default arithmetic. A program may trap on NaN, by which
/// dlaf detects bad input, or flush small numbers to zero.
pub struct DefaultArithmetic(Environment);

impl DefaultArithmetic {
    pub fn new() -> Self {
        const FE_DFL_ENV: *const Environment = ptr::without_provenance(usize::MAX);
        let mut saved = Environment::default();
        // SAFETY: there is room, and the default is what Rust assumes.
        unsafe {
            fegetenv(&mut saved);
            fesetenv(FE_DFL_ENV);
        }
        Self(saved)
    }
}

impl Drop for DefaultArithmetic {
    fn drop(&mut self) {
        // SAFETY: it is the caller's own, and nothing that we do later rounds or raises a trap.
        unsafe { fesetenv(&self.0) };
    }
}

/// While this lives, the thread may run on all of OpenMP's places. `OMP_PROC_BIND` pins it to one.
pub struct AllPlaces(libc::cpu_set_t);

const SET_BYTES: usize = size_of::<libc::cpu_set_t>();

impl AllPlaces {
    /// There is nothing to do without OpenMP.
    pub fn new() -> Option<Self> {
        type Found = NonNull<c_void>;
        // SAFETY: these are the signatures in OpenMP 4.5, and every buffer has the room asked for.
        unsafe {
            let places = transmute::<Found, extern "C" fn() -> c_int>(foreign_symbol(
                c"omp_get_num_places",
            )?);
            let length = transmute::<Found, extern "C" fn(c_int) -> c_int>(foreign_symbol(
                c"omp_get_place_num_procs",
            )?);
            let list = transmute::<Found, extern "C" fn(c_int, *mut c_int)>(foreign_symbol(
                c"omp_get_place_proc_ids",
            )?);
            let mut before = zeroed();
            (libc::sched_getaffinity(0, SET_BYTES, &mut before) == 0).then_some(())?;
            let mut all = before;
            for place in 0..places() {
                let mut cores = vec![0; length(place) as usize];
                list(place, cores.as_mut_ptr());
                for core in cores.into_iter().filter(|&core| core < libc::CPU_SETSIZE) {
                    libc::CPU_SET(core as usize, &mut all);
                }
            }
            libc::sched_setaffinity(0, SET_BYTES, &all);
            Some(Self(before))
        }
    }
}

impl Drop for AllPlaces {
    fn drop(&mut self) {
        // SAFETY: the set has that size.
        unsafe { libc::sched_setaffinity(0, SET_BYTES, &self.0) };
    }
}
