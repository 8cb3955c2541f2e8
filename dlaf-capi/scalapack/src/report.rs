//! The report that `DLAF_SCALAPACK_REPORT` asks for.

use std::collections::BTreeMap;
use std::env;
use std::sync::{LazyLock, Once};
use std::time::Duration;

use dlaf_capi::dlaf::mpi::environment::{is_finalized, is_initialized};
use dlaf_capi::dlaf::mpi::topology::{Communicator, SimpleCommunicator};
use dlaf_capi::{is_forked_child, warn};
use parking_lot::Mutex;

/// How often each routine has been served, and forwarded.
static COUNTS: Mutex<BTreeMap<&str, [u64; 2]>> = Mutex::new(BTreeMap::new());

pub fn count(routine: &'static str, served: bool) {
    static WANTED: LazyLock<bool> = LazyLock::new(|| {
        env::var_os("DLAF_SCALAPACK_REPORT").is_some_and(|text| !text.is_empty() && text != "0")
    });
    static REGISTERED: Once = Once::new();
    if !*WANTED {
        return;
    }
    COUNTS.lock().entry(routine).or_default()[usize::from(!served)] += 1;
    // At exit, MPI no longer says which rank this is.
    if is_initialized() && !is_finalized() {
        REGISTERED.call_once(|| {
            if SimpleCommunicator::world().rank() == 0 {
                // SAFETY: the handler takes no arguments and does not unwind.
                unsafe { libc::atexit(report) };
            }
        });
    }
}

extern "C" fn report() {
    if is_forked_child() {
        return;
    }
    // Other threads hold the lock for a moment. This one holds it for good if it exits from the
    // handler of a signal that came while it was counting.
    let Some(counts) = COUNTS.try_lock_for(Duration::from_secs(1)) else { return };
    for (routine, [served, forwarded]) in &*counts {
        warn(format_args!("{routine} served {served} forwarded {forwarded}"));
    }
}
