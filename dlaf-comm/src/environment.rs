//! Starting MPI once, and getting out of the way when it is finalized.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;
use std::{ptr, thread};

use mpi::{Threading, environment, ffi};
use parking_lot::Mutex;

use crate::raw::check;
use crate::{Error, Origin, process};

/// How long a rank that may be on its way out with a failure waits for the others to end too. The
/// launcher ends them once it has gone, and if all have failed alike, one may yet have to say why.
pub(crate) const GRACE: Duration = Duration::from_secs(2);

/// The process in which MPI was first seen running.
static ORIGIN: OnceLock<Origin> = OnceLock::new();
static USERS: Mutex<Users> =
    Mutex::new(Users { hooked: false, finalizing: false, all: Vec::new() });

struct Users {
    hooked: bool,
    finalizing: bool,
    all: Vec<Arc<dyn User>>,
}

/// Something that makes MPI calls until it is ended. Both steps may be taken more than once.
pub(crate) trait User: Send + Sync {
    /// Starts to end it. This never waits, and makes no MPI call.
    fn close(&self);
    /// Waits until it has made its last MPI call. Collective.
    fn finish(&self);
    /// Whether it was dropped unfinished, and it is now up to the next user's start to finish it.
    fn is_orphan(&self) -> bool;
}

/// A new user, and how MPI stands.
pub(crate) struct Entry<U> {
    pub user: Arc<U>,
    /// Whether this very call started MPI, in which case every rank of the world is doing the same.
    pub started_here: bool,
}

/// Adopts a running MPI, or starts one that is finalized when the process exits. MPI cannot start
/// twice, so finalizing any earlier would rule out a second runtime.
///
/// The user that is made is ended before MPI is, unless it has [left](leave) by then.
pub(crate) fn enter<U: User + 'static>(
    make: impl FnOnce(Threading) -> Result<U, Error>,
) -> Result<Entry<U>, Error> {
    ORIGIN.get_or_init(Origin::default).check()?;
    let mut users = USERS.lock();
    if users.finalizing || environment::is_finalized() {
        return Err(Error::System("MPI has already been finalized".into()));
    }
    let universe = mpi::initialize_with_threading(Threading::Multiple);
    let started_here = universe.is_some();
    if started_here {
        std::mem::forget(universe);
        // After the start, so that this runs before the exit handlers of MPI itself.
        finalize_at_exit();
    }
    let level = environment::threading_support();
    if level < Threading::Serialized && !on_main_thread() {
        return Err(wrong_thread());
    }
    if !users.hooked {
        hook_into_finalize()?;
        users.hooked = true;
    }
    let orphans: Vec<_> = users.all.extract_if(.., |user| user.is_orphan()).collect();
    let user = make(level).map(Arc::new).inspect(|user| users.all.push(user.clone()));
    drop(users);
    orphans.iter().for_each(|orphan| orphan.finish());
    Ok(Entry { user: user?, started_here })
}

/// Forgets a user that has finished.
pub(crate) fn leave(user: &impl User) {
    USERS.lock().all.retain(|other| !ptr::addr_eq(Arc::as_ptr(other), user));
}

pub(crate) fn wrong_thread() -> Error {
    let reason =
        "MPI is below MPI_THREAD_SERIALIZED, so only the thread that started it may make calls";
    Error::System(reason.into())
}

fn on_main_thread() -> bool {
    let mut is_main = 0;
    // SAFETY: MPI is running, and this query is allowed on any thread.
    unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
    is_main != 0
}

/// Whether the library has used MPI in this very process, and its threads still run.
fn is_in_use() -> bool {
    ORIGIN.get().is_some_and(|origin| origin.check().is_ok())
}

/// Ends all users, also those that another thread is ending just now, and admits no more.
fn end_users() {
    if is_in_use() {
        let mut users = USERS.lock();
        users.finalizing = true;
        let all = std::mem::take(&mut users.all);
        drop(users);
        all.iter().for_each(|user| user.close());
        all.iter().for_each(|user| user.finish());
    }
}

/// Takes the place of MPI's own function, as its profiling interface allows, and then calls that or
/// the next tool's. MPICH stops locking as soon as it is called, before any attribute's callback, so
/// our thread has to have left it by then.
#[unsafe(no_mangle)]
extern "C" fn MPI_Finalize() -> c_int {
    type Finalize = unsafe extern "C" fn() -> c_int;
    unsafe extern "C" {
        fn PMPI_Finalize() -> c_int;
    }
    end_users();
    // SAFETY: whatever has this name has this signature, and the caller answers for the call.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"MPI_Finalize".as_ptr());
        std::mem::transmute::<*mut c_void, Option<Finalize>>(next).unwrap_or(PMPI_Finalize)()
    }
}

/// For the ways into finalizing that pass by the function above, such as Fortran's. MPI deletes the
/// attributes of `MPI_COMM_SELF` while it is still usable.
fn hook_into_finalize() -> Result<(), Error> {
    extern "C" fn run(_: ffi::MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        end_users();
        ffi::MPI_SUCCESS as c_int
    }
    let key = attribute_key(run)?;
    // SAFETY: MPI is running, and nothing reads the attribute.
    let code = unsafe { ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, ptr::null_mut()) };
    check("MPI_Comm_set_attr", code)
}

#[cfg(target_env = "gnu")]
fn finalize_at_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        exit_with(status);
    }
    // SAFETY: the handler does not unwind, and ignores its argument.
    unsafe { on_exit(handler, ptr::null_mut()) };
}

/// Only the GNU C library tells a handler the status.
#[cfg(not(target_env = "gnu"))]
fn finalize_at_exit() {
    extern "C" fn handler() {
        exit_with(0);
    }
    // SAFETY: the handler takes no arguments and does not unwind.
    unsafe { libc::atexit(handler) };
}

/// A rank that succeeds finalizes MPI. One that fails does so only if the others come too, and not
/// at all from a second thread, since the first may be inside MPI.
fn exit_with(status: c_int) {
    if !is_in_use() || environment::is_finalized() {
        return;
    }
    if status == 0 {
        MPI_Finalize();
        return;
    }
    let may_try = on_main_thread() && environment::threading_support() >= Threading::Serialized;
    let (sender, finalized) = mpsc::channel();
    let finalize = move || _ = sender.send(MPI_Finalize());
    let trying = may_try && thread::Builder::new().spawn(finalize).is_ok();
    if !trying || finalized.recv_timeout(GRACE).is_err() {
        process::halt();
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
