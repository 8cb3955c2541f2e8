//! The report that `DLAF_SCALAPACK_REPORT` asks for.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{LazyLock, Once};
use std::time::{Duration, Instant};
use std::{env, fmt};

use dlaf_capi::dlaf::mpi::environment::{is_finalized, is_initialized};
use dlaf_capi::dlaf::mpi::topology::{Communicator, SimpleCommunicator};
use dlaf_capi::{is_forked_child, warn};
use parking_lot::Mutex;

/// Some calls of one routine.
#[derive(Clone, Copy, Default)]
struct Calls {
    count: u64,
    time: Duration,
    largest_order: c_int,
}

impl fmt::Display for Calls {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.6} s (largest order {})", self.time.as_secs_f64(), self.largest_order)
    }
}

/// Those of each routine that were served and forwarded, and the time of all that the program made itself.
static COUNTS: Mutex<(BTreeMap<&str, [Calls; 2]>, Duration)> =
    Mutex::new((BTreeMap::new(), Duration::ZERO));

thread_local! {
    /// How many calls this thread is inside, since ScaLAPACK's routines call each other.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// A call in progress, if there is to be a report.
pub struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Option<Self> {
        static WANTED: LazyLock<bool> = LazyLock::new(|| {
            env::var_os("DLAF_SCALAPACK_REPORT").is_some_and(|text| !text.is_empty() && text != "0")
        });
        WANTED.then(|| {
            DEPTH.set(DEPTH.get() + 1);
            Self(Instant::now())
        })
    }

    pub fn count(self, routine: &'static str, order: c_int, served: bool) {
        let (time, (routines, total)) = (self.0.elapsed(), &mut *COUNTS.lock());
        let calls = &mut routines.entry(routine).or_default()[usize::from(!served)];
        *calls = Calls {
            count: calls.count + 1,
            time: calls.time + time,
            largest_order: calls.largest_order.max(order),
        };
        *total += if DEPTH.get() == 1 { time } else { Duration::ZERO };
        report_at_exit();
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

fn report_at_exit() {
    static REGISTERED: Once = Once::new();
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
    for (routine, [served, forwarded]) in &counts.0 {
        warn(format_args!("{routine} served {} forwarded {}", served.count, forwarded.count));
        warn(format_args!("{routine} took {served} in dlaf and {forwarded} in ScaLAPACK"));
    }
    warn(format_args!("all these calls took {:.6} s", counts.1.as_secs_f64()));
}
