//! The process's one runtime, and dlaf's grid for each of the caller's.
//!
//! A grid is noted in an attribute of the caller's communicator, and so ends when that is freed.
//!
//! Threads may work on different grids at once. Making a grid takes the session's lock on all its
//! ranks together, because Open MPI can hang when two threads make communicators at once. No other
//! lock is held while waiting for a rank, apart from a grid's own during a call on it.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use dlaf::{Error, Grid, RankOrder, Result, Runtime, RuntimeOptions};
use parking_lot::Mutex;

use crate::{Attribute, Ranks, warn};

static SESSION: Mutex<Session> = Mutex::new(Session { runtime: None, threads: None, made: 0 });
/// That of the last grid that was made for some ranks.
static NUMBER: Attribute = Attribute::new(drop_grid);
/// By that number. Dropping a grid may call MPI, so that is never done in this lock.
static GRIDS: Mutex<BTreeMap<usize, SharedGrid>> = Mutex::new(BTreeMap::new());

/// A call keeps its grid, even if another thread ends the session meanwhile.
type SharedGrid = Arc<Mutex<Grid>>;

struct Session {
    runtime: Option<Runtime>,
    threads: Option<usize>,
    /// How many grids there have been, with those of earlier runtimes.
    made: usize,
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
    let ended = (take(&mut *GRIDS.lock()), session.runtime.take());
    session.threads = None;
    drop(session);
    drop(ended);
}

/// Runs `work` while no other thread of these ranks makes a communicator for the library. Collective.
pub fn one_at_a_time<R>(ranks: &Ranks, work: impl FnOnce() -> R) -> R {
    let _session = ranks.lock_on_all(&SESSION);
    work()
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

fn drop_grid(number: usize) {
    let grid = GRIDS.lock().remove(&number);
    drop(grid);
}

/// Leaves the grid of these ranks, without waiting for them. A later call makes another.
pub fn leave(ranks: &Ranks) {
    NUMBER.get(ranks).into_iter().for_each(drop_grid);
}

/// Collective.
fn make_grid(ranks: &Ranks) -> Result<SharedGrid> {
    on_all(ranks, NUMBER.key())?;
    let mut session = ranks.lock_on_all(&SESSION);
    let grid = Arc::new(Mutex::new(session.grid(ranks)?));
    session.made += 1;
    GRIDS.lock().insert(session.made, Arc::clone(&grid));
    NUMBER.set(ranks, session.made);
    Ok(grid)
}

/// Runs `work` on the grid of these ranks, which is made unless all of them have it. Collective.
pub fn with_grid<R>(ranks: &Ranks, work: impl FnOnce(&mut Grid) -> R) -> Result<R> {
    let kept = NUMBER.get(ranks).and_then(|number| GRIDS.lock().get(&number).cloned());
    let everywhere = ranks.all(kept.is_some());
    let grid = kept.filter(|_| everywhere).map_or_else(|| make_grid(ranks), Ok)?;
    Ok(work(&mut grid.lock()))
}
