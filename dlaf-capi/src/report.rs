//! The report of its calls that a library gives at exit, if a variable asks for it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, fmt};

use dlaf::mpi::environment::{is_finalized, is_initialized};
use dlaf::mpi::topology::{Communicator, SimpleCommunicator};
use parking_lot::Mutex;

use crate::{is_forked_child, warn};

/// Some calls of one routine.
#[derive(Clone, Copy, Default)]
pub struct Calls {
    /// How many.
    pub count: u64,
    time: Duration,
    largest_order: usize,
}

impl fmt::Display for Calls {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:.6} s (largest order {})", self.time.as_secs_f64(), self.largest_order)
    }
}

/// Those of each routine that were served and forwarded, and the time of all that the program made itself.
static COUNTS: Mutex<(BTreeMap<&str, [Calls; 2]>, Duration)> =
    Mutex::new((BTreeMap::new(), Duration::ZERO));
/// The one of this library, once it has counted a call.
static DUE: OnceLock<&Report> = OnceLock::new();

thread_local! {
    /// How many calls this thread is inside, since ScaLAPACK's routines call each other.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// What a library's is like.
pub struct Report {
    variable: &'static str,
    is_wanted: OnceLock<bool>,
    print: fn(&str, &[Calls; 2]),
}

/// A call in progress.
pub struct Stopwatch(&'static Report, Instant);

impl Report {
    /// `print` gets each routine's name, and its calls that were served and forwarded.
    pub const fn new(variable: &'static str, print: fn(&str, &[Calls; 2])) -> Self {
        Self { variable, is_wanted: OnceLock::new(), print }
    }

    /// Starts timing a call, if there is to be a report.
    pub fn start(&'static self) -> Option<Stopwatch> {
        let is_set =
            || env::var_os(self.variable).is_some_and(|text| !text.is_empty() && text != "0");
        self.is_wanted.get_or_init(is_set).then(|| {
            DEPTH.set(DEPTH.get() + 1);
            Stopwatch(self, Instant::now())
        })
    }
}

impl Stopwatch {
    /// Adds the call to the report.
    pub fn count(self, routine: &'static str, order: usize, served: bool) {
        let (time, (routines, total)) = (self.1.elapsed(), &mut *COUNTS.lock());
        let calls = &mut routines.entry(routine).or_default()[usize::from(!served)];
        *calls = Calls {
            count: calls.count + 1,
            time: calls.time + time,
            largest_order: calls.largest_order.max(order),
        };
        *total += if DEPTH.get() == 1 { time } else { Duration::ZERO };
        // At exit, MPI no longer says which rank this is.
        let is_first =
            DUE.get().is_none() && is_initialized() && !is_finalized() && DUE.set(self.0).is_ok();
        if is_first && SimpleCommunicator::world().rank() == 0 {
            // SAFETY: the handler takes no arguments and does not unwind.
            unsafe { libc::atexit(report) };
        }
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

extern "C" fn report() {
    let Some(report) = DUE.get().filter(|_| !is_forked_child()) else { return };
    // Other threads hold the lock for a moment. This one holds it for good if it exits from the
    // handler of a signal that came while it was counting.
    let Some(counts) = COUNTS.try_lock_for(Duration::from_secs(1)) else { return };
    counts.0.iter().for_each(|(routine, calls)| (report.print)(routine, calls));
    warn(format_args!("all these calls took {:.6} s", counts.1.as_secs_f64()));
}
