//! The grids of the program's own BLACS, which is looked up at run time and never linked.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::OnceLock;

use dlaf::mpi::environment::is_finalized;
use dlaf::mpi::ffi::MPI_Comm;
use parking_lot::Mutex;

use crate::symbols::program_symbol;
use crate::{Ranks, is_forked_child, warn};

type GridInfo<I = c_int> = unsafe extern "C" fn(I, &mut I, &mut I, &mut I, &mut I);
type Get = unsafe extern "C" fn(c_int, c_int, &mut c_int);
type ToCommunicator = unsafe extern "C" fn(c_int) -> MPI_Comm;

/// What `Cblacs_get` is asked for to give the handle of a grid's own communicator.
const COMMUNICATOR_OF_GRID: c_int = 10;

#[derive(Clone, Copy)]
struct Blacs {
    grid_info: GridInfo,
    get: Get,
    to_communicator: ToCommunicator,
    /// Its integers have 64 bits, so the three must not be called.
    is_wide: bool,
}

impl Blacs {
    fn find() -> Option<Self> {
        static FOUND: OnceLock<Blacs> = OnceLock::new();
        if let Some(found) = FOUND.get() {
            return Some(*found);
        }
        let found = Self::look_up()?;
        if !is_forked_child() && FOUND.set(found).is_ok() && found.is_wide {
            warn("this ScaLAPACK has 64-bit integers, so dlaf serves none of its grids");
        }
        Some(found)
    }

    fn look_up() -> Option<Self> {
        type Found = NonNull<c_void>;
        let grid_info = program_symbol(c"Cblacs_gridinfo")?;
        // SAFETY: these are the signatures of BLACS's C interface. Context −1 is never a grid, and
        // reads the same in either width, and the answers have room for both.
        unsafe {
            let [mut rows, mut cols, mut row, mut col] = [0; 4];
            transmute::<Found, GridInfo<i64>>(grid_info)(
                -1, &mut rows, &mut cols, &mut row, &mut col,
            );
            Some(Self {
                grid_info: transmute::<Found, GridInfo>(grid_info),
                get: transmute::<Found, Get>(program_symbol(c"Cblacs_get")?),
                to_communicator: transmute::<Found, ToCommunicator>(program_symbol(
                    c"Cblacs2sys_handle",
                )?),
                // A narrow one has written its −1 to only half of the number.
                is_wide: rows == -1,
            })
        }
    }

    fn usable() -> Option<Self> {
        Self::find().filter(|blacs| !blacs.is_wide && !is_finalized())
    }

    /// A grid's shape, and this rank's position in it.
    fn place(self, context: c_int) -> Option<((usize, usize), (usize, usize))> {
        let [mut rows, mut cols, mut row, mut col] = [-1; 4];
        // SAFETY: it takes any number.
        unsafe { (self.grid_info)(context, &mut rows, &mut cols, &mut row, &mut col) };
        let pair = |a: c_int, b: c_int| a.try_into().ok().zip(b.try_into().ok());
        pair(rows, cols).zip(pair(row, col))
    }
}

/// Whether the program's ScaLAPACK has 64-bit integers, which dlaf would misread.
pub fn blacs_is_wide() -> bool {
    Blacs::find().is_some_and(|blacs| blacs.is_wide)
}

/// Whether a call on this context needs other ranks. This takes no lock.
pub fn is_grid_of_several(context: c_int) -> bool {
    let place = Blacs::usable().and_then(|blacs| blacs.place(context));
    place.is_some_and(|(shape, _)| shape != (1, 1))
}

/// There are none if this rank is outside the grid, the context is unknown, or there is no BLACS.
/// BLACS reuses its numbers, so the result holds for one call only.
pub fn ranks_of_blacs(context: c_int) -> Option<Ranks> {
    /// Asking for a handle may grow a table of BLACS's, which has no lock of its own.
    static ASKING: Mutex<()> = Mutex::new(());
    let blacs = Blacs::usable()?;
    let ((shape, position), mut handle) = (blacs.place(context)?, 0);
    let _alone = ASKING.lock();
    // SAFETY: BLACS has accepted the context. A grid's communicator is BLACS's own, and has its
    // ranks in row-major order.
    unsafe {
        (blacs.get)(context, COMMUNICATOR_OF_GRID, &mut handle);
        Some(Ranks::new((blacs.to_communicator)(handle), shape, position))
    }
}

/// The context in a ScaLAPACK descriptor.
pub fn context_of(descriptor: &[c_int; 9]) -> c_int {
    descriptor[1]
}
