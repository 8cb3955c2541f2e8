//! Keeping OpenBLAS from hanging under a limit on the address space.
//!
//! OpenBLAS lends a large buffer to each call in progress and to each of its own threads, from a
//! table that only grows. If it cannot map one more, it tries again for ever. So under a limit we
//! fill the table while there is room, and never have more calls in progress than we made buffers.
//!
//! Its threads start before any code of ours runs, and may be stuck already. That cannot be undone,
//! but the process need not wait for them when it forks or exits.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Barrier, LazyLock};
use std::thread;
use std::time::Duration;

use dlaf_node::{self as node, Library};
use parking_lot::{Condvar, Mutex};

use super::blas_threads::{Threading, openblas_threading};
use crate::{Error, Result};

/// The size of a buffer on x86-64, which is also the largest on Arm.
const BUFFER: usize = 128 << 20;

/// The table belongs to the process, so our account of it must too.
static TABLE: Mutex<Table> = Mutex::new(Table { secured: 0, lent: 0 });
static RETURNED: Condvar = Condvar::new();

struct Table {
    /// It stays 0 without a limit, or with another BLAS. Calls are then not counted.
    secured: usize,
    lent: usize,
}

/// Makes sure of one buffer, and of one for each of `callers` if they take little of the room.
pub fn secure_blas_buffers(callers: usize) -> Result<()> {
    let Some(room) = node::room() else { return Ok(()) };
    // SAFETY: these are the signatures in OpenBLAS's `common.h`.
    let functions: Option<(
        extern "C" fn(c_int) -> *mut c_void,
        unsafe extern "C" fn(*mut c_void),
    )> = unsafe {
        Library::GLOBAL.find(c"blas_memory_alloc").zip(Library::GLOBAL.find(c"blas_memory_free"))
    };
    let (Some((take, give_back)), own_threads) = (functions, *OWN_THREADS) else { return Ok(()) };
    // The table is sure to have 50 places, and some are the program's.
    let wanted = callers.min((room / 8) as usize / BUFFER).clamp(1, 32);
    let mut table = TABLE.lock();
    if table.secured >= wanted || table.lent > 0 {
        return Ok(());
    }
    if table.secured == 0 {
        own_threads.map_or(Ok(()), OwnThreads::wait_for_their_buffers)?;
    }
    let taken: Vec<_> =
        (0..wanted).map_while(|_| node::with_room(BUFFER, || take(0)).ok()).collect();
    // SAFETY: each came from the table, and nothing has used it.
    taken.iter().for_each(|&buffer| unsafe { give_back(buffer) });
    table.secured = table.secured.max(taken.len());
    if table.secured == 0 { Err(Error::OutOfMemory(BUFFER as u128)) } else { Ok(()) }
}

/// Every call into BLAS or LAPACK is made while one of these lives.
pub(super) struct BlasBuffer {
    is_counted: bool,
}

impl BlasBuffer {
    /// This waits only for calls into BLAS that are running, and those wait for nothing.
    pub fn borrow() -> Self {
        let mut table = TABLE.lock();
        let is_counted = table.secured > 0;
        if is_counted {
            RETURNED.wait_while(&mut table, |table| table.lent == table.secured);
            table.lent += 1;
        }
        Self { is_counted }
    }
}

impl Drop for BlasBuffer {
    fn drop(&mut self) {
        if self.is_counted {
            TABLE.lock().lent -= 1;
            RETURNED.notify_one();
        }
    }
}

/// The threads of OpenBLAS's default build. Each takes a buffer first of all.
#[derive(Clone, Copy)]
struct OwnThreads {
    /// How many there are, with the caller's.
    count: &'static AtomicI32,
    /// Whether they run. OpenBLAS joins them at a fork and at the exit only if this is set.
    running: &'static AtomicI32,
    run_on_each: unsafe extern "C" fn(c_int, extern "C" fn(&Barrier), &Barrier, c_int) -> c_int,
}

static OWN_THREADS: LazyLock<Option<OwnThreads>> = LazyLock::new(|| {
    (openblas_threading() == Some(Threading::Own)).then_some(())?;
    // SAFETY: these are two `int`s and a function of OpenBLAS's `blas_server.c`, which stays loaded
    // for as long as we do.
    unsafe {
        Some(OwnThreads {
            count: Library::GLOBAL.find(c"blas_num_threads")?,
            running: Library::GLOBAL.find(c"blas_server_avail")?,
            run_on_each: Library::GLOBAL.find(c"gotoblas_pthread")?,
        })
    }
});

impl OwnThreads {
    /// A thread that started late would take the buffer that was meant for us. This ends: either all
    /// threads get a buffer, or there is no room for one, and so none for ours.
    fn wait_for_their_buffers(self) -> Result<()> {
        const STACK: usize = 1 << 20;
        let count = self.count.load(SeqCst);
        if count < 2 {
            return Ok(());
        }
        // After a fork they are started again, each with a stack of usually 8 MiB.
        let stacks = if self.running.load(SeqCst) == 0 { count as usize * (8 << 20) } else { 0 };
        node::check_room(BUFFER + stacks)?;
        let (sender, met) = mpsc::channel();
        let meet = move || {
            extern "C" fn arrive(all: &Barrier) {
                all.wait();
            }
            // SAFETY: it returns once each thread has run the function, so the barrier outlives them.
            unsafe { (self.run_on_each)(count, arrive, &Barrier::new(count as usize), 0) };
            let _ = sender.send(());
        };
        let meeting = thread::Builder::new()
            .stack_size(STACK)
            .spawn(meet)
            .map_err(|error| Error::System(format!("cannot start a thread: {error}")))?;
        while met.recv_timeout(Duration::from_millis(1)) == Err(RecvTimeoutError::Timeout) {
            node::check_room(BUFFER)?;
        }
        let _ = meeting.join();
        Ok(())
    }

    /// Keeps OpenBLAS from joining them, unless all are sure to get their buffers. Returns whether
    /// it has.
    fn hide_if_stuck(self) -> bool {
        let needed = self.count.load(SeqCst).max(0) as u64 * BUFFER as u64;
        node::room().is_some_and(|room| room < needed) && self.running.swap(0, SeqCst) != 0
    }
}

/// OpenBLAS has registered its handlers by now. Ours therefore runs before its own at a fork, and
/// our destructor before its own at the exit.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = {
    static HIDDEN: AtomicBool = AtomicBool::new(false);
    extern "C" fn before_fork() {
        HIDDEN.store(OWN_THREADS.is_some_and(OwnThreads::hide_if_stuck), SeqCst);
    }
    extern "C" fn in_parent() {
        if let Some(threads) = OWN_THREADS.filter(|_| HIDDEN.load(SeqCst)) {
            threads.running.store(1, SeqCst);
        }
    }
    /// The calls that were in progress never give their buffers back here.
    extern "C" fn in_child() {
        if let Some(mut table) = TABLE.try_lock() {
            *table = Table { secured: table.secured - table.lent, lent: 0 };
        }
    }
    extern "C" fn watch_forks() {
        if node::room().is_some() {
            LazyLock::force(&OWN_THREADS);
            // SAFETY: the handlers do not unwind.
            unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
        }
    }
    watch_forks
};

#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn at_exit() {
        if node::room().is_some() {
            OWN_THREADS.map(OwnThreads::hide_if_stuck);
        }
    }
    at_exit
};
