//! The library's threads, and its MPI.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};
use std::mem::ManuallyDrop;

use dlaf::mpi::raw::FromRaw;
use dlaf::mpi::topology::{Communicator, SimpleCommunicator};
use dlaf::mpi::{environment, ffi};
use dlaf::{Device, Error, RankOrder, RuntimeOptions};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::errors::Result;
use crate::grid::Grid;

/// Only `end` drops it, since that waits, and the garbage collector must not.
#[pyclass(frozen)]
pub struct Runtime(ManuallyDrop<Mutex<Option<dlaf::Runtime>>>);

impl Runtime {
    fn with<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut dlaf::Runtime) -> dlaf::Result<R> + Send,
    ) -> Result<R> {
        Ok(py.detach(|| work(self.0.lock().as_mut().ok_or(Error::RuntimeEnded)?))?)
    }

    pub fn gpu(&self, py: Python, grid: &Grid) -> Result<Device> {
        self.with(py, |runtime| grid.start(|grid| runtime.gpu(grid)))
    }
}

#[pymethods]
impl Runtime {
    #[new]
    fn new(threads: Option<usize>) -> Result<Self> {
        let options = threads.into_iter().fold(RuntimeOptions::new(), RuntimeOptions::threads);
        Ok(Self(ManuallyDrop::new(Mutex::new(Some(dlaf::Runtime::with_options(options)?)))))
    }

    fn grid_for_arrays(&self, py: Python) -> Result<Grid> {
        self.with(py, |runtime| Ok(Grid::new(runtime.local_grid()?, true)))
    }

    fn world_size(&self, py: Python) -> Result<usize> {
        self.with(py, dlaf::Runtime::world_size)
    }

    /// `communicator` is the Fortran handle of a live intracommunicator, or none for the world.
    fn grid(
        &self,
        py: Python,
        communicator: Option<c_int>,
        rows: usize,
        cols: usize,
    ) -> Result<Grid> {
        let grid = self.with(py, |runtime| {
            // SAFETY: MPI is running if there is a handle, which stays the program's own.
            match communicator.map(|handle| unsafe { ffi::RSMPI_Comm_f2c(handle) }) {
                // SAFETY: MPI's predefined handles are constants.
                Some(raw) if raw == unsafe { ffi::RSMPI_COMM_SELF } => runtime.local_grid(),
                // SAFETY: as above.
                Some(raw) if raw != unsafe { ffi::RSMPI_COMM_WORLD } => {
                    // SAFETY: it is not a predefined one, and is not freed here.
                    let ranks = ManuallyDrop::new(unsafe { SimpleCommunicator::from_raw(raw) });
                    runtime.grid_on(&*ranks, rows, cols, RankOrder::RowMajor)
                }
                _ => runtime.grid(rows, cols),
            }
        })?;
        Ok(Grid::new(grid, false))
    }

    /// Finishes the calls that are queued, and leaves the grids.
    fn end(&self, py: Python) {
        py.detach(|| drop(self.0.lock().take()));
    }
}

/// What the MPI that is loaded says of itself, and whether this module was built for Open MPI's handles.
#[pyfunction]
pub fn mpi_library() -> (String, bool) {
    // It may not be the one whose header gave us a length. MPICH's is the greatest.
    let (mut text, mut length) = ([0_u8; 1 << 14], 0);
    // SAFETY: there is room, and MPI allows this before it has started.
    unsafe { ffi::MPI_Get_library_version(text.as_mut_ptr().cast(), &mut length) };
    let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
    (text.into(), size_of::<ffi::MPI_Comm>() > size_of::<c_int>())
}

/// Ends the job if it has other ranks, which may be waiting for this one.
#[pyfunction]
pub fn abort_other_ranks() {
    let is_running = environment::is_initialized() && !environment::is_finalized();
    if is_running && SimpleCommunicator::world().size() > 1 {
        SimpleCommunicator::world().abort(1);
    }
}
