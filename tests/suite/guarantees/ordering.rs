//! Ranks and threads that run far apart, and handles that are dropped early.

use std::any::Any;

use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::{BandSize, Matrix, Runtime, RuntimeOptions};

use super::{LOWER, Problem, staggered};
use crate::reference;
use crate::support::*;

#[test]
fn messages_of_calls_back_to_back_never_cross() {
    on_grid(2, 3, |grid| {
        // Two tile columns, so the third process column has no tiles. It makes all forty calls,
        // ten times round the ring, before the others make their first.
        let mut problems: Vec<_> = (0..20).map(|seed| Problem::new(grid, 24, 12, seed)).collect();
        staggered(grid.position().1 < 2, || {
            problems.iter_mut().for_each(|problem| _ = problem.start(grid))
        });
        problems.iter().for_each(Problem::assert_solved);

        // With many steps, and one rank's first call held up, calls overtake each other.
        let mut problems: Vec<_> = (0..20).map(|seed| Problem::new(grid, 24, 2, seed)).collect();
        let gate = dlaf::testing::hold_tile(&problems[0].b, (0, 0));
        let pending: Vec<_> = problems.iter_mut().map(|problem| problem.start(grid)).collect();
        pending[1].wait().unwrap();
        drop(gate);
        problems.iter().for_each(Problem::assert_solved);
    });
}

#[test]
fn a_blocking_collective_starves_no_task() {
    on_ranks(6, || {
        let mut runtime = runtime(1);
        let grid = &mut runtime.grid(2, 3).unwrap();
        for (with_band, blocker) in
            [false, true].into_iter().flat_map(|band| (0..3).map(move |b| (band, b)))
        {
            for hasty in [0, 4] {
                let (mut problem, mut extra) =
                    (Problem::new(grid, 60, 5, 1), Problem::new(grid, 30, 5, 2));
                let reduced = problem.start(grid);
                let band = with_band.then(|| {
                    dlaf::reduction_to_band(grid, LOWER, &mut extra.a, BandSize::Exactly(3))
                });
                // The others join the hasty rank only when they have had all that it owes them.
                if grid.rank() != hasty {
                    reduced.wait().unwrap();
                    band.iter().for_each(|band| band.wait().unwrap());
                }
                match blocker {
                    0 => dlaf::cholesky(grid, LOWER, &mut extra.b).wait().unwrap(),
                    1 => drop(runtime.grid(3, 2).unwrap()),
                    _ => world().all_gather_into(&1_u8, &mut [0_u8; 6][..]),
                }
                problem.assert_solved();
            }
        }
    });
}

#[test]
fn early_drops_never_wait_and_the_others_get_the_right_result() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        for (round, late) in (0..6).flat_map(|round| (0..4).map(move |late| (round, late))) {
            let mut grid = runtime.grid(2, 2).unwrap();
            let (rank, mut problem) = (grid.rank(), Problem::new(&grid, 30, 4, round as u64));
            let kept = staggered(rank == late, || {
                let pending = problem.start(&mut grid);
                if rank == late {
                    return Some(problem);
                }
                let mut handles: [Option<Box<dyn Any>>; 3] =
                    [Some(Box::new(problem)), Some(Box::new(pending)), Some(Box::new(grid))];
                orders[(round + rank) % 6].iter().for_each(|&which| handles[which] = None);
                None
            });
            kept.iter().for_each(Problem::assert_solved);
        }
    });
}

#[test]
fn threads_on_forks_finish_in_any_order() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        let mut grid = runtime.grid(2, 2).unwrap();
        let mut fork = runtime.fork(&grid).unwrap();
        for round in 0..10 {
            // Both read one factor, and the fork's problem is made on the parent.
            let (mut first, mut second) =
                (Problem::new(&grid, 30, 4, round), Problem::new(&grid, 30, 4, round));
            let other = hermitian::<f64>(30, 100 + round);
            second.a.fill_with(|i, j| other[(i, j)].re);
            let _ = dlaf::cholesky(&mut grid, LOWER, &mut first.b);
            let (factor, opposite) = (&first.b, grid.rank() % 2 == 1);
            let mut jobs = [(&mut grid, &mut first.a), (&mut fork, &mut second.a)];
            jobs.rotate_left(usize::from(opposite));
            std::thread::scope(|scope| {
                for (grid, a) in jobs {
                    let (called, turn) = std::sync::mpsc::channel();
                    scope.spawn(move || {
                        let pending = dlaf::gen_to_std(grid, LOWER, a, factor);
                        called.send(()).unwrap();
                        pending.wait().unwrap();
                    });
                    turn.recv().unwrap();
                }
            });
            first.assert_solved();
            let found = reference::lower(&second.a.to_array(&mut fork).unwrap().mapv(C64::from));
            assert_close::<f64>(&found, &reference::hegst(&other, &first.factor), round);
            // The order of the two reads is no disagreement for whoever writes next.
            dlaf::inverse_from_cholesky(&mut fork, LOWER, &mut first.b).wait().unwrap();
        }
    });
}

#[test]
fn memory_and_communicators_stay_flat_over_many_calls_and_grids() {
    on_ranks(2, || {
        let mut runtime = Runtime::with_options(RuntimeOptions::new().threads(2)).unwrap();
        let (a, mut readings) = (positive_definite::<f64>(16, 1), Vec::new());
        let factor = reference::potrf(&a);
        // 3,000 grids, half of them forks, and 10,500 calls.
        for round in 0..1500 {
            let mut grid = runtime.grid(1, 2).unwrap();
            let mut fork = runtime.fork(&grid).unwrap();
            let mut matrices: [Matrix<f64>; 6] =
                std::array::from_fn(|k| distribute(&grid, &a, LOWER, blocks(4 + (round + k) % 9)));
            for (k, matrix) in matrices.iter_mut().enumerate() {
                let _ =
                    dlaf::cholesky(if k % 2 == 0 { &mut grid } else { &mut fork }, LOWER, matrix);
            }
            assert_close::<f64>(&collect(&mut grid, &matrices[5], LOWER), &factor, round);
            // Freeing is not waited for, so the last few rounds' ten may still be there.
            let live = dlaf::testing::live_communicators(&runtime);
            assert!((11..=101).contains(&live), "{live} communicators in round {round}");
            readings.push(memory_status("VmRSS:"));
        }
        let growth = readings[1499].saturating_sub(readings[299]);
        eprintln!("resident memory grew by {growth} bytes");
        assert!(growth < 2 << 20);
    });
}
