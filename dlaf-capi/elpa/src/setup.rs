//! From the options that describe a grid to its communicators.

use std::ffi::c_int;

use dlaf_capi::dlaf::mpi::environment::{is_finalized, is_initialized};
use dlaf_capi::dlaf::mpi::ffi::{self, MPI_Comm};
use dlaf_capi::{
    Ranks, is_forked_child, local_count, mpi_error_text, refuses_forked_child, session, warn,
};

use crate::codes::{Code, Result};
use crate::options::Options;

const ROUTINE: &str = "elpa_setup";
const HOW: &str = "needs mpi_comm_parent, and either process_row and process_col or mpi_comm_rows and mpi_comm_cols";

/// The grid of a handle.
pub struct Setup {
    ranks: Ranks,
    _made: Vec<Made>,
}

/// A communicator of ours. Like ELPA's, it is freed with the handle.
struct Made(MPI_Comm);

impl Drop for Made {
    fn drop(&mut self) {
        // Python frees its objects after MPI has ended.
        if !is_forked_child() && !is_finalized() {
            // SAFETY: it is live, and no call is using it.
            unsafe { ffi::MPI_Comm_free(&mut self.0) };
        }
    }
}

/// A communicator with this rank's number in it and its size, unless the Fortran handle is no intracommunicator.
fn opened(handle: c_int) -> Option<(MPI_Comm, usize, usize)> {
    let (mut rank, mut size, mut is_inter) = (0, 0, 1);
    // SAFETY: MPI is running, and the program gives a handle that it has from MPI.
    unsafe {
        let raw = ffi::RSMPI_Comm_f2c(handle);
        if raw != ffi::RSMPI_COMM_NULL {
            ffi::MPI_Comm_test_inter(raw, &mut is_inter);
            ffi::MPI_Comm_rank(raw, &mut rank);
            ffi::MPI_Comm_size(raw, &mut size);
        }
        (is_inter == 0).then_some((raw, rank as usize, size as usize))
    }
}

/// This rank's row and column, in either of the two ways of giving them.
fn position(options: &Options) -> Option<[i64; 2]> {
    match ["process_row", "process_col", "mpi_comm_rows", "mpi_comm_cols"]
        .map(|name| options.given(name))
    {
        [Some(row), Some(col), None, None] => Some([row, col].map(i64::from)),
        [None, None, Some(rows), Some(cols)] => {
            Some([opened(rows)?.1 as i64, opened(cols)?.1 as i64])
        }
        _ => None,
    }
}

/// Collective.
fn split(all: &Ranks, color: usize, key: usize) -> Result<Made> {
    let mut part = all.raw();
    // SAFETY: ranks have a live communicator, and MPI writes only `part`.
    let code = unsafe { ffi::MPI_Comm_split(all.raw(), color as c_int, key as c_int, &mut part) };
    let succeeded = code == ffi::MPI_SUCCESS as c_int;
    if !succeeded {
        warn(format_args!("MPI_Comm_split failed: {}", mpi_error_text(code)));
    }
    all.all(succeeded).then(|| Made(part)).ok_or(Code::Setup)
}

impl Setup {
    /// Also sets the options that ELPA derives from the others. Collective over the parent communicator.
    pub fn new(options: &mut Options) -> Result<Self> {
        let is_running = !refuses_forked_child(ROUTINE) && is_initialized() && !is_finalized();
        let Some((parent, rank, size)) =
            options.given("mpi_comm_parent").filter(|_| is_running).and_then(opened)
        else {
            warn(format_args!("{ROUTINE} {HOW}, of a running MPI"));
            return Err(Code::Error);
        };
        // SAFETY: the program's communicator lives through this call.
        let all = unsafe { Ranks::new(parent, (1, size), (0, rank)) }.calling(ROUTINE);
        let refuse = |code, reason: &str| {
            all.warn(format_args!("{ROUTINE} {reason}"));
            code
        };
        let mine = position(options);
        let [row, col] = mine.unwrap_or_default();
        let [have_one, least, not_last_row, not_last_col] =
            all.as_strangers().least([mine.is_some().into(), row.min(col), !row, !col]);
        if have_one == 0 {
            return Err(refuse(Code::Error, HOW));
        }
        let misfit =
            || refuse(Code::Setup, "has ranks that do not form a grid, each in a place of its own");
        if least < 0 || not_last_row * not_last_col != size as i64 {
            return Err(misfit());
        }
        let [rows, cols, row, col] =
            [-not_last_row, -not_last_col, row, col].map(|value| value as usize);
        let splits_lines = !all.all(options.given("mpi_comm_rows").is_some());
        let wanted = [(0, row * cols + col), (col, row), (row, col)]
            .into_iter()
            .take(if splits_lines { 3 } else { 1 });
        let made: Vec<_> = session::one_at_a_time(&all, || {
            wanted.map(|(color, key)| split(&all, color, key)).collect::<Result<_>>()
        })?;
        // SAFETY: they are live.
        let handles: Vec<c_int> =
            made.iter().map(|made| unsafe { ffi::RSMPI_Comm_c2f(made.0) }).collect();
        if !all.all(opened(handles[0]).is_some_and(|(_, rank, _)| rank == row * cols + col)) {
            return Err(misfit());
        }

        let [order, block, leading] = ["na", "nblk", "local_nrows"]
            .map(|name| options.given(name).and_then(|value| value.try_into().ok()).unwrap_or(0));
        let derived = [
            ("process_id", rank),
            ("num_processes", size),
            ("process_row", row),
            ("process_col", col),
            ("num_process_rows", rows),
            ("num_process_cols", cols),
        ]
        .map(|(name, value)| (name, value as c_int));
        let agrees = derived
            .iter()
            .all(|&(name, value)| options.given(name).is_none_or(|given| given == value));
        if !all.all(agrees && block > 0 && leading >= local_count(order, block, row, rows)) {
            return Err(refuse(
                Code::Setup,
                "needs an nblk, a local_nrows that has room for each rank's rows, and the numbers of processes that the grid has",
            ));
        }
        for (name, value) in derived
            .into_iter()
            .chain(["mpi_comm_rows", "mpi_comm_cols"].into_iter().zip(handles[1..].iter().copied()))
        {
            // Those that the program has set are the same.
            let _ = options.set(name, value);
        }
        // SAFETY: the communicator is freed only with these ranks.
        Ok(Self { ranks: unsafe { Ranks::new(made[0].0, (rows, cols), (row, col)) }, _made: made })
    }

    /// There are none once MPI has ended, or in a forked child.
    pub fn ranks(&self, routine: &'static str) -> Option<Ranks> {
        (!refuses_forked_child(routine) && !is_finalized()).then(|| self.ranks.calling(routine))
    }
}
