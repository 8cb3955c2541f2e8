//! What other MPIs are allowed to do, acted out on the one that is installed.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use dlaf::Runtime;
use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::mpi::{self, Threading, ffi};
use dlaf::testing::live_communicators;

use crate::support::*;

static FREEING_WAITS: AtomicBool = AtomicBool::new(false);
static ENDING: AtomicBool = AtomicBool::new(false);
static FREED: AtomicUsize = AtomicUsize::new(0);

/// On request, it waits for the communicator's other ranks, as Open MPI does with UCC.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Comm_free(comm: *mut ffi::MPI_Comm) -> c_int {
    unsafe extern "C" {
        fn PMPI_Comm_free(comm: *mut ffi::MPI_Comm) -> c_int;
    }
    // SAFETY: the caller gives a live communicator.
    unsafe {
        if FREEING_WAITS.load(SeqCst) {
            let on_executor = std::thread::current().name() == Some("dlaf-mpi");
            assert!(ENDING.load(SeqCst) || !on_executor, "calls may be waiting for this thread");
            ffi::MPI_Barrier(*comm);
            FREED.fetch_add(1, SeqCst);
        }
        PMPI_Comm_free(comm)
    }
}

#[test]
fn freeing_a_communicator_may_wait_for_its_other_ranks() {
    on_ranks(3, || {
        let universe = mpi::initialize_with_threading(Threading::Multiple).unwrap();
        FREEING_WAITS.store(true, SeqCst);
        let mut runtime = runtime(1);
        let mut kept = runtime.grid(1, 3).unwrap();
        for round in 0..4 {
            let mut forks = [(); 3].map(|()| runtime.fork(&kept).unwrap());
            forks.iter_mut().for_each(|fork| assert_grid_works(fork, round));
            // Each rank lets go in an order of its own, with calls and the host's messages between.
            forks.rotate_left(kept.rank());
            for fork in forks {
                drop(fork);
                assert_grid_works(&mut kept, round);
                world().barrier();
            }
        }
        ENDING.store(true, SeqCst);
        drop((runtime, universe));
        assert_eq!(FREED.load(SeqCst), 1 + 5 * (1 + 4 * 3));
    });
}

static CLONING: AtomicUsize = AtomicUsize::new(0);
static MOST_CLONING: AtomicUsize = AtomicUsize::new(0);

/// Counts the threads that are inside at once, which can hang Open MPI.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Comm_dup(comm: ffi::MPI_Comm, clone: *mut ffi::MPI_Comm) -> c_int {
    unsafe extern "C" {
        fn PMPI_Comm_dup(comm: ffi::MPI_Comm, clone: *mut ffi::MPI_Comm) -> c_int;
    }
    MOST_CLONING.fetch_max(CLONING.fetch_add(1, SeqCst) + 1, SeqCst);
    // SAFETY: the caller answers for the arguments.
    let code = unsafe { PMPI_Comm_dup(comm, clone) };
    CLONING.fetch_sub(1, SeqCst);
    code
}

#[test]
fn threads_take_turns_at_cloning_communicators() {
    on_ranks(2, || {
        let runtimes = [(); 3].map(|()| {
            let mut runtime = runtime(1);
            (runtime.grid(1, 2).unwrap(), runtime)
        });
        std::thread::scope(|scope| {
            for (grid, mut runtime) in runtimes {
                scope.spawn(move || (0..10).for_each(|_| drop(runtime.fork(&grid).unwrap())));
            }
        });
        assert_eq!(MOST_CLONING.load(SeqCst), 1);
    });
}

/// MPICH stops locking before it runs these callbacks, so no thread of ours may be inside it then.
#[test]
fn the_runtime_has_ended_before_finalizing_runs_its_first_callback() {
    static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);
    static SEEN: AtomicUsize = AtomicUsize::new(usize::MAX);
    extern "C" fn look(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        SEEN.store(live_communicators(RUNTIME.lock().unwrap().as_ref().unwrap()), SeqCst);
        0
    }
    on_ranks(2, || {
        let universe = mpi::initialize_with_threading(Threading::Multiple).unwrap();
        let mut grid = RUNTIME.lock().unwrap().insert(runtime(1)).grid(1, 2).unwrap();
        assert_grid_works(&mut grid, 1);
        // The last attribute to be set is the first to be deleted.
        let key = dlaf_comm::attribute_key(look).unwrap();
        // SAFETY: MPI is running, and nothing reads the attribute.
        unsafe { ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, std::ptr::null_mut()) };
        drop(universe);
        assert_eq!(SEEN.load(SeqCst), 0);
    });
}
