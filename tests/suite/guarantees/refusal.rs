//! A call that is refused for its arguments loses no data.

use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::ndarray::{Array2, ShapeBuilder};
use dlaf::{
    BandSize, Device, EigenOptions, Error, Grid, Matrix, Op, PositiveDefinite, Region, Tiling,
    Triangular,
};

use super::{LOWER, Problem};
use crate::support::*;

const N: usize = 12;

fn entries(grid: &mut Grid, a: &Matrix<f64>) -> u64 {
    bits(&a.to_array(grid).unwrap())
}

fn ones(grid: &Grid, size: (usize, usize)) -> Matrix<f64> {
    Matrix::from_fn_with(grid, size, blocks(5), |_, _| 1.0).unwrap()
}

#[test]
fn once_a_refusal_is_received_the_matrices_are_as_they_were_and_the_retry_works() {
    type Refused = fn(&mut Grid, &mut Problem, &mut Matrix<f64>) -> dlaf::Result<()>;
    // The third matrix is N x 2.
    let calls: [Refused; 10] = [
        |grid, _, z| dlaf::cholesky(grid, LOWER, z).wait(),
        |grid, p, z| dlaf::gen_to_std(grid, LOWER, &mut p.a, z).wait(),
        |grid, p, _| dlaf::reduction_to_band(grid, LOWER, &mut p.a, BandSize::Exactly(0)).wait(),
        |grid, p, z| dlaf::copy(grid, z, &mut p.a).wait(),
        |grid, p, z| dlaf::triangular_solve(grid, Triangular::new(LOWER), 1.0, z, &mut p.b).wait(),
        |grid, p, z| {
            let product = dlaf::multiply(grid, 1.0, (Op::None, z), (Op::None, z), 0.0, &mut p.a);
            pollster::block_on(product.into_future())
        },
        |grid, p, z| {
            let three = EigenOptions::new().indices(0..3);
            dlaf::eigensolver(grid, LOWER, &mut p.a, three, Some(z)).wait().map(drop)
        },
        |grid, p, z| {
            let (b, all) = (PositiveDefinite::Matrix(&mut p.b), EigenOptions::new());
            dlaf::generalized_eigensolver(grid, LOWER, &mut p.a, b, all, Some(z)).wait().map(drop)
        },
        |grid, p, _| {
            let local = Array2::zeros((1, 1).f());
            p.a.copy_from_block_cyclic(grid, Region::new(blocks(2)), local.view())
        },
        // The refusal is received from a call that has inherited it.
        |grid, p, z| {
            let _ = dlaf::copy(grid, z, &mut p.b);
            let _ = p.start(grid);
            p.a.to_array(grid).map(drop)
        },
    ];
    on_both_devices(2, 2, |grid| {
        for (case, refused) in calls.into_iter().enumerate() {
            let (mut problem, mut z) = (Problem::new(grid, N, 3, 1), ones(grid, (N, 2)));
            let before = [&problem.a, &problem.b, &z].map(|matrix| entries(grid, matrix));
            let error = same_on_all_ranks(refused(grid, &mut problem, &mut z).unwrap_err());
            let after = [&problem.a, &problem.b, &z].map(|matrix| entries(grid, matrix));
            assert_eq!(after, before, "case {case}: {error}");
            problem.start(grid).wait().unwrap();
            problem.assert_solved();
        }
    });
}

#[test]
fn calls_that_were_queued_behind_a_refusal_fail_name_it_and_touch_nothing() {
    on_grid(1, 2, |grid| {
        let (mut wide, mut other) = (ones(grid, (3, 4)), ones(grid, (3, 4)));
        let before = entries(grid, &wide);
        let refused = dlaf::cholesky(grid, LOWER, &mut wide);
        let scaled = dlaf::scale(grid, 2.0, &mut wide);
        let added = dlaf::add(grid, 1.0, (Op::None, &wide), 1.0, &mut other);

        let original = Error::NotSquare { matrix: "A".into(), size: (3, 4) };
        assert_eq!(refused.wait().unwrap_err().to_string(), original.to_string());
        assert_eq!(entries(grid, &wide), before);
        // Nobody has been told yet that the sum was not made.
        let read = other.to_local_array().map(drop);
        for inherited in [read, scaled.wait(), added.wait()].map(Result::unwrap_err) {
            assert!(matches!(inherited, Error::NotSquare { .. }) && inherited == original);
            let text = "not square: A (in the earlier call to cholesky) is 3x4";
            assert_eq!(inherited.to_string(), text);
        }
        assert_eq!([entries(grid, &wide), entries(grid, &other)], [before; 2]);
        assert_ne!(original, Error::NotSquare { matrix: "B".into(), size: (3, 4) });
    });
}

