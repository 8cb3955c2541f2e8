//! The communicators of the grids that `dlaf_create_grid` makes.
//!
//! `MPI_Comm_free` waits for the other ranks in some MPIs, such as Open MPI with UCC, and freeing a
//! grid must not. So a communicator is freed when its ranks next make a grid together.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::hash::{BuildHasher, RandomState};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use dlaf_capi::dlaf::mpi::ffi;
use dlaf_capi::{Ranks, mpi_error_text, session, warn};
use parking_lot::Mutex;

/// By a name that is the same on all its ranks. One is unused if nothing else holds it.
static MADE: Mutex<BTreeMap<i64, Arc<Ranks>>> = Mutex::new(BTreeMap::new());
const NO_NAME: i64 = i64::MAX;

/// Makes a grid of those ranks that give their row-major index in it. Collective, and fails on all
/// ranks if it does on one.
pub fn split(all: &Ranks, index: Option<usize>, shape: (usize, usize)) -> Option<Arc<Ranks>> {
    session::one_at_a_time(all, || {
        free_unused(all);
        let (parent, mut part) = (all.raw(), all.raw());
        // SAFETY: ranks have a live communicator, and MPI writes only `part`.
        let code = unsafe {
            let color = index.map_or(ffi::RSMPI_UNDEFINED, |_| 0);
            ffi::MPI_Comm_split(parent, color, index.unwrap_or(0) as c_int, &mut part)
        };
        let succeeded = code == ffi::MPI_SUCCESS as c_int;
        if !succeeded {
            warn(format_args!("MPI_Comm_split failed: {}", mpi_error_text(code)));
        }
        let proposal = (RandomState::new().hash_one(()) >> 2).cast_signed();
        let [name, everywhere] = all.least([proposal, succeeded.into()]);
        let index = index.filter(|_| everywhere == 1)?;
        // SAFETY: it is freed only once `MADE` alone holds these ranks.
        let ranks =
            Arc::new(unsafe { Ranks::new(part, shape, (index / shape.1, index % shape.1)) });
        MADE.lock().insert(name, Arc::clone(&ranks));
        Some(ranks)
    })
}

/// Frees, in the order of their names, those whose ranks are all here and done with them. Collective.
fn free_unused(all: &Ranks) {
    let is_unused = |(&name, ranks)| (Arc::strong_count(ranks) == 1).then_some(name);
    let mut unused: Vec<i64> = MADE.lock().iter().rev().filter_map(is_unused).collect();
    loop {
        let [name] = all.least([unused.last().copied().unwrap_or(NO_NAME)]);
        if name == NO_NAME {
            return;
        }
        let done_with_it = all.count(unused.pop_if(|last| *last == name).is_some());
        let is_due =
            |_: &i64, ranks: &mut Arc<Ranks>| ranks.shape.0 * ranks.shape.1 == done_with_it;
        let due = MADE.lock().extract_if(name..=name, is_due).next();
        if let Some((_, ranks)) = due {
            drop(ManuallyDrop::into_inner(ranks.communicator()));
        }
    }
}
