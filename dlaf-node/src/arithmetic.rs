//! Setting a program's floating-point modes aside.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr;

/// Room for any platform's `fenv_t`.
type Environment = [u64; 16];

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

/// While this lives, the thread has IEEE's default arithmetic, and so have the threads that it starts,
/// for good. A program may trap on NaN, by which
/// dlaf detects bad input, or flush small numbers to zero.
pub struct DefaultArithmetic(Environment);

impl DefaultArithmetic {
    pub fn enter() -> Self {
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
