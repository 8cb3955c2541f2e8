//! The one implementation beneath `libdlaf.so` and `libdlaf_scalapack.so`.
//!
//! Each of them reads its arguments through [`Checks`] into a [`Job`], on the [`Ranks`] of a grid.
//! The job copies the caller's arrays into matrices, and writes to them only once it has succeeded.
#![allow(unsafe_code)]

mod array;
mod blacs;
mod checks;
mod job;
mod process;
mod ranks;
pub mod session;
mod symbols;

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use array::{Array, Layout, local_count};
pub use blacs::{blacs_is_wide, context_of, is_grid_of_several, ranks_of_blacs};
pub use checks::{Checks, Place, Verdict};
pub use dlaf;
pub use job::{Eigenproblem, Element, Failure, Job, Metric, Task, Wanted};
pub use process::{is_forked_child, refuses_forked_child};
pub use ranks::{Ranks, mpi_error_text};
pub use symbols::foreign_symbol;

/// The `info` of a call that has failed for a reason that ScaLAPACK has no code for.
pub const INFO_FAILURE: i32 = -10000;

/// Tells the user, in one write, so that the lines of ranks do not mix.
pub fn warn(message: impl std::fmt::Display) {
    // SAFETY: the descriptor is only borrowed. `stderr()` has a lock, which a forked child may find held.
    let mut stream = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    let _ = stream.write_all(format!("dlaf: {message}\n").as_bytes());
}

/// Keeps a panic from reaching the caller, who gets `instead`.
pub fn guarded<R>(instead: R, work: impl FnOnce() -> R) -> R {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(instead)
}
