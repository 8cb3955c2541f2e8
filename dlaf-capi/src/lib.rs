//! The one implementation beneath `libdlaf.so`, `libdlaf_scalapack.so` and `libdlaf_elpa.so`.
//!
//! Each of them reads its arguments through [`Checks`] into a [`Job`], on the [`Ranks`] of a grid.
//! The job works in the caller's arrays where it may and their layout allows, and otherwise in copies.
#![allow(unsafe_code)]

mod array;
mod attribute;
mod blacs;
mod checks;
mod dealing;
pub mod hermitian;
mod job;
mod operand;
mod process;
mod ranks;
mod report;
pub mod session;
mod symbols;

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use array::{Array, Descriptor, Layout, is_in};
pub use attribute::Attribute;
pub use blacs::{blacs_is_wide, context_of, is_grid_of_several, ranks_of_blacs};
pub use checks::{Checks, Place, Verdict};
pub use dealing::{Dealing, local_count};
pub use dlaf;
pub use job::{Failure, Job, Placement};
pub use operand::{Operand, Tiles, Use};
pub use process::{is_forked_child, refuses_forked_child};
pub use ranks::{Ranks, mpi_error_text};
pub use report::{Calls, Report, Stopwatch};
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

/// Ends the job, where a failure cannot be told to the caller or to the other ranks.
pub fn abort(reason: impl std::fmt::Display) -> ! {
    warn(format_args!("aborting the job: {reason}"));
    std::process::abort()
}
