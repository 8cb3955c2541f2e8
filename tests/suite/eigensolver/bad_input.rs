//! Bad input gives a prompt error, the same on every rank.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dlaf::{Error, PositiveDefinite, Runtime, Tridiagonal};

use super::*;

const LOWER: Uplo = Uplo::Lower;

#[test]
fn nan_or_an_indefinite_b_ends_the_solver_before_its_later_stages() {
    static MESSAGES: AtomicUsize = AtomicUsize::new(0);
    on_ranks(4, || {
        let options = dlaf::testing::before_each_message(RuntimeOptions::new(), || {
            _ = MESSAGES.fetch_add(1, Relaxed)
        });
        let mut runtime = Runtime::with_options(with_fine_grain(options, true)).unwrap();
        let grid = &mut runtime.grid(2, 2).unwrap();
        let mut z = Matrix::zeros_with(grid, (40, 40), blocks(10)).unwrap();
        let mut solve = |spoilt: usize, value: f64| {
            let [mut a, mut b] = [0, 1].map(|which| {
                let mut entries = positive_definite::<f64>(40, 1);
                entries[(27, 27)] = if which == spoilt { value.into() } else { entries[(27, 27)] };
                distribute::<f64>(grid, &entries, LOWER, blocks(10))
            });
            let (b, before) = (PositiveDefinite::Matrix(&mut b), MESSAGES.load(Relaxed));
            let result =
                dlaf::generalized_eigensolver(grid, LOWER, &mut a, b, with_band(3), Some(&mut z))
                    .wait();
            assert_eq!(z.pending().wait().err(), result.clone().err());
            (same_on_all_ranks(result.err()), MESSAGES.load(Relaxed) - before)
        };
        let not_finite =
            |matrix: &str| Error::NotFinite { matrix: matrix.into(), row: 27, col: 27 };
        let failures = [
            (solve(0, f64::NAN), not_finite("A")),
            (solve(1, f64::INFINITY), not_finite("B")),
            (solve(1, -1.0), Error::NotPositiveDefinite { order: 28 }),
        ];
        // The same Z serves again.
        let (error, all_messages) = solve(2, 0.0);
        assert_eq!(error, None);
        for ((found, messages), expected) in failures {
            assert_eq!(found, Some(expected));
            assert!(4 * messages < all_messages, "{messages} of {all_messages}");
        }
    });
}

#[test]
fn a_range_outside_the_matrix_or_a_narrow_z_is_an_error_and_an_empty_range_is_none() {
    with_every_grain(1, 3, |grid| {
        let mut solve = |options: EigenOptions, size| {
            let mut a = distribute::<f64>(
                grid,
                &real(8, |i, j| if i == j { i as f64 } else { 0.0 }),
                LOWER,
                blocks(3),
            );
            let mut z = littered(grid, size, blocks(3));
            let spectrum = dlaf::eigensolver(grid, LOWER, &mut a, options, Some(&mut z)).wait();
            let spectrum =
                spectrum.inspect(|spectrum| drop(vectors(grid, &z, spectrum.values().len())));
            same_on_all_ranks(
                spectrum.map(|spectrum| spectrum.indices()).map_err(|error| error.to_string()),
            )
        };
        let all = EigenOptions::new();
        for (options, size, words) in [
            (all.indices(2..9), (8, 8), "the index range 2..9 is not within 0..8"),
            (all.indices(std::ops::Range { start: 5, end: 4 }), (8, 8), "the index range 5..4"),
            (all.values(2.0, 1.0), (8, 8), "the value range (2.0, 1.0] is not an interval"),
            (all.values(f64::NAN, 1.0), (8, 8), "the value range (NaN, 1.0]"),
            (all, (8, 7), "Z is 8x7, but must be 8x8 to fit the eigenvectors (8x8)"),
            (all.indices(0..2), (9, 2), "Z is 9x2, but must be 8x2"),
            (
                all.values(0.5, 4.0),
                (8, 3),
                "Z is 8x3, but must be 8x4 to fit the eigenvectors (8x4)",
            ),
            (with_band(0), (8, 8), "band size 0"),
        ] {
            let error = solve(options, size).unwrap_err();
            assert!(error.contains(words), "{error}");
        }
        assert_eq!(solve(all.indices(8..8), (8, 0)), Ok(8..8));
        assert_eq!(solve(all.values(2.25, 2.75), (8, 2)), Ok(3..3));
        assert_eq!(solve(all.values(f64::NEG_INFINITY, 2.0), (8, 5)), Ok(0..3));
    });
}

