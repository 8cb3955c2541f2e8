//! How calls on parts wait for each other, fail, and are refused.

use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::ndarray::Array2;
use dlaf::testing::{hold_tile, peek};
use dlaf::{EigenOptions, Error, Grid, Matrix, Norm, Op, Side, Tiling, Triangular, Uplo};

use crate::reference;
use crate::support::*;

const LOWER: Uplo = Uplo::Lower;

/// The factor of each block that starts at (0, 0) is a triangle of ones.
fn staircase(grid: &Grid, n: usize, tiling: Tiling) -> Matrix<f64> {
    Matrix::from_fn_with(grid, (n, n), tiling, |i, j| (i.min(j) + 1) as f64).unwrap()
}

fn reason<V: std::fmt::Debug>(result: dlaf::Result<V>) -> String {
    match result {
        Err(Error::InvalidArgument { reason }) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_cholesky_written_in_parts_agrees_with_lapack_and_never_waits() {
    on_both_devices(2, 2, |grid| {
        let (n, dense) = (29, positive_definite::<C64>(29, 1));
        let mut a = distribute::<C64>(grid, &dense, LOWER, blocks(4));
        for first in (0..n).step_by(7) {
            let (k, rest) = (first..n.min(first + 7), n.min(first + 7)..n);
            let areas = [(k.clone(), k.clone()), (rest.clone(), k), (rest.clone(), rest)];
            let [mut a11, mut a21, mut a22] = a.parts_mut(areas).unwrap();
            let how = Triangular::new(LOWER).side(Side::Right).op(Op::ConjugateTranspose);
            let _ = dlaf::cholesky(grid, LOWER, &mut a11);
            let _ = dlaf::triangular_solve(grid, how, C64::ONE, &a11, &mut a21);
            let _ =
                dlaf::hermitian_rank_k_update(grid, -1.0, (Op::None, &a21), 1.0, (LOWER, &mut a22));
        }
        assert_close::<C64>(&collect(grid, &a, LOWER), &reference::potrf(&dense), "in parts");
        // Together they are a factor.
        assert!(reason(dlaf::cholesky(grid, LOWER, &mut a).wait()).contains("a Cholesky factor"));
        dlaf::inverse_from_cholesky(grid, LOWER, &mut a).wait().unwrap();
    });
}

#[test]
fn a_call_on_one_part_ends_while_that_on_its_neighbour_is_held_up() {
    on_both_devices(2, 2, |grid| {
        let mut a = staircase(grid, 20, blocks(4));
        let gate = hold_tile(&a, (0, 0));
        let held_up = dlaf::cholesky(grid, LOWER, &mut a.part_mut(..10, ..10).unwrap());
        // It shares tiles with the other, but no entry.
        let mut below = a.part_mut(10.., ..).unwrap();
        dlaf::scale(grid, 2.0, &mut below).wait().unwrap();
        assert_eq!(below.to_array(grid).unwrap()[(0, 9)], 20.0);
        below.fill_with(|_, _| 7.0);
        assert!(!held_up.is_finished());
        world().barrier();
        drop(gate);
        let after = a.to_array(grid).unwrap();
        assert_eq!((after[(9, 9)], after[(10, 9)]), (1.0, 7.0));
    });
}

#[test]
fn a_part_whose_diagonal_runs_through_the_corners_of_tiles_is_not_copied() {
    on_grid(2, 2, |grid| {
        let mut messages_for = |size, corner: (usize, usize)| {
            let entry = |i: usize, j: usize| {
                (i.saturating_sub(corner.0).min(j.saturating_sub(corner.1)) + 1) as f64
            };
            let mut a = Matrix::from_fn_with(grid, size, blocks(40), entry).unwrap();
            let mut part = a.part_mut(corner.0..corner.0 + 190, corner.1..corner.1 + 190).unwrap();
            let before = dlaf::measuring::counts(grid)[1];
            dlaf::cholesky(grid, LOWER, &mut part).wait().unwrap();
            let (mine, mut all) = (dlaf::measuring::counts(grid)[1] - before, [0_u64; 4]);
            world().all_gather_into(&mine, &mut all[..]);
            all
        };
        // With the same tiles on the same ranks, it has the very messages that a whole matrix has.
        let whole = messages_for((190, 190), (0, 0));
        assert_eq!(messages_for((400, 300), (163, 83)), whole);
        assert_ne!(messages_for((400, 300), (163, 84)), whole);
    });
}

#[test]
fn a_call_on_a_converted_copy_hands_its_first_tiles_on_before_it_has_ended() {
    on_both_devices(2, 2, |grid| {
        for uplo in TRIANGLES {
            // Oblong tiles make gen-to-std work on a copy. It cannot end without the last tile of L.
            let (n, oblong) = (600, Tiling::new().block_size(50, 60));
            let mut a =
                Matrix::from_fn_with(grid, (n, n), oblong, |i, j| (i.min(j) + 1) as f64).unwrap();
            let l = Matrix::from_fn(grid, (n, n), |i, j| if i == j { 2.0 } else { 0.0 }).unwrap();
            let gate = hold_tile(&l, (n - 1, n - 1));
            let reduced = dlaf::gen_to_std(grid, uplo, &mut a, &l);
            assert!(peek(&a, (0, 0)).is_none_or(|first| first == 0.25) && !reduced.is_finished());
            world().barrier();
            drop(gate);
            let expected = |(i, j): (usize, usize)| {
                (i.min(j) + 1) as f64 / if i == j || (i > j) == (uplo == LOWER) { 4.0 } else { 1.0 }
            };
            assert!(
                a.to_array(grid).unwrap().indexed_iter().all(|(at, &entry)| entry == expected(at))
            );
        }
    });
}

#[test]
fn a_failure_spoils_only_the_entries_of_its_call() {
    on_both_devices(2, 2, |grid| {
        let mut a = staircase(grid, 12, blocks(4));
        a.part_mut(7..8, 7..8).unwrap().fill_with(|_, _| -1.0);
        let _ = dlaf::cholesky(grid, LOWER, &mut a.part_mut(5..10, 5..10).unwrap());
        let mut largest = |a: &Matrix<f64>| dlaf::norm(grid, Norm::Max, a).wait();
        let failure = Err(Error::NotPositiveDefinite { order: 3 });
        assert_eq!(largest(&a.part(10.., ..).unwrap()), Ok(12.0));
        assert_eq!(largest(&a.part(..5, ..).unwrap()), Ok(5.0));
        assert_eq!(
            (largest(&a.part(9.., 9..).unwrap()), largest(&a)),
            (failure.clone(), failure.clone())
        );
        assert_eq!(a.pending().wait(), failure.clone().map(drop));

        a.part_mut(5..10, 5..9).unwrap().fill_with(|_, _| 0.0);
        assert_eq!(largest(&a), failure);
        a.part_mut(.., 9..10).unwrap().fill_with(|_, _| 0.0);
        assert_eq!(largest(&a), Ok(12.0));
    });
}

#[test]
fn a_refusal_gives_back_its_own_parts_and_those_of_its_followers() {
    on_grid(2, 2, |grid| {
        let mut a = staircase(grid, 12, blocks(4));
        let mut expected = a.to_array(grid).unwrap();
        let refused = dlaf::cholesky(grid, LOWER, &mut a.part_mut(..5, ..6).unwrap());
        let follower = dlaf::scale(grid, 3.0, &mut a.part_mut(4..8, ..).unwrap());
        let _ = dlaf::scale(grid, 2.0, &mut a.part_mut(8.., ..).unwrap());
        assert!(matches!(refused.wait(), Err(Error::NotSquare { size: (5, 6), .. })));
        expected.slice_mut(dlaf::ndarray::s![8.., ..]).mapv_inplace(|entry| 2.0 * entry);
        assert_eq!(a.to_array(grid).unwrap(), expected);
        assert!(follower.wait().is_err());
    });
}

#[test]
fn a_part_knows_what_a_call_on_the_whole_has_left_in_it() {
    on_grid(1, 2, |grid| {
        let mut a = staircase(grid, 12, blocks(4));
        let _ = dlaf::eigensolver(grid, LOWER, &mut a, EigenOptions::new(), None);
        let mut largest = |a: &Matrix<f64>| dlaf::norm(grid, Norm::Max, a).wait();
        assert_eq!(largest(&a.part(..5, 5..).unwrap()), Ok(5.0));
        for (rows, cols) in [(0..6, 5..12), (7..12, 0..3), (2..5, 2..5)] {
            assert!(reason(largest(&a.part(rows, cols).unwrap())).contains("nothing usable"));
        }

        let mut a = staircase(grid, 12, blocks(4));
        let _ = dlaf::cholesky(grid, LOWER, &mut a);
        let again = dlaf::cholesky(grid, LOWER, &mut a.part_mut(3..9, 3..9).unwrap());
        assert!(reason(again.wait()).contains("cholesky has left a Cholesky factor"));
        dlaf::inverse_from_cholesky(grid, LOWER, &mut a.part_mut(..6, ..6).unwrap())
            .wait()
            .unwrap();

        let mut a = staircase(grid, 12, blocks(4));
        let reflectors = dlaf::reduction_to_band(grid, LOWER, &mut a, dlaf::BandSize::Exactly(2));
        let mut z = staircase(grid, 9, blocks(4));
        let applied = dlaf::back_transform_reduction_to_band(
            grid,
            &reflectors,
            &a.part(..9, ..9).unwrap(),
            &mut z,
        );
        assert!(reason(applied.wait()).contains("is not what the reduction"));
    });
}

#[test]
fn a_copy_or_multiple_of_a_partly_destroyed_matrix_is_refused() {
    on_grid(1, 2, |grid| {
        let (mut a, mut b) = (staircase(grid, 12, blocks(4)), staircase(grid, 12, blocks(5)));
        let corner = &mut a.part_mut(..6, ..6).unwrap();
        let _ = dlaf::eigensolver(grid, LOWER, corner, EigenOptions::new(), None);
        let _ = dlaf::copy(grid, &a, &mut b);
        let _ = dlaf::scale(grid, 2.0, &mut a);
        for matrix in [&a, &b] {
            assert!(reason(dlaf::norm(grid, Norm::Max, matrix).wait()).contains("nothing usable"));
        }
    });
}

#[test]
fn a_call_on_a_copy_reports_the_first_of_many_bad_entries() {
    type Routine = fn(&mut Grid, &mut Matrix<f64>) -> dlaf::Result<()>;
    let routines: [Routine; 5] = [
        |grid, a| dlaf::cholesky(grid, LOWER, a).wait(),
        |grid, a| dlaf::inverse_from_cholesky(grid, LOWER, a).wait(),
        |grid, a| dlaf::triangular_inverse(grid, LOWER, dlaf::Diagonal::Unit, a).wait(),
        |grid, a| dlaf::reduction_to_band(grid, LOWER, a, dlaf::BandSize::Auto).wait().map(drop),
        |grid, a| dlaf::eigensolver(grid, LOWER, a, EigenOptions::new(), None).wait().map(drop),
    ];
    on_both_devices(2, 2, |grid| {
        for routine in routines {
            let is_bad = |i, j| (i, j) == (590, 2) || i.min(j) > 300;
            let entry = |i, j| if is_bad(i, j) { f64::NAN } else { 1.0 };
            let mut a = Matrix::from_fn_with(grid, (601, 601), blocks(150), entry).unwrap();
            let found = routine(grid, &mut a.part_mut(1.., ..600).unwrap());
            assert_eq!(found, Err(Error::NotFinite { matrix: "A".into(), row: 589, col: 2 }));
        }
    });
}

#[test]
fn an_eigensolver_that_works_on_a_copy_lets_the_original_go() {
    on_grid(1, 1, |grid| {
        let mut a = staircase(grid, 12, Tiling::new().block_size(4, 5));
        let mut z = staircase(grid, 12, blocks(4));
        let gate = hold_tile(&z, (0, 0));
        let solving = dlaf::eigensolver(grid, LOWER, &mut a, EigenOptions::new(), Some(&mut z));
        assert!(peek(&a, (0, 0)) == Some(1.0) && !solving.is_finished());
        drop(gate);
        solving.wait().unwrap();
    });
}

#[test]
fn a_part_is_written_to_a_file_as_a_matrix_of_its_own() {
    on_grid(2, 2, |grid| {
        let entry = |i, j| (100 * i + j) as f64;
        let a = Matrix::from_fn_with(grid, (14, 15), blocks(4), entry).unwrap();
        for file in ["a.npy", "a.mtx", "a.csv"].map(|file| std::env::temp_dir().join(file)) {
            a.part(3..13, 6..).unwrap().write(grid, &file).unwrap();
            let read = Matrix::<f64>::read(grid, &file).unwrap().to_array(grid).unwrap();
            assert_eq!(read, Array2::from_shape_fn((10, 9), |(i, j)| entry(i + 3, j + 6)));
        }
    });
}

#[test]
fn ranks_that_name_different_parts_disagree() {
    on_grid(1, 2, |grid| {
        let (mut a, first) = (staircase(grid, 24, blocks(4)), 8 * grid.rank());
        let scaled = dlaf::scale(grid, 2.0, &mut a.part_mut(first..first + 8, ..).unwrap());
        let error = same_on_all_ranks(scaled.wait()).unwrap_err();
        assert!(
            matches!(&error, Error::Disagreement { what, .. } if what.contains("offset")),
            "{error}"
        );
        // Empty parts that start at different places in a tile would be cut into different steps.
        let rows = grid.rank()..grid.rank() + 8;
        let scaled = dlaf::scale(grid, 2.0, &mut a.part_mut(rows, ..0).unwrap());
        assert!(matches!(scaled.wait(), Err(Error::Disagreement { .. })));
        assert_eq!(dlaf::norm(grid, Norm::Max, &a).wait(), Ok(24.0));
    });
}

#[test]
#[expect(clippy::reversed_empty_ranges)]
fn ranges_outside_the_matrix_and_overlaps_are_errors_and_empty_parts_are_not() {
    on_grid(1, 2, |grid| {
        let mut a = staircase(grid, 6, blocks(4));
        assert_eq!(
            reason(a.part(2..7, ..)),
            "rows 2..7 and columns 0..6 are no part of a 6x6 matrix"
        );
        reason(a.part_mut(.., 4..3));
        reason(a.part(..=usize::MAX, ..));
        reason(a.part(1.., ..).unwrap().part(..6, ..));
        assert_eq!(
            reason(a.parts_mut([(0..3, 0..6), (2..6, 5..6)])),
            "parts 0 and 1 share the entry (2, 5)"
        );
        dlaf::cholesky(grid, LOWER, &mut a.part_mut(6.., 2..2).unwrap()).wait().unwrap();

        // A handle that is swapped out of its borrow is no way to make a call wait for itself.
        let mut alias = Matrix::zeros(grid, (0, 0)).unwrap();
        std::mem::swap(&mut alias, &mut a.part_mut(.., ..).unwrap());
        assert!(
            reason(dlaf::transpose(grid, &alias, &mut a).wait()).contains("A and B share entries")
        );
        assert_eq!(dlaf::norm(grid, Norm::Max, &a).wait(), Ok(6.0));
    });
}

#[test]
fn threads_on_forks_write_parts_that_share_tiles_in_any_order() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        let mut first = runtime.grid(2, 2).unwrap();
        let mut second = runtime.fork(&first).unwrap();
        let mut a = Matrix::from_fn_with(&first, (10, 10), blocks(4), |_, _| 1.0).unwrap();
        for round in 0..8 {
            let [mut top, mut bottom] = a.parts_mut([(0..5, 0..10), (5..10, 0..10)]).unwrap();
            let swap = (first.rank() + round).is_multiple_of(2);
            let mut calls = [(&mut first, &mut top, 2.0), (&mut second, &mut bottom, 3.0)];
            calls.rotate_left(swap.into());
            calls
                .map(|(grid, part, factor)| dlaf::scale(grid, factor, part))
                .iter()
                .for_each(|call| call.wait().unwrap());
        }
        let after = a.to_array(&mut first).unwrap();
        assert_eq!((after[(4, 9)], after[(5, 0)]), (256.0, 6561.0));
    });
}
