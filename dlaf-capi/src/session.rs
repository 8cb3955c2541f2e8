//! The process's one runtime, and dlaf's grid for each of the caller's.
//!
//! A grid is kept as an attribute of the caller's communicator, and so ends when that is freed.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use dlaf::mpi::ffi::{self, MPI_Comm};
use dlaf::{Error, Grid, RankOrder, Result, Runtime, RuntimeOptions};
use parking_lot::Mutex;

use crate::inherited::{AllPlaces, DefaultArithmetic};
use crate::{Ranks, guarded, warn};

static SESSION: Mutex<Session> = Mutex::new(Session { runtime: None, threads: None });
/// How many runtimes there have been before this one.
static ENDED: AtomicU64 = AtomicU64::new(0);

struct Session {
    runtime: Option<Runtime>,
    threads: Option<usize>,
}

struct Kept {
    grid: Mutex<Grid>,
    runtime: u64,
}

/// The number of threads that some setting gives. Nonsense is ignored with a warning.
pub fn thread_count(setting: &str, text: &str) -> Option<usize> {
    // OpenMP's variable may list a number for each level of nesting.
    let count =
        text.split(',').next()?.trim().parse().ok().filter(|count| (1..=4096).contains(count));
    if count.is_none() && !text.is_empty() {
        warn(format_args!("ignoring {setting}={text}, which is not a number from 1 to 4096"));
    }
    count
}

/// Sets the workers of the next runtime, unless `DLAF_NUM_THREADS` does.
pub fn prefer_threads(threads: Option<usize>) {
    SESSION.lock().threads = threads;
}

/// Ends the runtime, which is collective over its grids. The next call starts another.
pub fn end() {
    let mut session = SESSION.lock();
    ENDED.fetch_add(1, SeqCst);
    (session.runtime, session.threads) = (None, None);
}

impl Session {
    fn runtime(&mut self) -> Result<&mut Runtime> {
        if let Some(runtime) = self.runtime.take() {
            return Ok(self.runtime.insert(runtime));
        }
        let variable = |name| thread_count(name, &std::env::var(name).ok()?);
        let threads =
            variable("DLAF_NUM_THREADS").or(self.threads).or_else(|| variable("OMP_NUM_THREADS"));
        let options = threads.into_iter().fold(RuntimeOptions::new(), RuntimeOptions::threads);
        Ok(self.runtime.insert(Runtime::with_options(options)?))
    }

    fn grid<'s>(&'s mut self, ranks: &Ranks) -> Result<Grid> {
        let _places = AllPlaces::new();
        let is_alone = ranks.shape == (1, 1);
        // Asking for the rank starts the MPI thread, which may fail on one rank alone.
        let started = |runtime: &'s mut Runtime| match is_alone {
            true => Ok(runtime),
            false => runtime.world_rank().map(|_| runtime),
        };
        let runtime = on_all(ranks, self.runtime().and_then(started))?;
        let grid = match ranks.shape {
            _ if is_alone => runtime.local_grid(),
            (rows, cols) => {
                runtime.grid_on(&*ranks.communicator(), rows, cols, RankOrder::RowMajor)
            }
        };
        let mut grid = on_all(ranks, grid)?;
        // A build without CUDA has no GPU either, and that is no news.
        match runtime.gpu(&mut grid) {
            Ok(gpu) => grid.set_device(gpu),
            Err(error) if cfg!(feature = "cuda") => {
                ranks.warn(format_args!("{error}; running on the host"))
            }
            Err(_) => {}
        }
        Ok(grid)
    }
}

/// Makes one rank's failure that of all. Collective.
fn on_all<V>(ranks: &Ranks, result: Result<V>) -> Result<V> {
    let everywhere = ranks.all(result.is_ok());
    (result.inspect_err(|error| warn(error)).ok().filter(|_| everywhere))
        .ok_or_else(|| Error::System { reason: "a rank cannot start dlaf".into() })
}

fn attribute_key() -> Result<c_int> {
    unsafe extern "C" fn release(
        _: MPI_Comm,
        _: c_int,
        kept: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: this is a box from `with_grid`, and MPI deletes an attribute once.
        guarded((), || drop(unsafe { Box::from_raw(kept.cast::<Kept>()) }));
        ffi::MPI_SUCCESS as c_int
    }
    static KEY: OnceLock<Result<c_int, dlaf_comm::Error>> = OnceLock::new();
    let key = KEY.get_or_init(|| dlaf_comm::attribute_key(release));
    key.clone().map_err(|error| Error::System { reason: error.to_string() })
}

/// Runs `work` on the grid of these ranks. Collective the first time, which makes it.
pub fn with_grid<R>(ranks: &Ranks, work: impl FnOnce(&mut Grid) -> R) -> Result<R> {
    let _arithmetic = DefaultArithmetic::new();
    let (key, mut kept, mut found) = (attribute_key(), ptr::null_mut::<Kept>(), 0);
    // SAFETY: the communicator is live. Its box is freed only with it, or here after `end`, and neither
    // happens during a call on it.
    let kept = unsafe {
        if let Ok(key) = key {
            ffi::MPI_Comm_get_attr(ranks.raw, key, (&raw mut kept).cast(), &mut found);
        }
        if found == 0 || (*kept).runtime != ENDED.load(SeqCst) {
            let key = on_all(ranks, key)?;
            let mut session = SESSION.lock();
            let (grid, runtime) = (Mutex::new(session.grid(ranks)?), ENDED.load(SeqCst));
            kept = Box::into_raw(Box::new(Kept { grid, runtime }));
            ffi::MPI_Comm_set_attr(ranks.raw, key, kept.cast());
        }
        &*kept
    };
    Ok(work(&mut kept.grid.lock()))
}
