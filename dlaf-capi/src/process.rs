//! Telling a forked child from the process that runs MPI.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use dlaf::mpi::environment::is_initialized;

/// The process that first called the library, or forked, while MPI was running. Else 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static WHEN_LOADED: extern "C" fn() = watch_forks;

extern "C" fn watch_forks() {
    extern "C" fn before_fork() {
        is_forked_child();
    }
    // SAFETY: the handler does not unwind, and the C library forgets it when this one is unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), None, None) };
}

/// Whether this process is a fork of the one that uses the library. It then has none of the
/// library's threads, may not use MPI, and finds the locks as other threads happened to hold them.
/// So every way into the library asks this before it takes a lock.
pub fn is_forked_child() -> bool {
    let (owner, this) = (OWNER.load(SeqCst), std::process::id());
    if owner == 0 && is_initialized() {
        OWNER.store(this, SeqCst);
    }
    owner != 0 && owner != this
}

/// The same, and the user is told that the routine fails for it.
pub fn refuses_forked_child(routine: &str) -> bool {
    let refuses = is_forked_child();
    if refuses {
        crate::warn(format_args!("{routine} cannot be called in a forked child process"));
    }
    refuses
}