#[test]
fn the_stages_refuse_what_does_not_belong_together_and_pass_failures_on() {
    with_every_grain(2, 1, |grid| {
        let make =
            |grid: &Grid, n| distribute::<f64>(grid, &hermitian::<f64>(n, 1), LOWER, blocks(4));
        let fresh = |grid: &Grid, n| Matrix::<f64>::zeros(grid, (n, n)).unwrap();
        let (mut a, other) = (make(grid, 12), make(grid, 12));
        let first = dlaf::reduction_to_band(grid, LOWER, &mut a, BandSize::Exactly(3));
        let second = dlaf::band_to_tridiagonal(grid, LOWER, &a, 3).1;
        for (pending, words) in [
            (
                dlaf::back_transform_reduction_to_band(grid, &first, &other, &mut fresh(grid, 12)),
                "A is not what the reduction",
            ),
            (
                dlaf::back_transform_reduction_to_band(grid, &first, &a, &mut fresh(grid, 11)),
                "Z is 11x11, but must be 12x11",
            ),
            (
                dlaf::back_transform_band_to_tridiagonal(grid, &second, &mut fresh(grid, 13)),
                "Z is 13x13, but must be 12x13",
            ),
            (dlaf::band_to_tridiagonal(grid, LOWER, &other, 0).1.pending(), "band size 0"),
        ] {
            let error = pending.wait().unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }

        // Beyond the band, anything may stand.
        let mut entries = hermitian::<f64>(12, 1);
        entries[(9, 5)] = f64::NAN.into();
        let a = distribute::<f64>(grid, &entries, LOWER, blocks(4));
        dlaf::band_to_tridiagonal(grid, LOWER, &a, 3).1.wait().unwrap();
        let ((t, q), not_finite) = (
            dlaf::band_to_tridiagonal(grid, LOWER, &a, 4),
            Error::NotFinite { matrix: "A".into(), row: 9, col: 5 },
        );
        assert_eq!(
            dlaf::tridiagonal_eigensolver(grid, &t, EigenOptions::new(), None).wait().unwrap_err(),
            not_finite
        );
        assert_eq!(
            dlaf::back_transform_band_to_tridiagonal(grid, &q, &mut fresh(grid, 12))
                .wait()
                .unwrap_err(),
            not_finite
        );
        assert_eq!(t.entries().unwrap_err(), not_finite);

        assert!(Tridiagonal::<f64>::new(&[1.0; 3], &[1.0; 3]).is_err());
        let rank = grid.rank() as f64;
        let mut solve = |off_diagonal| {
            let t = Tridiagonal::<f64>::new(&[1.0; 3], &[1.0, off_diagonal]).unwrap();
            dlaf::tridiagonal_eigensolver(grid, &t, EigenOptions::new(), None).wait().unwrap_err()
        };
        assert_eq!(solve(f64::INFINITY), Error::NotFinite { matrix: "T".into(), row: 2, col: 1 });
        assert!(matches!(solve(rank), Error::Disagreement { rank: 1, .. }));
    });
}

