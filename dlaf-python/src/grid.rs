//! A grid that Python's threads share, and waiting for its calls. Those who wait have let go of the GIL.

use std::time::Duration;

use dlaf::Pending;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::errors::Result;

/// How often a thread that waits looks for Ctrl-C.
const GLANCE: Duration = Duration::from_millis(50);

#[pyclass(frozen)]
pub struct Grid {
    calls: Mutex<dlaf::Grid>,
    /// Whether its calls work in NumPy's arrays. Each then ends before Python has control again.
    pub is_for_arrays: bool,
    #[pyo3(get)]
    pub shape: (usize, usize),
    #[pyo3(get)]
    rank: usize,
}

impl Grid {
    pub fn new(grid: dlaf::Grid, is_for_arrays: bool) -> Self {
        Self { shape: grid.shape(), rank: grid.rank(), calls: Mutex::new(grid), is_for_arrays }
    }

    /// Gives the grid to this thread alone.
    pub fn start<R>(&self, call: impl FnOnce(&mut dlaf::Grid) -> R) -> R {
        call(&mut self.calls.lock())
    }

    /// Makes a call that has no value.
    pub fn queue(&self, call: impl FnOnce(&mut dlaf::Grid) -> Pending) -> Result {
        let pending = self.start(call);
        if self.is_for_arrays { self.wait(pending) } else { Ok(()) }
    }

    pub fn value<V: Clone>(&self, call: impl FnOnce(&mut dlaf::Grid) -> Pending<V>) -> Result<V> {
        self.wait(self.start(call))
    }

    pub fn wait<V: Clone>(&self, pending: Pending<V>) -> Result<V> {
        loop {
            if let Some(result) = pending.wait_timeout(GLANCE) {
                return Ok(result?);
            }
            if let Some(Err(signal)) = Python::try_attach(|py| py.check_signals()) {
                if self.is_for_arrays {
                    pending.cancel();
                    let _ = pending.wait();
                }
                return Err(signal.into());
            }
        }
    }
}
