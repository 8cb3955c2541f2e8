//! The ranks of a caller's grid, and the little that they say to each other outside dlaf.

use std::mem::ManuallyDrop;

use dlaf::mpi::collective::SystemOperation;
use dlaf::mpi::ffi::MPI_Comm;
use dlaf::mpi::raw::FromRaw;
use dlaf::mpi::topology::SimpleCommunicator;
use dlaf::mpi::traits::CommunicatorCollectives;

/// A communicator whose ranks form a grid in row-major order.
#[derive(Clone, Copy, Debug)]
pub struct Ranks {
    pub(crate) raw: MPI_Comm,
    /// Rows and columns.
    pub shape: (usize, usize),
    /// This rank's row and column.
    pub(crate) position: (usize, usize),
}

// SAFETY: an MPI handle belongs to no thread.
unsafe impl Send for Ranks {}

impl Ranks {
    /// # Safety
    ///
    /// The communicator is not predefined, and is live whenever a method is called.
    pub unsafe fn new(raw: MPI_Comm, shape: (usize, usize), position: (usize, usize)) -> Self {
        Self { raw, shape, position }
    }

    /// The communicator, which dropping the inner value would free.
    pub fn communicator(&self) -> ManuallyDrop<SimpleCommunicator> {
        // SAFETY: the conditions of `new`.
        ManuallyDrop::new(unsafe { SimpleCommunicator::from_raw(self.raw) })
    }

    /// The least of each value over the ranks. Collective.
    pub(crate) fn least<const N: usize>(&self, mine: [i64; N]) -> [i64; N] {
        let mut least = mine;
        if self.shape != (1, 1) {
            self.communicator().all_reduce_into(&mine[..], &mut least[..], SystemOperation::min());
        }
        least
    }

    /// Whether it holds on every rank. Collective.
    pub fn all(&self, holds: bool) -> bool {
        self.least([holds.into()]) == [1]
    }

    /// Has one rank tell the user what all know.
    pub fn warn(&self, message: impl std::fmt::Display) {
        if self.position == (0, 0) {
            crate::warn(message);
        }
    }
}
