//! A failure in the middle reaches every rank and every later call, and spoils nothing else.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};
use std::time::Duration;

use dlaf::ndarray::{Array2, ShapeBuilder};
use dlaf::{BandSize, Error, Matrix, Region, Runtime, RuntimeOptions};

use super::{LOWER, Problem};
use crate::reference;
use crate::support::*;

#[test]
fn a_failed_cholesky_flows_into_the_calls_after_it_and_the_grid_recovers() {
    on_both_devices(2, 3, |grid| {
        let good = positive_definite::<f64>(40, 1);
        for bad in [0, 17, 39] {
            let (mut problem, mut bystander) =
                (Problem::new(grid, 40, 4, 1), Problem::new(grid, 40, 4, 2));
            problem.b.fill_with(|i, j| if (i, j) == (bad, bad) { -1.0 } else { good[(i, j)].re });
            let factored = dlaf::cholesky(grid, LOWER, &mut problem.b);
            let reduced = dlaf::gen_to_std(grid, LOWER, &mut problem.a, &problem.b);
            let unrelated = bystander.start(grid);
            let reflectors =
                dlaf::reduction_to_band(grid, LOWER, &mut problem.a, BandSize::Exactly(3));

            let failure = Err(Error::NotPositiveDefinite { order: bad + 1 });
            assert_eq!(
                [reflectors.wait(), reduced.wait(), factored.wait()],
                [(); 3].map(|()| failure.clone())
            );
            assert_eq!(problem.a.to_local_array().map(drop), failure);
            assert_eq!(problem.b.to_array(grid).map(drop), failure);
            assert_eq!(reflectors.taus().map(drop), failure);
            unrelated.wait().unwrap();
            bystander.assert_solved();

            // Of two failed inputs, it is the earlier call's error that is passed on.
            let _ = dlaf::reduction_to_band(grid, LOWER, &mut bystander.a, BandSize::Exactly(0));
            assert_eq!(dlaf::gen_to_std(grid, LOWER, &mut bystander.a, &problem.b).wait(), failure);

            problem.b.fill_with(|i, j| good[(i, j)].re);
            dlaf::cholesky(grid, LOWER, &mut problem.b).wait().unwrap();
            let factor = reference::lower(&problem.b.to_array(grid).unwrap().mapv(C64::from));
            assert_close::<f64>(&factor, &reference::potrf(&good), "filled again");
        }
    });
}

#[test]
fn a_call_that_one_rank_cancels_at_any_time_ends_alike_on_all() {
    on_both_devices(2, 2, |grid| {
        let (whole, rank) = (positive_definite::<f64>(40, 1), grid.rank());
        let mut cancelled = 0;
        for round in 0..60 {
            let mut a = distribute_whole::<f64>(grid, &whole, dlaf::Tiling::new().block_size(4, 4));
            let mut z = a.try_clone(grid).unwrap();
            match round % 3 {
                0 => drop(dlaf::eigensolver(
                    grid,
                    LOWER,
                    &mut a,
                    dlaf::EigenOptions::new(),
                    Some(&mut z),
                )),
                1 => drop(dlaf::solve(grid, dlaf::Op::None, &a, &mut z)),
                _ => drop(dlaf::svd(grid, &mut a, Some(&mut z), None)),
            }
            let (call, patience) = (z.pending(), Duration::from_micros(10 * round * round));
            let after = dlaf::norm(grid, dlaf::Norm::Max, &z);
            if rank as u64 == round % 4 && call.wait_timeout(patience).is_none() {
                call.cancel();
            }
            let result = call.wait();
            assert!(
                matches!(result, Ok(()) | Err(Error::Cancelled))
                    && after.wait().map(drop) == result,
                "{result:?}"
            );
            let failures =
                dlaf::sum_over_grid(grid, f64::from(u8::from(result.is_err()))).wait().unwrap();
            assert!(failures == 0.0 || failures == 4.0);
            cancelled += usize::from(result.is_err());
            call.cancel();
            assert_eq!(call.wait_timeout(Duration::ZERO), Some(result));
        }
        assert!(cancelled > 0);
    });
}

#[test]
fn a_panic_in_any_task_is_an_error_on_every_rank() {
    static COUNTDOWN: AtomicIsize = AtomicIsize::new(-1);
    on_ranks(4, || {
        let options = dlaf::testing::before_each_kernel(RuntimeOptions::new().threads(2), || {
            if COUNTDOWN.fetch_sub(1, SeqCst) == 0 {
                // Unlike `panic!`, this does not run the hook that ends a failing test.
                resume_unwind(Box::new("injected"));
            }
        });
        let mut runtime = Runtime::with_options(options).unwrap();
        let grid = &mut runtime.grid(2, 2).unwrap();
        for (round, kernels_before) in (0..400).step_by(7).enumerate() {
            let mut problem = Problem::new(grid, 24, 3, 1);
            COUNTDOWN.store(if grid.rank() == round % 4 { kernels_before } else { -1 }, SeqCst);
            let _ = problem.start(grid);
            let result =
                dlaf::reduction_to_band(grid, LOWER, &mut problem.a, BandSize::Exactly(2)).wait();
            assert_eq!(result, Err(Error::Panic { message: "injected".into() }), "round {round}");
        }
        assert_grid_works(grid, 1);
    });
}

#[test]
fn a_panic_in_a_users_closure_leaves_nobody_waiting() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        let mut grid = runtime.grid(2, 2).unwrap();
        let rank = grid.rank();
        let entry = |i: usize, j: usize| match (i, j) {
            (5, 4) => resume_unwind(Box::new("in the closure")),
            _ => (i.min(j) + 1) as f64,
        };
        // Caught, it leaves a failed matrix. Entry (5, 4) is on rank 2.
        let mut a = Matrix::from_fn_with(&grid, (8, 8), blocks(1), |_, _| 0.0).unwrap();
        assert_eq!(catch_unwind(AssertUnwindSafe(|| a.fill_with(entry))).is_err(), rank == 2);
        let mut local = Array2::zeros((4, 4).f());
        let copied = a.copy_to_block_cyclic(&mut grid, Region::new(blocks(4)), local.view_mut());
        let error = same_on_all_ranks(dlaf::cholesky(&mut grid, LOWER, &mut a).wait().unwrap_err());
        assert_eq!(copied, Err(error.clone()));
        assert!(error.to_string().contains("only partly filled"), "{error}");

        // Not caught, it unwinds through the grid and the runtime.
        let outcome = catch_unwind(AssertUnwindSafe(move || {
            let (_runtime, mut grid) = (runtime, grid);
            let mut a = Matrix::from_fn_with(&grid, (8, 8), blocks(1), entry)?;
            dlaf::cholesky(&mut grid, LOWER, &mut a).wait()
        }));
        assert_eq!(outcome.ok(), (rank != 2).then_some(Err(Error::RankLeft { rank: 2 })));
    });
}

#[test]
fn a_runtime_finishes_its_calls_and_its_handles_then_give_errors() {
    let mut runtime = runtime(2);
    let mut grid = runtime.local_grid().unwrap();
    let mut problem = Problem::new(&grid, 60, 4, 1);
    let pending = problem.start(&mut grid);
    drop(runtime);
    assert!(pending.is_finished());
    assert_eq!(problem.start(&mut grid).wait(), Err(Error::RuntimeEnded));
    assert_eq!(problem.a.to_array(&mut grid), Err(Error::RuntimeEnded));
    assert_eq!(Matrix::from_fn(&grid, (1, 1), |_, _| 1.0).unwrap_err(), Error::RuntimeEnded);
    problem.assert_solved();
}
