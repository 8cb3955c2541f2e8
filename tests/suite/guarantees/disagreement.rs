//! Ranks that disagree get an error that says who, and on what.

use dlaf::{BandSize, EigenOptions, Error, Grid, Matrix, Norm, RankOrder, Scalar, Tiling, Uplo};

use super::{LOWER, Problem};
use crate::support::*;

#[track_caller]
fn assert_disagreement<V: std::fmt::Debug>(result: dlaf::Result<V>, expected: &str) {
    let error = same_on_all_ranks(result.unwrap_err());
    assert!(matches!(error, Error::Disagreement { .. }), "{error}");
    assert!(error.to_string().starts_with(&format!("ranks disagree on {expected}")), "{error}");
}

fn factor<T: Scalar>(
    grid: &mut Grid,
    size: (usize, usize),
    tiling: Tiling,
    uplo: Uplo,
) -> dlaf::Result<()> {
    let mut a = Matrix::from_fn_with(grid, size, tiling, |i, j| {
        T::from_complex(f64::from(u8::from(i == j)).into())
    })?;
    dlaf::cholesky(grid, uplo, &mut a).wait()
}

#[test]
fn different_arguments_are_named_and_the_grid_stays_usable() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        let odd = runtime.world_rank().unwrap() == 2;
        let (rows, cols) = if odd { (4, 1) } else { (2, 2) };
        assert_disagreement(
            runtime.grid(rows, cols),
            "the shape in grid: rank 0 has 2x2, rank 2 has 4x1",
        );
        let order = if odd { RankOrder::ColumnMajor } else { RankOrder::RowMajor };
        assert_disagreement(runtime.grid_on(&world(), 2, 2, order), "the rank order in grid");
        let (grid, other) = (&mut runtime.grid(2, 2).unwrap(), runtime.grid(2, 2).unwrap());

        let mut differ = |size, tiling, uplo, expected| {
            let (size, tiling, uplo) =
                if odd { (size, tiling, uplo) } else { ((8, 8), blocks(2), LOWER) };
            assert_disagreement(factor::<f64>(grid, size, tiling, uplo), expected);
            assert_grid_works(grid, 1);
        };
        differ(
            (9, 9),
            blocks(2),
            LOWER,
            "the size of A in cholesky: rank 0 has 8x8, rank 2 has 9x9",
        );
        differ(
            (8, 7),
            blocks(2),
            LOWER,
            "the size of A in cholesky: rank 0 has 8x8, rank 2 has 8x7",
        );
        differ(
            (8, 8),
            blocks(3),
            LOWER,
            "the block size of A in cholesky: rank 0 has 2x2, rank 2 has 3x3",
        );
        differ((8, 8), blocks(2).source_rank(1, 0), LOWER, "the source rank of A in cholesky");
        differ(
            (8, 8),
            blocks(2),
            Uplo::Upper,
            "the triangle in cholesky: rank 0 has Lower, rank 2 has Upper",
        );

        let scalar = if odd { factor::<f32> } else { factor::<f64> };
        assert_disagreement(
            scalar(grid, (8, 8), blocks(2), LOWER),
            "the scalar type of A in cholesky: rank 0 has F64, rank 2 has F32",
        );

        let band = BandSize::Exactly(if odd { 0 } else { 2 });
        let mut problem = Problem::new(grid, 8, 2, 1);
        let expected = "the band size in reduction_to_band: rank 0 has 2, rank 2 has 0";
        assert_disagreement(
            dlaf::reduction_to_band(grid, LOWER, &mut problem.a, band).wait(),
            expected,
        );

        let mut stranger = Problem::new(if odd { &other } else { grid }, 8, 2, 1);
        assert_disagreement(
            dlaf::cholesky(grid, LOWER, &mut stranger.b).wait(),
            "the grid of A in cholesky",
        );

        // One rank passes a matrix that has not been factored.
        let (mut right, wrong) = (Problem::new(grid, 8, 2, 1), Problem::new(grid, 8, 2, 1));
        let _ = dlaf::cholesky(grid, LOWER, &mut right.b);
        let result =
            dlaf::gen_to_std(grid, LOWER, &mut right.a, if odd { &wrong.b } else { &right.b })
                .wait();
        assert!(result.clone().unwrap_err().to_string().ends_with("rank 2 has a fresh matrix"));
        assert_disagreement(
            result,
            "the history of B in gen_to_std: rank 0 has the result of call",
        );
        assert_grid_works(grid, 2);
    });
}

#[test]
fn ranks_that_swap_two_matrices_are_told_whatever_call_has_touched_them() {
    type Pair = [Matrix<f64>; 2];
    let touches: [fn(&mut Grid, &mut Pair); 3] = [
        |grid, pair| pair.iter_mut().for_each(|a| _ = dlaf::cholesky(grid, LOWER, a)),
        |grid, pair| pair.iter().for_each(|a| _ = dlaf::norm(grid, Norm::Max, a)),
        |grid, [a, z]| _ = dlaf::eigensolver(grid, LOWER, a, EigenOptions::new(), Some(z)),
    ];
    on_grid(1, 2, |grid| {
        let (rank, entry) = (grid.rank(), |i: usize, j: usize| (i.min(j) + 1) as f64);
        for touch in touches {
            let mut pair =
                [(); 2].map(|()| Matrix::from_fn_with(grid, (8, 8), blocks(2), entry).unwrap());
            touch(grid, &mut pair);
            pair.iter_mut().for_each(|a| a.fill_with(entry));
            assert_disagreement(pair[rank].to_array(grid), "the history of the matrix");
            let factored = dlaf::cholesky(grid, LOWER, &mut pair[rank]);
            assert_disagreement(factored.wait(), "the history of A");
            pair.iter_mut().for_each(|a| dlaf::cholesky(grid, LOWER, a).wait().unwrap());

            // The calls that were queued on the mixed-up result are struck out with it.
            pair.iter_mut().for_each(|a| a.fill_with(entry));
            for follower_writes in [false, true] {
                let _ = dlaf::scale(grid, 2.0, &mut pair[rank]);
                follower_writes.then(|| dlaf::scale(grid, 3.0, &mut pair[rank]));
                assert_disagreement(pair[rank].to_array(grid), "the history of A");
                for a in &mut pair {
                    dlaf::scale(grid, 1.0, a).wait().unwrap();
                    assert_eq!(a.to_array(grid).unwrap()[(7, 7)], 8.0);
                }
            }

            // Filling also mends a mix-up that nobody has waited for.
            let _ = dlaf::scale(grid, 2.0, &mut pair[rank]);
            let _ = dlaf::norm(grid, Norm::Max, &pair[1 - rank]);
            for a in &mut pair {
                a.fill_with(entry);
                dlaf::cholesky(grid, LOWER, a).wait().unwrap();
            }
        }
    });
}

