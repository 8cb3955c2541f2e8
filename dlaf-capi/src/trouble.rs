//! What is done about trouble that no `info` can carry.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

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
