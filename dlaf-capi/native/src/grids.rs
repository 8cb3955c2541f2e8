//! Starting and ending, and the numbers by which a program names its grids.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use dlaf_capi::dlaf::RankOrder;
use dlaf_capi::dlaf::mpi::environment::{is_finalized, is_initialized};
use dlaf_capi::dlaf::mpi::ffi::{self, MPI_Comm};
use dlaf_capi::{
    Checks, Place, Ranks, Verdict, guarded, is_forked_child, ranks_of_blacs, refuses_forked_child,
    session, warn,
};
use parking_lot::Mutex;

use crate::communicators;

/// A call holds one of these, so that another thread cannot free its communicator.
#[derive(Clone)]
pub enum Known {
    Own(Arc<Ranks>),
    Blacs(c_int),
}

/// It is held only to look a context up, or to add or remove one.
static GRIDS: Mutex<BTreeMap<c_int, Known>> = Mutex::new(BTreeMap::new());
/// BLACS counts up from 0.
static NEXT_CONTEXT: AtomicI32 = AtomicI32::new(c_int::MAX);
const NO_CONTEXT: c_int = -1;

const ORDERS: [(u8, RankOrder); 2] = [(b'R', RankOrder::RowMajor), (b'C', RankOrder::ColumnMajor)];

impl Known {
    pub fn find(context: c_int) -> Option<Self> {
        GRIDS.lock().get(&context).cloned()
    }

    pub fn ranks(&self) -> Option<Ranks> {
        match self {
            Self::Own(ranks) => Some(**ranks).filter(|_| !is_finalized()),
            Self::Blacs(context) => ranks_of_blacs(*context),
        }
    }
}

/// Runs a function that has nothing to return. A forked child has nothing of its own to set up or
/// to free, and may come here through the exit handlers that it has inherited.
fn unless_forked(work: impl FnOnce()) {
    if !is_forked_child() {
        guarded((), work);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlaf_initialize(
    pika_count: c_int,
    pika_options: *const *const c_char,
    _dlaf_count: c_int,
    _dlaf_options: *const *const c_char,
) {
    const OPTION: &str = "--pika:threads";
    let count = usize::try_from(pika_count).ok().filter(|_| !pika_options.is_null()).unwrap_or(0);
    unless_forked(|| {
        // SAFETY: there are so many pointers, each null or to a C string.
        let options = (0..count).filter_map(|index| unsafe {
            Some(*pika_options.add(index))
                .filter(|text| !text.is_null())
                .map(|text| CStr::from_ptr(text))
        });
        let mut values =
            options.filter_map(|text| text.to_str().ok()?.strip_prefix(OPTION)?.strip_prefix('='));
        session::prefer_threads(
            values.next_back().and_then(|value| session::thread_count(OPTION, value)),
        );
    });
}

#[unsafe(no_mangle)]
extern "C" fn dlaf_finalize() {
    dlaf_free_all_grids();
    unless_forked(session::end);
}

/// All ranks of the program's communicator, as one row, and this one's number among them.
///
/// # Safety
///
/// While MPI runs, it is null or live for as long as the result is used.
unsafe fn row_of(communicator: MPI_Comm, routine: &'static str) -> Option<(Ranks, usize)> {
    if refuses_forked_child(routine) {
        return None;
    }
    let (mut rank, mut size, mut is_inter) = (0, 0, 1);
    // SAFETY: the caller's promise.
    unsafe {
        if is_initialized() && !is_finalized() && communicator != ffi::RSMPI_COMM_NULL {
            ffi::MPI_Comm_test_inter(communicator, &mut is_inter);
            ffi::MPI_Comm_rank(communicator, &mut rank);
            ffi::MPI_Comm_size(communicator, &mut size);
        }
        if is_inter != 0 {
            warn("a grid needs a running MPI and an intracommunicator");
            return None;
        }
        let [rank, size] = [rank, size].map(|value| value as usize);
        Some((Ranks::new(communicator, (1, size), (0, rank)).calling(routine), rank))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlaf_create_grid(
    communicator: MPI_Comm,
    rows: c_int,
    cols: c_int,
    order: c_char,
) -> c_int {
    const ROUTINE: &str = "dlaf_create_grid";
    const ORDER: Place = Place::argument(4);
    let create = || {
        // SAFETY: the caller gives a live communicator.
        let (all, rank) = unsafe { row_of(communicator, ROUTINE) }?;
        let (mut checks, size, asked) = (Checks::new(all), all.shape.1, (rows, cols));
        let rows = checks.number(Place::argument(2), rows, (1, size));
        let cols = checks.number(Place::argument(3), cols, (1, size / rows));
        let order = checks.letter(ORDER, order, &ORDERS);
        match checks.verdict() {
            Verdict::Legal => {}
            Verdict::Illegal(ORDER) => {
                all.warn("a grid's order is 'R' or 'C', in either case, and the same on all ranks");
                return None;
            }
            _ => {
                all.warn(format_args!(
                    "a {}x{} grid does not fit {size} ranks, or they ask for different grids",
                    asked.0, asked.1
                ));
                return None;
            }
        }
        let index = (rank < rows * cols).then(|| match order {
            RankOrder::ColumnMajor => rank % rows * cols + rank / rows,
            _ => rank,
        });
        let ranks = communicators::split(&all, index, (rows, cols))?;
        prepare(ranks.calling(ROUTINE));
        let context = NEXT_CONTEXT.fetch_sub(1, Ordering::Relaxed);
        GRIDS.lock().insert(context, Known::Own(ranks));
        Some(context)
    };
    guarded(None, create).unwrap_or(NO_CONTEXT)
}

/// Makes dlaf's grid now, which the first call would otherwise have to wait for. If that fails, the
/// first call tries again and says why.
fn prepare(ranks: Ranks) {
    let _ = session::with_grid(&ranks, |_| ());
}

#[unsafe(no_mangle)]
extern "C" fn dlaf_create_grid_from_blacs(context: c_int) {
    unless_forked(|| {
        if let Some(ranks) = ranks_of_blacs(context) {
            prepare(ranks.calling("dlaf_create_grid_from_blacs"));
            GRIDS.lock().insert(context, Known::Blacs(context));
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn dlaf_free_grid(context: c_int) {
    unless_forked(|| {
        let known = GRIDS.lock().remove(&context);
        // Otherwise `dlaf_finalize` on other ranks would still wait for this one.
        if let Some(ranks) = known.as_ref().and_then(Known::ranks) {
            session::leave(&ranks);
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn dlaf_free_all_grids() {
    unless_forked(|| {
        let contexts: Vec<_> = GRIDS.lock().keys().copied().collect();
        contexts.into_iter().for_each(|context| dlaf_free_grid(context));
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn grid_ordering(
    communicator: MPI_Comm,
    rows: c_int,
    cols: c_int,
    row: c_int,
    col: c_int,
) -> c_char {
    let [rows, cols, row, col] = [rows, cols, row, col].map(i64::from);
    let find = || {
        // SAFETY: the caller gives a live communicator.
        let (all, rank) = unsafe { row_of(communicator, "grid_ordering") }?;
        // BLACS gives a rank outside the grid a negative position, and it fits either order.
        let fits = |&(_, index): &(u8, i64)| all.all(index == rank as i64 || row < 0);
        [(b'C', col * rows + row), (b'R', row * cols + col)].into_iter().find(fits)
    };
    guarded(None, find).map_or(0, |(letter, _)| letter as c_char)
}