#[test]
fn different_calls_are_named_and_the_grid_then_refuses_at_once() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        for forks in [false, true] {
            let grid = &mut runtime.grid(2, 2).unwrap();
            let mut problem = Problem::new(grid, 8, 2, 1);
            let result = match grid.rank() {
                3 if forks => runtime.fork(grid).map(drop),
                3 => dlaf::reduction_to_band(grid, LOWER, &mut problem.b, BandSize::Auto).wait(),
                _ => problem.start(grid).wait(),
            };
            let theirs = if forks { "fork" } else { "reduction_to_band" };
            assert_disagreement(
                result.clone(),
                &format!("the call: rank 0 has cholesky, rank 3 has {theirs}"),
            );
            // No other rank joins these.
            for _ in 0..3 * grid.rank() {
                assert_eq!(factor::<f64>(grid, (4, 4), blocks(2), LOWER), result);
            }
        }
        assert_grid_works(&mut runtime.grid(2, 2).unwrap(), 1);
    });
}

#[test]
fn calls_on_forks_that_would_wait_for_each_other_are_refused() {
    on_ranks(2, || {
        let mut runtime = runtime(1);
        let mut grid = runtime.grid(1, 2).unwrap();
        let mut fork = runtime.fork(&grid).unwrap();

        // Two writes of one matrix, in opposite order.
        let mut problem = Problem::new(&grid, 8, 2, 1);
        let mut grids = [&mut grid, &mut fork];
        grids.rotate_left(runtime.world_rank().unwrap());
        let mut pending = grids.map(|grid| dlaf::cholesky(grid, LOWER, &mut problem.b));
        pending.rotate_left(grid.rank());
        pending.iter().for_each(|pending| assert_disagreement(pending.wait(), "the history of A"));

        // One rank reads and then writes. The other waits for the write before it reads.
        let Problem { mut a, mut b, .. } = Problem::new(&grid, 8, 2, 1);
        let early = (grid.rank() == 0).then(|| dlaf::gen_to_std(&mut grid, LOWER, &mut a, &b));
        assert_disagreement(dlaf::cholesky(&mut fork, LOWER, &mut b).wait(), "the history of A");
        let read = early.unwrap_or_else(|| dlaf::gen_to_std(&mut grid, LOWER, &mut a, &b));
        // The write has been refused, so the read finds B as it was on both.
        read.wait().unwrap();
        assert_grid_works(&mut fork, 1);
    });
}

#[test]
fn a_rank_that_drops_its_grid_or_runtime_is_named() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        let [mut first, mut second] = [(); 2].map(|()| runtime.grid(2, 2).unwrap());
        let (rank, mut problem) = (first.rank(), Problem::new(&first, 20, 3, 1));
        let _ = problem.start(&mut first);
        if rank == 1 {
            drop(first);
        } else {
            let queued: Vec<_> =
                (0..10).map(|_| Problem::new(&first, 8, 2, 1).start(&mut first)).collect();
            assert!(
                queued.iter().all(|pending| pending.wait() == Err(Error::RankLeft { rank: 1 }))
            );
        }
        problem.assert_solved();

        if rank == 3 {
            drop(runtime);
            assert_eq!(
                dlaf::cholesky(&mut second, LOWER, &mut problem.b).wait(),
                Err(Error::RuntimeEnded)
            );
            return;
        }
        assert_eq!(runtime.fork(&second).unwrap_err(), Error::RankLeft { rank: 3 });
        assert_eq!(runtime.grid(1, 4).unwrap_err(), Error::RankLeft { rank: 3 });
    });
}

#[test]
fn a_rank_that_gives_up_before_the_first_grid_is_named() {
    on_ranks(3, || {
        let mut runtime = runtime(1);
        if runtime.world_rank().unwrap() != 1 {
            assert_eq!(runtime.grid(1, 3).unwrap_err(), Error::RankLeft { rank: 1 });
        }
    });
}

#[test]
fn a_rank_that_exits_without_dropping_anything_finishes_its_calls_and_is_named() {
    on_ranks(2, || {
        let mut runtime = runtime(1);
        let mut grid = runtime.grid(1, 2).unwrap();
        let mut problem = Problem::new(&grid, 40, 4, 1);
        let _ = problem.start(&mut grid);
        if grid.rank() == 1 {
            return std::mem::forget((runtime, grid));
        }
        problem.assert_solved();
        assert_eq!(problem.a.to_array(&mut grid), Err(Error::RankLeft { rank: 1 }));
    });
}