#[test]
fn a_refusal_gives_back_no_more_than_there_was() {
    on_grid(1, 2, |grid| {
        // A matrix that had failed stays failed.
        let (mut a, wide) = (ones(grid, (N, N)), ones(grid, (3, 4)));
        let failure = dlaf::cholesky(grid, LOWER, &mut a).wait();
        assert!(dlaf::copy(grid, &wide, &mut a).wait().is_err());
        assert_eq!(a.to_array(grid).map(drop), failure);

        // A later result stands.
        let late = dlaf::copy(grid, &wide, &mut a);
        let _ = dlaf::scale(grid, 0.0, &mut a);
        assert!(late.wait().is_err());
        assert!(a.to_array(grid).unwrap().iter().all(|&entry| entry == 0.0));

        // What a refused call was to make has no entries to go back to.
        let _ = dlaf::copy(grid, &wide, &mut a);
        let copy = a.to_device(grid, &Device::HOST).unwrap();
        let (t, q) = dlaf::band_to_tridiagonal(grid, LOWER, &ones(grid, (N, N)), 0);
        for _ in 0..2 {
            assert!(matches!(copy.to_array(grid), Err(Error::ShapeMismatch { .. })));
            let spectrum = dlaf::tridiagonal_eigensolver(grid, &t, EigenOptions::new(), None);
            let vectors = dlaf::back_transform_band_to_tridiagonal(grid, &q, &mut a);
            for error in [spectrum.wait().map(drop), vectors.wait(), q.wait()] {
                assert!(error.unwrap_err().to_string().contains("band size 0"));
            }
        }
    });
}

#[test]
fn a_retry_for_which_only_some_ranks_have_waited_is_a_disagreement() {
    on_grid(1, 2, |grid| {
        let mut problem = Problem::new(grid, N, 3, 1);
        let refused = dlaf::reduction_to_band(grid, LOWER, &mut problem.b, BandSize::Exactly(0));
        assert!(grid.rank() == 1 || refused.wait().is_err());
        world().barrier();
        let retry = dlaf::cholesky(grid, LOWER, &mut problem.b).wait();
        assert!(matches!(same_on_all_ranks(retry), Err(Error::Disagreement { .. })));
        assert!(refused.wait().is_err());
        problem.start(grid).wait().unwrap();
        problem.assert_solved();
    });
}

#[test]
fn a_call_of_another_runtime_leaves_the_matrix_as_it_was() {
    let (mut home, mut abroad) = (runtime(1), runtime(1));
    let (grid, foreign) = (&mut home.local_grid().unwrap(), &mut abroad.local_grid().unwrap());
    let mut problem = Problem::new(grid, N, 3, 1);
    let refused = dlaf::cholesky(foreign, LOWER, &mut problem.b);
    let queued = problem.start(grid);
    assert_eq!(refused.wait(), queued.wait());
    assert!(queued.wait().unwrap_err().to_string().ends_with("call to cholesky)"));
    problem.start(grid).wait().unwrap();
    problem.assert_solved();
}

#[test]
fn a_long_queue_behind_a_refusal_is_given_back_or_dropped_without_recursion() {
    let mut runtime = runtime(1);
    let grid = &mut runtime.local_grid().unwrap();
    for received in [true, false] {
        let mut a = ones(grid, (1, 2));
        let first = dlaf::cholesky(grid, LOWER, &mut a);
        let last = (0..50_000).fold(first, |_, _| dlaf::scale(grid, 2.0, &mut a));
        dlaf::testing::wait_without_looking(&last);
        if received {
            assert!(last.wait().is_err());
            assert_eq!(a.to_array(grid).unwrap().sum(), 2.0);
        }
    }
}

#[test]
fn a_is_whole_when_b_is_not_positive_definite() {
    on_both_devices(2, 2, |grid| {
        let (n, all) = (30, EigenOptions::new());
        let tilings = [blocks(4), Tiling::new().block_size(3, 5)];
        for (uplo, tiling) in TRIANGLES.into_iter().zip(tilings) {
            // Entries that the solver would scale, and imaginary parts that it would clear.
            let dense = hermitian::<C64>(n, 1).mapv(|entry| (entry + C64::new(0.0, 0.5)) * 1e300);
            for (bad, given_factor) in [(0, false), (n - 1, false), (n - 1, true)] {
                let diagonal =
                    |i, j| C64::from(f64::from(i == j) * if i == bad { -1.0 } else { 1.0 });
                let mut a = Matrix::from_array_with(grid, tiling, dense.view()).unwrap();
                let mut b = Matrix::from_fn_with(grid, (n, n), tiling, diagonal).unwrap();
                let mut z = Matrix::zeros(grid, (n, n)).unwrap();
                let given = match given_factor {
                    true => (dlaf::cholesky(grid, uplo, &mut b), PositiveDefinite::Factor(&b)).1,
                    false => PositiveDefinite::Matrix(&mut b),
                };
                let solved =
                    dlaf::generalized_eigensolver(grid, uplo, &mut a, given, all, Some(&mut z));
                let failure = Err(Error::NotPositiveDefinite { order: bad + 1 });
                assert_eq!(solved.wait().map(drop), failure);
                assert_eq!([&b, &z].map(|lost| lost.pending().wait()), [failure.clone(), failure]);
                assert_eq!(bits(&a.to_array(grid).unwrap()), bits(&dense));
                dlaf::eigensolver(grid, uplo, &mut a, all, Some(&mut z)).wait().unwrap();
            }
        }
    });
}
