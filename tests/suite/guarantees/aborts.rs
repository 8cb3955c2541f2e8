//! A rank that cannot keep to the schedule of messages ends the job, and says why.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

use dlaf::mpi::{self, Threading};
use dlaf::ndarray::{Array2, ShapeBuilder};
use dlaf::{Matrix, Region, Runtime, RuntimeOptions};
use dlaf_comm::{Ballot, Executor, Order, Settings, Shape};

use super::Problem;
use crate::support::*;

const WENT_ON: &str = "the rank went on";

fn aborted_for(cause: &str) -> impl FnOnce(Option<i32>, &str) {
    move |status, stderr| {
        assert_ne!(status, Some(0));
        let says_why =
            |line: &str| line.contains("dlaf: aborting the job: ") && line.contains(cause);
        assert!(stderr.lines().any(says_why));
        assert!(!stderr.contains(WENT_ON) && !stderr.contains("Segmentation"));
    }
}

/// Options with which posting panics once `countdown` has run out.
fn panicking(countdown: &'static AtomicIsize) -> RuntimeOptions {
    dlaf::testing::before_each_message(RuntimeOptions::new().threads(1), || {
        if countdown.fetch_sub(1, SeqCst) == 0 {
            resume_unwind(Box::new("injected"));
        }
    })
}

#[test]
fn a_panic_on_the_mpi_thread_gives_no_result() {
    static COUNTDOWN: AtomicIsize = AtomicIsize::new(-1);
    let body = || {
        let mut runtime = Runtime::with_options(panicking(&COUNTDOWN)).unwrap();
        let grid = &mut runtime.grid(1, 2).unwrap();
        COUNTDOWN.store(if grid.rank() == 1 { 10 } else { -1 }, SeqCst);
        let _ = Problem::new(grid, 40, 4, 1).start(grid).wait();
        eprintln!("{WENT_ON}");
    };
    to_the_end(2, body, aborted_for("the MPI executor panicked: injected"));
}

#[test]
fn a_panic_on_the_callers_thread_does_not_end_the_borrow_of_an_array() {
    static COUNTDOWN: AtomicIsize = AtomicIsize::new(-1);
    let body = || {
        let _universe = mpi::initialize_with_threading(Threading::Funneled).unwrap();
        let mut runtime = Runtime::with_options(panicking(&COUNTDOWN)).unwrap();
        let grid = &mut runtime.grid(1, 2).unwrap();
        let a = Matrix::<f64>::zeros_with(grid, (8, 8), blocks(1)).unwrap();
        let mut local = Array2::zeros((8, 4).f());
        COUNTDOWN.store(2, SeqCst);
        let copy = || a.copy_to_block_cyclic(grid, Region::new(blocks(4)), local.view_mut());
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(copy));
        eprintln!("{WENT_ON}");
    };
    to_the_end(2, body, aborted_for("panicked: injected"));
}

/// Has rank 0 send so many bytes to rank 1, which expects 8.
fn send_for_eight(len: usize) {
    let mut executor = Executor::new(Settings::default()).unwrap();
    let shape = Shape { rows: 1, cols: 2, order: Order::RowMajor };
    let mut grid = dlaf_comm::Grid::new(executor.world().unwrap(), shape).unwrap();
    let pipeline = pollster::block_on(grid.open(Ballot::new("test"))).unwrap().pipeline;
    if grid.rank() == 0 {
        return pollster::block_on(pipeline.send(1, len).post(vec![1; len]));
    }
    pollster::block_on(pipeline.receive(0, 8).bytes());
    eprintln!("{WENT_ON}");
}

#[test]
fn an_error_in_a_status_is_given_in_mpis_own_words() {
    to_the_end(2, || send_for_eight(16), aborted_for("essage truncated"));
}

#[test]
fn a_short_message_is_not_padded_with_zeros() {
    to_the_end(2, || send_for_eight(4), aborted_for("rank 0 sent fewer than the 8 bytes due"));
}
