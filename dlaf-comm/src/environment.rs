//! Starting MPI once, and getting out of the way when it is finalized.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr;

use mpi::{Threading, environment, ffi};
use parking_lot::Mutex;

use crate::Error;
use crate::raw::check;

/// How MPI stands once it is running.
pub(crate) struct Environment {
    /// Whether this very call started it, in which case every rank of the world is doing the same.
    pub started_here: bool,
    pub level: Threading,
}

/// Adopts a running MPI, or starts one that is finalized when the process exits. MPI cannot start
/// twice, so finalizing any earlier would rule out a second runtime.
pub(crate) fn start() -> Result<Environment, Error> {
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = STARTING.lock();
    if environment::is_finalized() {
        return Err(Error::System("MPI has already been finalized".into()));
    }
    let universe = mpi::initialize_with_threading(Threading::Multiple);
    let started_here = universe.is_some();
    if started_here {
        std::mem::forget(universe);
        // After the start, so that this runs before the exit handlers of MPI itself.
        // SAFETY: the handler takes no arguments and does not unwind.
        unsafe { libc::atexit(finalize) };
    }
    let (level, mut on_main_thread) = (environment::threading_support(), 0);
    // SAFETY: MPI is running, and this query is allowed on any thread.
    check("MPI_Is_thread_main", unsafe { ffi::MPI_Is_thread_main(&mut on_main_thread) })?;
    if level < Threading::Serialized && on_main_thread == 0 {
        return Err(wrong_thread());
    }
    Ok(Environment { started_here, level })
}

pub(crate) fn wrong_thread() -> Error {
    let reason =
        "MPI is below MPI_THREAD_SERIALIZED, so only the thread that started it may make calls";
    Error::System(reason.into())
}

extern "C" fn finalize() {
    if !environment::is_finalized() {
        // SAFETY: MPI is running. Executors that still use it end in their `FinalizeHook`.
        unsafe { ffi::MPI_Finalize() };
    }
}

/// Makes a key for attributes that a communicator's clones do not inherit, and that MPI hands to
/// `delete` when they end. MPI must be running.
pub fn attribute_key(
    delete: unsafe extern "C" fn(ffi::MPI_Comm, c_int, *mut c_void, *mut c_void) -> c_int,
) -> Result<c_int, Error> {
    unsafe extern "C" fn never_copy(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a valid flag.
        unsafe { *copied = 0 };
        ffi::MPI_SUCCESS as c_int
    }
    let mut key = 0;
    // SAFETY: the callbacks have the signatures that MPI asks for.
    let code = unsafe {
        ffi::MPI_Comm_create_keyval(Some(never_copy), Some(delete), &mut key, ptr::null_mut())
    };
    check("MPI_Comm_create_keyval", code).map(|()| key)
}

type Action = Box<dyn FnOnce() + Send>;

/// Runs an action once: at the start of `MPI_Finalize`, or when dropped if that comes first.
///
/// It is an attribute of `MPI_COMM_SELF`, which MPI deletes while it is still fully usable.
pub(crate) struct FinalizeHook {
    key: c_int,
}

impl FinalizeHook {
    pub fn new(action: Action) -> Result<Self, Error> {
        unsafe extern "C" fn run(
            _: ffi::MPI_Comm,
            _: c_int,
            action: *mut c_void,
            _: *mut c_void,
        ) -> c_int {
            // SAFETY: this is the box made below, and MPI deletes an attribute once.
            let action = unsafe { Box::from_raw(action.cast::<Action>()) };
            action();
            ffi::MPI_SUCCESS as c_int
        }

        let (key, action) = (attribute_key(run)?, Box::into_raw(Box::new(action)).cast());
        // SAFETY: MPI is running, and the attribute is what `run` expects.
        let code = unsafe { ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, action) };
        check("MPI_Comm_set_attr", code)?;
        Ok(Self { key })
    }
}

impl Drop for FinalizeHook {
    fn drop(&mut self) {
        if !environment::is_finalized() {
            // SAFETY: MPI is running, so the key and its attribute still exist.
            unsafe {
                ffi::MPI_Comm_delete_attr(ffi::RSMPI_COMM_SELF, self.key);
                ffi::MPI_Comm_free_keyval(&mut self.key);
            }
        }
    }
}
