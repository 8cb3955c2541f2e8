//! The ranks of a caller's grid, and the little that they say to each other outside dlaf.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use dlaf::mpi::ffi::{self, MPI_Comm, MPI_Op};
use dlaf::mpi::raw::FromRaw;
use dlaf::mpi::topology::{Communicator, SimpleCommunicator};
use parking_lot::{Mutex, MutexGuard};

use crate::{abort, warn};

/// How long a rank polls for the others before it offers its core to other threads in between.
const PATIENCE: Duration = Duration::from_micros(200);

/// How long it waits for ranks that have yet to show that they have the library, before it says so.
const FIRST_WARNING: Duration = Duration::from_secs(10);
/// That of the messages of [`Ranks::trade`]. BLACS sends to single ranks with 9976.
const TAG: c_int = 27_182;

/// A communicator whose ranks form a grid in row-major order, as one call uses it.
#[derive(Clone, Copy, Debug)]
pub struct Ranks {
    raw: MPI_Comm,
    /// Rows and columns.
    pub shape: (usize, usize),
    /// This rank's row and column.
    pub position: (usize, usize),
    /// The name by which a stall warning calls it.
    routine: &'static str,
    /// Whether some of them may not have the library.
    are_strangers: bool,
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
        Self { raw, shape, position, routine: "a call", are_strangers: false }
    }

    /// The same ranks, in a call of this routine.
    pub fn calling(self, routine: &'static str) -> Self {
        Self { routine, ..self }
    }

    /// The same ranks, when a preloaded library first asks anything of them.
    pub fn as_strangers(self) -> Self {
        Self { are_strangers: true, ..self }
    }

    /// This rank's number in the communicator.
    pub fn rank(&self) -> usize {
        self.position.0 * self.shape.1 + self.position.1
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
            self.wait(request);
        }
        result
    }

    /// The values of each rank in turn. Collective.
    pub fn gather<const N: usize>(&self, mine: [i64; N]) -> Vec<[i64; N]> {
        let mut all = vec![mine; self.shape.0 * self.shape.1];
        // SAFETY: as in `reduce`, and there is room for N entries of each rank.
        unsafe {
            let (from, to) = (mine.as_ptr().cast(), all.as_mut_ptr().cast());
            let (kind, mut request) = (ffi::RSMPI_INT64_T, ffi::RSMPI_REQUEST_NULL);
            self.require(ffi::MPI_Iallgather(
                from,
                N as _,
                kind,
                to,
                N as _,
                kind,
                self.raw,
                &mut request,
            ));
            self.wait(request);
        }
        all
    }

    /// Sends up to 2 GiB to one rank while it receives from another. No bytes make no message.
    pub fn trade(&self, (sent, to): (&[u8], usize), (received, from): (&mut [u8], usize)) {
        // SAFETY: as in `reduce`, with the lengths of the two slices.
        unsafe {
            let (kind, mut requests) = (ffi::RSMPI_UINT8_T, [ffi::RSMPI_REQUEST_NULL; 2]);
            if !received.is_empty() {
                let (start, len) = (received.as_mut_ptr().cast(), received.len() as _);
                self.require(ffi::MPI_Irecv(
                    start,
                    len,
                    kind,
                    from as _,
                    TAG,
                    self.raw,
                    &mut requests[0],
                ));
            }
            if !sent.is_empty() {
                let (start, len) = (sent.as_ptr().cast(), sent.len() as _);
                self.require(ffi::MPI_Isend(
                    start,
                    len,
                    kind,
                    to as _,
                    TAG,
                    self.raw,
                    &mut requests[1],
                ));
            }
            requests.into_iter().for_each(|request| self.wait(request));
        }
    }

    /// A rank that is late for a call holds the others up here, before dlaf's own watch begins.
    ///
    /// # Safety
    ///
    /// The request is live or null.
    unsafe fn wait(&self, mut request: ffi::MPI_Request) {
        let mut is_done = || {
            let mut flag = 0;
            // SAFETY: the caller's promise.
            self.require(unsafe {
                ffi::MPI_Test(&mut request, &mut flag, ffi::RSMPI_STATUS_IGNORE)
            });
            flag != 0
        };
        let (longest, advice) = match self.are_strangers {
            true => (
                FIRST_WARNING,
                ". They never will if the preload has reached only some ranks, as without `mpirun -x LD_PRELOAD`",
            ),
            false => (Duration::MAX, ""),
        };
        let (start, mut next_warning) = (Instant::now(), None);
        while !is_done() {
            let waited = start.elapsed();
            if waited < PATIENCE {
                continue;
            }
            if waited >= *next_warning.get_or_insert_with(|| stall_delay().min(longest)) {
                next_warning = Some(2 * waited);
                warn(format_args!(
                    "{} has made no progress for {waited:.1?}: rank {} waits for the other ranks \
                     of its grid to make the call{advice}",
                    self.routine,
                    self.rank(),
                ));
            }
            std::thread::yield_now();
        }
    }

    /// A message that has failed leaves the ranks without a common verdict, so the job ends.
    fn require(&self, code: c_int) {
        if code != ffi::MPI_SUCCESS as c_int {
            abort(format_args!("a message in {} failed: {}", self.routine, mpi_error_text(code)));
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
