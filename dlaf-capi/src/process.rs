//! Telling a forked child from the process that runs MPI.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use dlaf::mpi::environment::is_initialized;

/// Set by the handlers of `fork`, since asking for the process's number would cost every call a system call.
static IS_CHILD: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static WHEN_LOADED: extern "C" fn() = watch_forks;

extern "C" fn watch_forks() {
    /// The parent finds that out, since a child may not ask MPI.
    static HAS_MPI: AtomicBool = AtomicBool::new(false);
    extern "C" fn before_fork() {
        if !HAS_MPI.load(SeqCst) && is_initialized() {
            HAS_MPI.store(true, SeqCst);
        }
    }
    extern "C" fn in_child() {
        IS_CHILD.store(HAS_MPI.load(SeqCst), SeqCst);
    }
    // SAFETY: the handlers do not unwind, and the C library forgets them when this one is unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), None, Some(in_child)) };
}

/// Whether this process is a fork of one that has started MPI. It then has none of the
/// library's threads, may not use MPI, and finds the locks as other threads happened to hold them.
/// So every way into the library asks this before it takes a lock.
pub fn is_forked_child() -> bool {
    IS_CHILD.load(SeqCst)
}

/// The same, and the user is told that the routine fails for it.
pub fn refuses_forked_child(routine: &str) -> bool {
    let refuses = is_forked_child();
    if refuses {
        crate::warn(format_args!("{routine} cannot be called in a forked child process"));
    }
    refuses
}
