//! What becomes of the library's threads when the process forks or exits.
//!
//! A forked child has none of them, and an exiting process stops them. Either way nothing may wait
//! for them afterwards, so everything that would first asks its [`Origin`].
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Error, without_unwinding};

/// A piece of work takes far less. One that does not may be the very one that is calling `exit` or `fork`.
const LONGEST_PIECE: Duration = Duration::from_secs(1);
const GLANCE: Duration = Duration::from_micros(200);

/// How many forks lie between this process and the one that loaded the library.
static FORKS: AtomicU64 = AtomicU64::new(0);
static HALTED: AtomicBool = AtomicBool::new(false);
/// The threads that are forking just now.
static FORKING: AtomicUsize = AtomicUsize::new(0);
/// The threads that are inside [`piece_of_work`].
static BUSY: AtomicUsize = AtomicUsize::new(0);

/// The process in which something was made. By default it is this one.
#[derive(Clone, Copy, Debug)]
pub struct Origin(u64);

impl Default for Origin {
    fn default() -> Self {
        static WATCHING: Once = Once::new();
        WATCHING.call_once(|| {
            stay_loaded();
            // SAFETY: the handlers do not unwind, and the child's only touches atomics.
            unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
        });
        Self(FORKS.load(SeqCst))
    }
}

impl Origin {
    /// Whether this process is a forked child of that one.
    pub fn is_forked(self) -> bool {
        self.0 != FORKS.load(SeqCst)
    }

    /// Fails unless the threads that were started there still run here.
    pub fn check(self) -> Result<(), Error> {
        match () {
            () if self.is_forked() => Err(Error::Forked),
            () if HALTED.load(SeqCst) => Err(Error::Ended),
            () => Ok(()),
        }
    }
}

/// A lock that a piece of work held, ours or BLAS's, would stay locked in the child.
extern "C" fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    let_pieces_end();
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKS.fetch_add(1, SeqCst);
    FORKING.store(0, SeqCst);
    BUSY.store(0, SeqCst);
}

/// The C library and MPI keep pointers to our handlers, so `dlclose` must not take them away.
fn stay_loaded() {
    let mut found = MaybeUninit::uninit();
    // SAFETY: `found` is read only if `dladdr` has filled it, and the object is already loaded.
    unsafe {
        if libc::dladdr(in_child as *const _, found.as_mut_ptr()) != 0 {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            libc::dlopen(found.assume_init().dli_fname, flags);
        }
    }
}

/// One task of a worker, or one turn of the engine. A panic in it aborts. It does not start during a
/// fork, and never once the process is exiting.
pub fn piece_of_work<R>(who: &str, work: impl FnOnce() -> R) -> R {
    BUSY.fetch_add(1, SeqCst);
    while HALTED.load(SeqCst) || FORKING.load(SeqCst) > 0 {
        BUSY.fetch_sub(1, SeqCst);
        while HALTED.load(SeqCst) {
            thread::park();
        }
        while FORKING.load(SeqCst) > 0 {
            thread::sleep(GLANCE);
        }
        BUSY.fetch_add(1, SeqCst);
    }
    let result = without_unwinding(who, work);
    BUSY.fetch_sub(1, SeqCst);
    result
}

/// Stops the library's threads for good, so that BLAS and MPI are not taken down under them.
pub(crate) extern "C" fn halt() {
    if !HALTED.swap(true, SeqCst) {
        let_pieces_end();
    }
}

fn let_pieces_end() {
    let start = Instant::now();
    while BUSY.load(SeqCst) > 0 && start.elapsed() < LONGEST_PIECE {
        thread::sleep(GLANCE);
    }
}

/// A destructor runs after the program's exit handlers, which may still make calls, and before the
/// destructors of the libraries that we link.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = halt;
