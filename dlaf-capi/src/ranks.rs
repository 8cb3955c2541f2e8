//! The ranks of a caller's grid, and the little that they say to each other outside dlaf.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use dlaf::mpi::ffi::{self, MPI_Comm, MPI_Op};
use dlaf::mpi::raw::FromRaw;
use dlaf::mpi::topology::{Communicator, SimpleCommunicator};
use parking_lot::{Mutex, MutexGuard};

use crate::warn;

/// How long a rank polls for the others before it offers its core to other threads in between.
const PATIENCE: Duration = Duration::from_micros(200);

/// A communicator whose ranks form a grid in row-major order, as one call uses it.
#[derive(Clone, Copy, Debug)]
pub struct Ranks {
    raw: MPI_Comm,
    /// Rows and columns.
    pub shape: (usize, usize),
    /// This rank's row and column.
    pub(crate) position: (usize, usize),
    /// The name by which a stall warning calls it.
    routine: &'static str,
}

// SAFETY: an MPI handle belongs to no thread.
unsafe impl Send for Ranks {}
// SAFETY: as above.
unsafe impl Sync for Ranks {}

impl Ranks {
    /// # Safety
    ///
    /// The communicator is live whenever a method is called.
    pub unsafe fn new(raw: MPI_Comm, shape: (usize, usize), position: (usize, usize)) -> Self {
        Self { raw, shape, position, routine: "a call" }
    }

    /// The same ranks, in a call of this routine.
    pub fn calling(self, routine: &'static str) -> Self {
        Self { routine, ..self }
    }

    /// The communicator's handle.
    pub fn raw(&self) -> MPI_Comm {
        self.raw
    }

    /// The communicator, which dropping the inner value would free. It is not a predefined one.
    pub fn communicator(&self) -> ManuallyDrop<SimpleCommunicator> {
        // SAFETY: the condition of `new`.
        ManuallyDrop::new(unsafe { SimpleCommunicator::from_raw(self.raw) })
    }

    /// The least of each value over the ranks. Collective.
    pub fn least<const N: usize>(&self, mine: [i64; N]) -> [i64; N] {
        // SAFETY: MPI's predefined operations are constants.
        self.reduce(mine, unsafe { ffi::RSMPI_MIN })
    }

    /// On how many ranks it holds. Collective.
    pub fn count(&self, holds: bool) -> usize {
        // SAFETY: as above.
        self.reduce([holds.into()], unsafe { ffi::RSMPI_SUM })[0] as usize
    }

    fn reduce<const N: usize>(&self, mine: [i64; N], op: MPI_Op) -> [i64; N] {
        let mut result = mine;
        if self.shape == (1, 1) {
            return result;
        }
        // SAFETY: both arrays have N entries. They outlive the request, since nothing unwinds
        // before that has completed.
        unsafe {
            let (from, to) = (mine.as_ptr().cast(), result.as_mut_ptr().cast());
            let (kind, mut request) = (ffi::RSMPI_INT64_T, ffi::RSMPI_REQUEST_NULL);
            self.require(ffi::MPI_Iallreduce(from, to, N as _, kind, op, self.raw, &mut request));
            self.wait(|| {
                let mut is_done = 0;
                self.require(ffi::MPI_Test(&mut request, &mut is_done, ffi::RSMPI_STATUS_IGNORE));
                is_done != 0
            });
        }
        result
    }

    /// A rank that is late for a call holds the others up here, before dlaf's own watch begins.
    fn wait(&self, mut is_done: impl FnMut() -> bool) {
        let (start, mut next_warning) = (Instant::now(), None);
        while !is_done() {
            let waited = start.elapsed();
            if waited < PATIENCE {
                continue;
            }
            if waited >= *next_warning.get_or_insert_with(stall_delay) {
                next_warning = Some(2 * waited);
                warn(format_args!(
                    "{} has made no progress for {waited:.1?}: rank {} waits for the other ranks \
                     of its grid to make the call",
                    self.routine,
                    self.position.0 * self.shape.1 + self.position.1,
                ));
            }
            std::thread::yield_now();
        }
    }

    /// A reduction that has failed leaves the ranks without a common verdict, so the job ends.
    fn require(&self, code: c_int) {
        if code != ffi::MPI_SUCCESS as c_int {
            let (routine, reason) = (self.routine, mpi_error_text(code));
            warn(format_args!("aborting the job: a reduction in {routine} failed: {reason}"));
            std::process::abort();
        }
    }

    /// Whether it holds on every rank. Collective.
    pub fn all(&self, holds: bool) -> bool {
        self.least([holds.into()]) == [1]
    }

    /// Takes each process's own `mutex`, so that all these ranks hold theirs at once. Collective.
    ///
    /// Threads may do this for several grids at a time, and start in any order on each rank. No
    /// lock is held before all ranks have arrived. From then on the ranks wait for a lock only
    /// while those later in `MPI_COMM_WORLD` hold none, so the waits form no cycle.
    pub(crate) fn lock_on_all<'m, V>(&self, mutex: &'m Mutex<V>) -> MutexGuard<'m, V> {
        if self.shape == (1, 1) {
            return mutex.lock();
        }
        let (this, mut held) = (i64::from(SimpleCommunicator::world().rank()), None);
        // In each round, at least one more rank gets its lock for good.
        loop {
            self.all(true);
            held = held.or_else(|| mutex.try_lock());
            let [first_without] = self.least([if held.is_some() { i64::MAX } else { this }]);
            held = match held {
                Some(guard) if first_without == i64::MAX => return guard,
                None if this == first_without => Some(mutex.lock()),
                held => held.filter(|_| this <= first_without),
            };
        }
    }

    /// Has one rank tell the user what all know.
    pub fn warn(&self, message: impl std::fmt::Display) {
        if self.position == (0, 0) {
            warn(message);
        }
    }
}

/// A bad setting is reported when the runtime starts.
fn stall_delay() -> Duration {
    dlaf::RuntimeOptions::new().stall_delay().unwrap_or(Duration::from_secs(60))
}

/// What MPI says that one of its codes means.
pub fn mpi_error_text(code: c_int) -> String {
    let (mut text, mut length) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
    // SAFETY: the buffer has the size that MPI asks for.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut length) };
    String::from_utf8_lossy(&text[..length as usize]).into()
}