#[test]
fn a_task_that_fails_in_any_stage_on_one_rank_fails_the_call_on_all() {
    static LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);
    on_ranks(4, || {
        let hook = || {
            if LEFT.fetch_sub(1, Relaxed) == 0 {
                std::panic::resume_unwind(Box::new("planted"));
            }
        };
        let options = dlaf::testing::before_each_kernel(RuntimeOptions::new().threads(1), hook);
        let mut runtime = Runtime::with_options(with_fine_grain(options, true)).unwrap();
        let grid = &mut runtime.grid(2, 2).unwrap();
        let mut failures = 0;
        for tasks in (0..).step_by(23) {
            let [mut a, mut b] = [1, 2].map(|seed| {
                distribute::<f64>(grid, &positive_definite::<f64>(24, seed), LOWER, blocks(6))
            });
            let (b, mut z) = (
                PositiveDefinite::Matrix(&mut b),
                Matrix::zeros_with(grid, (24, 24), blocks(6)).unwrap(),
            );
            LEFT.store(if grid.rank() == 1 { tasks } else { usize::MAX }, Relaxed);
            let result =
                dlaf::generalized_eigensolver(grid, LOWER, &mut a, b, with_band(3), Some(&mut z))
                    .wait();
            match same_on_all_ranks(result.err()) {
                None => break,
                Some(error) => assert_eq!(error, Error::Panic { message: "planted".into() }),
            }
            failures += 1;
        }
        assert!(failures > 10);
    });
}

#[test]
fn a_semidefinite_b_is_not_positive_definite_whatever_later_stages_would_find() {
    with_every_grain(2, 2, |grid| {
        for (entry, order) in [(1.0, 2), (0.0, 1)] {
            let mut a = distribute::<f64>(grid, &positive_definite::<f64>(9, 1), LOWER, blocks(2));
            let mut b = distribute::<f64>(grid, &real(9, |_, _| entry), LOWER, blocks(2));
            let (b, all) = (PositiveDefinite::Matrix(&mut b), EigenOptions::new());
            let result = dlaf::generalized_eigensolver(grid, LOWER, &mut a, b, all, None).wait();
            assert_eq!(result.err(), Some(Error::NotPositiveDefinite { order }));
        }
    });
}

#[test]
fn a_back_transformation_names_nan_in_its_vectors() {
    with_every_grain(2, 2, |grid| {
        let mut a = distribute::<f64>(grid, &positive_definite::<f64>(9, 1), LOWER, blocks(2));
        let first = dlaf::reduction_to_band(grid, LOWER, &mut a, BandSize::Exactly(2));
        let (t, second) = dlaf::band_to_tridiagonal(grid, LOWER, &a, first.band_size());
        let second = pollster::block_on(second.into_future()).unwrap();
        assert_eq!((t.order(), second.band_size()), (9, 2));
        let [mut x, mut y] = [(); 2].map(|()| {
            let entry = |i, j| if (i, j) == (7, 2) { f64::NAN } else { 1.0 };
            Matrix::from_fn_with(grid, (9, 4), blocks(2), entry).unwrap()
        });
        let expected = Err(Error::NotFinite { matrix: "Z".into(), row: 7, col: 2 });
        assert_eq!(
            dlaf::back_transform_band_to_tridiagonal(grid, &second, &mut x).wait(),
            expected
        );
        assert_eq!(
            dlaf::back_transform_reduction_to_band(grid, &first, &a, &mut y).wait(),
            expected
        );
    });
}

#[test]
fn an_indefinite_b_leaves_every_bit_of_a_and_z() {
    fn entries(matrix: &Matrix<C64>) -> String {
        let all = (0..144).map(|k| dlaf::testing::peek(matrix, (k / 12, k % 12)));
        format!("{:?}", all.collect::<Vec<_>>())
    }
    with_every_grain(2, 1, |grid| {
        // This A would be scaled and sorted, and its diagonal made real.
        let a = real(12, |i, j| 1e307 / 100_f64.powi((i + j) as i32));
        let mut b = positive_definite::<C64>(12, 1);
        b[(11, 11)] = -C64::ONE;
        for (uplo, tiling) in [(LOWER, blocks(3)), (Uplo::Upper, Tiling::new().block_size(2, 5))] {
            let [mut a, mut b] = [&a, &b].map(|x| distribute::<C64>(grid, x, uplo, tiling));
            let mut z = littered(grid, (12, 12), tiling);
            let before = [&a, &z].map(entries);
            let (b, all) = (PositiveDefinite::Matrix(&mut b), EigenOptions::new());
            let result = dlaf::generalized_eigensolver(grid, uplo, &mut a, b, all, Some(&mut z));
            assert_eq!(result.wait().err(), Some(Error::NotPositiveDefinite { order: 12 }));
            assert_eq!([&a, &z].map(entries), before);
        }
    });
}
