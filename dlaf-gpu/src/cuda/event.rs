//! CUDA's events.

use std::ptr::null_mut;

use cust::sys::{CUevent, CUevent_flags};

use super::libcuda::{self, Explain, SMALL_BYTES, Status};
use crate::Result;
use crate::driver::Event;

/// A stream that waits for one of `cust`'s events destroys it, so those cannot be shared or pooled.
pub struct Marker(pub CUevent);

// SAFETY: the driver's handles may be used by any threads at once.
unsafe impl Send for Marker {}
// SAFETY: as above.
unsafe impl Sync for Marker {}

impl Marker {
    pub fn new() -> Result<Self> {
        let (mut event, flags) = (null_mut(), CUevent_flags::CU_EVENT_DISABLE_TIMING as u32);
        // SAFETY: it only writes `event`.
        unsafe { libcuda::cuEventCreate(&mut event, flags) }
            .explain_taking(SMALL_BYTES, "making an event")?;
        Ok(Self(event))
    }
}

impl Event for Marker {
    fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is live.
        match unsafe { libcuda::cuEventQuery(self.0) }.split() {
            Err(Status::NOT_READY) => Ok(false),
            status => status.explain("work on the device").map(|()| true),
        }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: the event is live, and the driver keeps what pending work needs of it.
        let _ = unsafe { libcuda::cuEventDestroy_v2(self.0) };
    }
}
