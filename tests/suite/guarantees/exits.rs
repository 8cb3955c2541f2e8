//! Processes that exit early, from any thread, or fork.
#![allow(unsafe_code)]

use std::process::exit;
use std::sync::mpsc::channel;
use std::thread;

use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::{Error, Matrix, Runtime};

use super::{LOWER, Problem};
use crate::support::*;

/// A second thread exits while the first makes call after call, as a handler of Ctrl-C would.
fn interrupt_with(status: i32, ranks: usize) {
    let body = || {
        let mut runtime = runtime(2);
        let grid = &mut runtime.grid(1, ranks).unwrap();
        let (busy, interrupt) = channel();
        thread::spawn(move || interrupt.recv().map(|()| exit(status)));
        loop {
            let pending = Problem::new(grid, 60, 4, 1).start(grid);
            let _ = busy.send(());
            if pending.wait().is_err() {
                thread::park();
            }
        }
    };
    to_the_end(ranks, body, |found, stderr| {
        assert_eq!(found, Some(status));
        assert!(["panicked", "Signal", "corrupt"].iter().all(|bad| !stderr.contains(bad)));
    });
}

#[test]
fn a_second_thread_can_exit_with_success() {
    interrupt_with(0, 2);
}

#[test]
fn a_second_thread_can_exit_with_a_failure() {
    interrupt_with(130, 2);
}

#[test]
fn a_rank_that_exits_with_a_failure_does_not_wait_for_the_others() {
    let body = || {
        let mut runtime = runtime(1);
        let grid = runtime.grid(1, 3).unwrap();
        match grid.rank() {
            0 => world().barrier(),
            _ => exit(7),
        }
    };
    to_the_end(3, body, |status, _| assert_eq!(status, Some(7)));
}

#[test]
fn nor_does_one_that_returns_an_error_past_its_runtime() {
    let main = || -> Result<(), ()> {
        let mut runtime = runtime(1);
        let grid = runtime.grid(1, 2).unwrap();
        (grid.rank() == 0).then_some(()).ok_or(())?;
        world().barrier();
        Ok(())
    };
    to_the_end(2, || main().unwrap_or_else(|()| exit(7)), |status, _| assert_eq!(status, Some(7)));
}

#[test]
fn a_forked_child_gets_errors_and_can_exit_while_its_parent_goes_on() {
    on_ranks(2, || {
        let mut runtime = runtime(1);
        let mut grid = runtime.grid(1, 2).unwrap();
        let [mut done, mut running] = [1, 2].map(|seed| Problem::new(&grid, 20, 4, seed));
        done.start(&mut grid).wait().unwrap();
        let gate = dlaf::testing::hold_tile(&running.b, (0, 0));
        let pending = running.start(&mut grid);

        // SAFETY: the child only uses the library, which is what is being tested, and exits.
        let child = unsafe { libc::fork() };
        if child == 0 {
            done.assert_solved();
            running.b.fill_with(|_, _| 1.0);
            for result in [
                pending.wait(),
                running.a.to_local_array().map(drop),
                running.b.to_local_array().map(drop),
                dlaf::cholesky(&mut grid, LOWER, &mut done.a).wait(),
                Matrix::<f64>::zeros(&grid, (1, 1)).map(drop),
                runtime.grid(1, 2).map(drop),
                runtime.local_grid().map(drop),
                Runtime::new().unwrap().grid(1, 2).map(drop),
            ] {
                assert!(
                    matches!(&result, Err(Error::System { reason }) if reason.contains("fork"))
                );
            }
            drop((grid, runtime));

            // A runtime of its own works, without MPI.
            let mut own = Runtime::new().unwrap();
            let mut grid = own.local_grid().unwrap();
            let mut problem = Problem::new(&grid, 20, 4, 3);
            problem.start(&mut grid).wait().unwrap();
            problem.assert_solved();
            exit(42);
        }
        let mut status = 0;
        // SAFETY: `status` has room for the result.
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == 42, "{status:#x}");
        drop(gate);
        pending.wait().unwrap();
        running.assert_solved();
    });
}
