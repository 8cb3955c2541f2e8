//! A number that is noted on a caller's communicator, and ends with it.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use dlaf::mpi::ffi::{self, MPI_Comm};
use dlaf::{Error, Result};

use crate::{Ranks, guarded, is_forked_child, mpi_error_text};

/// One kind of such notes. A duplicate of a communicator does not have its original's.
pub struct Attribute {
    /// It gets the number when that is replaced, or the communicator is freed.
    release: fn(usize),
    /// With MPI's code for making it.
    key: OnceLock<(c_int, c_int)>,
}

impl Attribute {
    /// MPI hears of it when it is first used.
    pub const fn new(release: fn(usize)) -> Self {
        Self { release, key: OnceLock::new() }
    }

    /// Fails if MPI has no room for the kind.
    pub fn key(&'static self) -> Result<c_int> {
        unsafe extern "C" fn release(
            _: MPI_Comm,
            _: c_int,
            number: *mut c_void,
            kind: *mut c_void,
        ) -> c_int {
            if !is_forked_child() {
                // SAFETY: MPI passes on the static that it was given below.
                guarded((), || unsafe { ((*kind.cast::<Attribute>()).release)(number.addr()) });
            }
            ffi::MPI_SUCCESS as c_int
        }
        unsafe extern "C" fn never_copy(
            _: MPI_Comm,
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
        let &(code, key) = self.key.get_or_init(|| {
            let (mut key, kind) = (0, ptr::from_ref(self).cast_mut().cast());
            // SAFETY: the callbacks have the signatures that MPI asks for.
            let code = unsafe {
                ffi::MPI_Comm_create_keyval(Some(never_copy), Some(release), &mut key, kind)
            };
            (code, key)
        });
        let failure = || Error::System {
            reason: format!("MPI_Comm_create_keyval failed: {}", mpi_error_text(code)),
        };
        (code == ffi::MPI_SUCCESS as c_int).then_some(key).ok_or_else(failure)
    }

    /// The last number that was noted for these ranks.
    pub fn get(&'static self, ranks: &Ranks) -> Option<usize> {
        let (key, mut number, mut found) = (self.key().ok()?, ptr::null_mut::<c_void>(), 0);
        // SAFETY: the communicator is live, and MPI writes only these two.
        unsafe { ffi::MPI_Comm_get_attr(ranks.raw(), key, (&raw mut number).cast(), &mut found) };
        (found != 0).then_some(number.addr())
    }

    /// Notes one, if there is a [key](Self::key).
    pub fn set(&'static self, ranks: &Ranks, number: usize) {
        if let Ok(key) = self.key() {
            // SAFETY: the communicator is live, and nothing follows this pointer.
            unsafe {
                ffi::MPI_Comm_set_attr(ranks.raw(), key, ptr::without_provenance_mut(number))
            };
        }
    }
}
