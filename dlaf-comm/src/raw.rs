//! The MPI calls on communicators and requests, with their return codes checked.
//!
//! rsmpi's own handles free themselves inline and cannot cross threads, so these go through its
//! `ffi` module.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::MaybeUninit;

use mpi::ffi;

use crate::transport::Direction;
use crate::{Error, abort};

const SUCCESS: c_int = ffi::MPI_SUCCESS as c_int;

/// A communicator handle. Whoever duplicates one frees it, once, after its last use.
#[derive(Clone, Copy)]
pub(crate) struct Comm(ffi::MPI_Comm);

// SAFETY: an MPI handle is valid on every thread. The executor sees to the thread level.
unsafe impl Send for Comm {}
// SAFETY: as above.
unsafe impl Sync for Comm {}

impl Comm {
    /// Borrows the handle of a host's communicator, which must outlive the result's use.
    pub fn of(host: &impl mpi::topology::Communicator) -> Self {
        Self(host.as_raw())
    }

    /// Makes a clone that reports its errors instead of aborting. Collective and blocking.
    pub fn duplicate(self) -> Result<Self, Error> {
        let mut clone = MaybeUninit::uninit();
        // SAFETY: the handle is live, and `clone` is read only after MPI has set it.
        unsafe {
            check("MPI_Comm_dup", ffi::MPI_Comm_dup(self.0, clone.as_mut_ptr()))?;
            let clone = clone.assume_init();
            let code = ffi::MPI_Comm_set_errhandler(clone, ffi::RSMPI_ERRORS_RETURN);
            check("MPI_Comm_set_errhandler", code)?;
            Ok(Self(clone))
        }
    }

    /// The words of each of its `ranks`, in their order. Collective and blocking.
    pub fn all_gather(self, mine: &[u64], ranks: usize) -> Result<Vec<u64>, Error> {
        let (mut all, count) = (vec![0; mine.len() * ranks], mine.len() as c_int);
        // SAFETY: the handle is live, and `all` has room for `count` words from each of its ranks.
        check("MPI_Allgather", unsafe {
            let (from, to, kind) = (mine.as_ptr(), all.as_mut_ptr(), ffi::RSMPI_UINT64_T);
            ffi::MPI_Allgather(from.cast(), count, kind, to.cast(), count, kind, self.0)
        })?;
        Ok(all)
    }

    /// Frees a clone. Collective, and may block.
    pub fn free(mut self) {
        // SAFETY: the owner calls this once, after the last operation on the clone.
        require("MPI_Comm_free", unsafe { ffi::MPI_Comm_free(&mut self.0) });
    }
}

/// Where a message goes or comes from.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub comm: Comm,
    pub direction: Direction,
    pub peer: usize,
    pub tag: u16,
}

/// Posted operations, each with a value that is given back when it completes.
pub(crate) struct Requests<V> {
    handles: Vec<ffi::MPI_Request>,
    values: Vec<V>,
    indices: Vec<c_int>,
    statuses: Vec<MaybeUninit<ffi::MPI_Status>>,
}

// SAFETY: request handles are valid on every thread, and statuses are plain data.
unsafe impl<V: Send> Send for Requests<V> {}

impl<V> Requests<V> {
    pub fn new() -> Self {
        Self { handles: Vec::new(), values: Vec::new(), indices: Vec::new(), statuses: Vec::new() }
    }

    pub fn values(&self) -> &[V] {
        &self.values
    }

    /// Posts a send or a receive of `len` bytes.
    ///
    /// # Safety
    ///
    /// For as long as `value` lives, the communicator and the bytes stay valid, nothing else
    /// writes the bytes, and nothing else reads them if this is a receive.
    pub unsafe fn post(&mut self, address: Address, bytes: *mut u8, len: usize, value: V) {
        let Address { comm: Comm(comm), direction, peer, tag } = address;
        let count = c_int::try_from(len).expect("messages are cut into pieces that MPI can count");
        let (data, peer, tag) = (bytes.cast(), peer as c_int, c_int::from(tag));
        let mut handle = MaybeUninit::uninit();
        // SAFETY: the caller vouches for the buffer; `require` returns only if `handle` is set.
        unsafe {
            let (kind, out) = (ffi::RSMPI_UINT8_T, handle.as_mut_ptr());
            match direction {
                Direction::Send => {
                    require("MPI_Isend", ffi::MPI_Isend(data, count, kind, peer, tag, comm, out));
                }
                Direction::Receive => {
                    require("MPI_Irecv", ffi::MPI_Irecv(data, count, kind, peer, tag, comm, out));
                }
            }
            self.handles.push(handle.assume_init());
        }
        self.values.push(value);
    }

    /// Tests all operations once, and hands over each that has completed. Returns their number.
    pub fn test(&mut self, mut completed: impl FnMut(V, Status)) -> usize {
        let len = self.handles.len();
        if len == 0 {
            return 0;
        }
        self.indices.resize(len, 0);
        self.statuses.resize(len, MaybeUninit::zeroed());
        let mut count = 0;
        // SAFETY: the three arrays hold `len` elements each, and every handle is active.
        let code = unsafe {
            ffi::MPI_Testsome(
                len as c_int,
                self.handles.as_mut_ptr(),
                &mut count,
                self.indices.as_mut_ptr(),
                self.statuses.as_mut_ptr().cast(),
            )
        };
        if code != SUCCESS {
            // The code only says that the cause is in one of the statuses.
            let reported = self.statuses.iter().take(usize::try_from(count).unwrap_or(0));
            reported.for_each(|status| require("a message", Status(status).error()));
            require("MPI_Testsome", code);
        }
        let mut done: Vec<_> =
            self.indices.iter().zip(&self.statuses).take(count as usize).collect();
        // From the back, so that removing one does not move another.
        done.sort_unstable_by_key(|&(&index, _)| -index);
        for &(&index, status) in &done {
            self.handles.swap_remove(index as usize);
            completed(self.values.swap_remove(index as usize), Status(status));
        }
        done.len()
    }
}

/// What MPI says of a completed operation.
pub(crate) struct Status<'a>(&'a MaybeUninit<ffi::MPI_Status>);

impl Status<'_> {
    fn error(&self) -> c_int {
        // SAFETY: a status is plain data, and starts out zeroed.
        unsafe { self.0.assume_init_ref() }.MPI_ERROR
    }

    /// How many bytes arrived. MPI defines this for receives only.
    pub fn received(&self) -> usize {
        let mut count = 0;
        // SAFETY: `MPI_Testsome` has filled this status.
        let code = unsafe { ffi::MPI_Get_count(self.0.as_ptr(), ffi::RSMPI_UINT8_T, &mut count) };
        require("MPI_Get_count", code);
        count as usize
    }
}

pub(crate) fn check(function: &str, code: c_int) -> Result<(), Error> {
    if code == SUCCESS {
        return Ok(());
    }
    let mut text = [0_u8; ffi::MPI_MAX_ERROR_STRING as usize];
    let mut len = 0;
    // SAFETY: the buffer has the size that MPI asks for.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
    let reason = String::from_utf8_lossy(&text[..len as usize]);
    Err(Error::System(format!("{function} failed: {reason}")))
}

/// A lost message leaves other ranks waiting for good, so the job ends instead.
fn require(function: &str, code: c_int) {
    if let Err(error) = check(function, code) {
        abort(&error.to_string());
    }
}
