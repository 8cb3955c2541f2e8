//! Inputs that have broken other libraries. NaN in the unused triangle and imaginary parts on the
//! diagonal are in every test, through `distribute`.

use dlaf::mpi::topology::Color;
use dlaf::mpi::traits::Communicator;
use dlaf::{
    BandSize, Diagonal, Error, Grid, Op, RankOrder, Runtime, RuntimeOptions, Scalar, Side,
    Triangular, Uplo,
};

use crate::reference::{self, eigenvalues};
use crate::support::*;

fn band_of<T: Scalar>(
    grid: &mut Grid,
    a: &Dense,
    uplo: Uplo,
    block: usize,
    band: usize,
) -> (Dense, Vec<C64>) {
    let mut matrix = distribute::<T>(grid, a, uplo, blocks(block));
    reduce_and_verify(grid, (&mut matrix, a), uplo, band)
}

#[track_caller]
fn assert_spectrum(band: &Dense, expected: &[f64], tolerance: f64) {
    assert_eq!(band.nrows(), expected.len());
    for (found, expected) in eigenvalues(band).into_iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
    }
}

#[test]
fn a_panel_column_of_zeros_gets_the_identity_as_its_reflector() {
    fn check<T: Scalar>(grid: &mut Grid) {
        let m = hermitian::<T>(23, 5);
        let twice = Dense::from_shape_fn((46, 46), |(i, j)| match i / 23 == j / 23 {
            true => m[(i % 23, j % 23)],
            false => C64::ZERO,
        });
        for (block, uplo) in [(4, Uplo::Lower), (16, Uplo::Upper), (32, Uplo::Lower)] {
            band_of::<T>(grid, &twice, uplo, block, block);
            assert_eq!(band_of::<T>(grid, &twice, uplo, block, 1).1[22], C64::ZERO);
            let banded = reference::hermitian(&hermitian::<f32>(30, 6), 3);
            for a in [banded, real(30, |_, _| 0.0), Dense::eye(30)] {
                assert_eq!(band_of::<T>(grid, &a, uplo, block, 3), (a, vec![C64::ZERO; 27]));
            }
        }
    }
    on_both_devices(2, 2, |grid| for_each_scalar!(check(grid)));
}

#[test]
fn ranks_that_own_nothing_change_nothing() {
    on_ranks(6, || {
        let mut runtime = runtime(1);
        let all = runtime.grid(2, 3).unwrap();
        let pair = world().split_by_color(Color::with_value(world().rank() / 2)).unwrap();
        let mut grids = [
            runtime.local_grid().unwrap(),
            runtime.grid_on(&pair, 2, 1, RankOrder::RowMajor).unwrap(),
            all,
        ];
        for (n, block) in [(4, 1), (10, 32), (0, 4), (1, 4)] {
            let [local, others @ ..] = grids.each_mut().map(|grid| {
                let mut a =
                    distribute::<C64>(grid, &hermitian::<C64>(n, 7), Uplo::Lower, blocks(block));
                let mut b =
                    distribute(grid, &positive_definite::<C64>(n, 8), Uplo::Lower, blocks(block));
                let _ = dlaf::cholesky(grid, Uplo::Lower, &mut b);
                let _ = dlaf::gen_to_std(grid, Uplo::Lower, &mut a, &b);
                let _ = dlaf::reduction_to_band(grid, Uplo::Lower, &mut a, BandSize::Exactly(2));
                collect(grid, &a, Uplo::Lower)
            });
            others.iter().for_each(|other| assert_close::<C64>(other, &local, (n, block)));
        }
    });
}

#[test]
fn a_short_last_block_keeps_the_spectrum() {
    on_both_devices(2, 2, |grid| {
        let exact: Vec<_> = (1..=128)
            .map(|k| 2.0 - 2.0 * (f64::from(k) * std::f64::consts::PI / 129.0).cos())
            .collect();
        // As it is, and with its rows and columns shuffled so that there is something to reduce.
        for step in [1, 37] {
            let a = real(128, |i, j| {
                [2.0, -1.0, 0.0][(step * i % 128).abs_diff(step * j % 128).min(2)]
            });
            for (block, band) in [(70, 70), (70, 8), (127, 127), (127, 16)] {
                assert_spectrum(
                    &band_of::<f64>(grid, &a, Uplo::Lower, block, band).0,
                    &exact,
                    128.0 * 4.0 * f64::EPSILON,
                );
            }
        }
    });
}

#[test]
fn gen_to_std_then_band_reduction_without_a_wait_always_finishes() {
    on_ranks(2, || {
        for (threads, (n, block)) in
            [1, 2].into_iter().flat_map(|threads| [(threads, (16, 10)), (threads, (34, 13))])
        {
            let mut runtime = runtime(threads);
            let grid = &mut runtime.grid(2, 1).unwrap();
            let (a, l) =
                (hermitian::<f64>(n, 9), reference::potrf(&positive_definite::<f64>(n, 10)));
            let (exact, l) = (
                eigenvalues(&reference::hegst(&a, &l)),
                distribute(grid, &l, Uplo::Lower, blocks(block)),
            );
            for _ in 0..200 {
                let mut a = distribute::<f64>(grid, &a, Uplo::Lower, blocks(block));
                let _ = dlaf::gen_to_std(grid, Uplo::Lower, &mut a, &l);
                let _ = dlaf::reduction_to_band(grid, Uplo::Lower, &mut a, BandSize::Exactly(5));
                assert_spectrum(
                    &reference::hermitian(&collect(grid, &a, Uplo::Lower), 5),
                    &exact,
                    1e-14,
                );
            }
        }
    });
}

#[test]
fn a_solve_on_some_ranks_does_not_upset_one_on_all() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        runtime.world_size().unwrap();
        let color = if world().rank() == 0 { Color::undefined() } else { Color::with_value(0) };
        if let Some(some) = world().split_by_color(color) {
            let mut grid = runtime.grid_on(&some, 1, 3, RankOrder::RowMajor).unwrap();
            (0..3).for_each(|seed| assert_grid_works(&mut grid, seed));
        }
        assert_grid_works(&mut runtime.grid(2, 2).unwrap(), 3);
    });
}

#[test]
fn cholesky_gives_every_rank_the_order_of_the_first_bad_minor() {
    fn check<T: Scalar>(grid: &mut Grid) {
        let mut failure = |a: &Dense, uplo, block| {
            let mut a = distribute::<T>(grid, a, uplo, blocks(block));
            dlaf::cholesky(grid, uplo, &mut a).wait().unwrap_err()
        };
        for uplo in TRIANGLES {
            // The large block goes through LAPACK's own blocking.
            for (n, block, bad) in
                [(37, 8, 0), (37, 8, 18), (37, 8, 36), (300, 200, 150), (300, 200, 277)]
            {
                for pivot in [-1.0, 0.0] {
                    let is_bad = |i| i == bad || i == n - 1;
                    let a = real(n, |i, j| {
                        if i != j {
                            0.0
                        } else if is_bad(i) {
                            pivot
                        } else {
                            1.0
                        }
                    });
                    assert_eq!(
                        failure(&a, uplo, block),
                        Error::NotPositiveDefinite { order: bad + 1 }
                    );
                }
            }
            assert_eq!(
                failure(&-positive_definite::<T>(37, 11), uplo, 8),
                Error::NotPositiveDefinite { order: 1 }
            );
            // Here the update overflows, and the pivot is −∞ or NaN.
            let huge = if epsilon::<T>() < 1e-10 { 1e300 } else { 1e38 };
            let a = real(12, |i, j| {
                if i == j {
                    1e-8
                } else if i.max(j) == 9 {
                    huge
                } else {
                    0.0
                }
            });
            assert_eq!(failure(&a, uplo, 4), Error::NotPositiveDefinite { order: 10 });
        }
    }
    on_both_devices(2, 3, |grid| for_each_scalar!(check(grid)));
}

#[test]
fn one_entry_that_is_not_finite_gives_every_rank_its_place() {
    fn check<T: Scalar>(grid: &mut Grid) {
        let good = positive_definite::<T>(21, 12);
        let places = [((20, 3), f64::NAN), ((9, 9), f64::INFINITY), ((6, 5), f64::NEG_INFINITY)];
        for (uplo, ((i, j), value)) in
            TRIANGLES.into_iter().flat_map(|uplo| places.map(|place| (uplo, place)))
        {
            let mut bad = good.clone();
            (bad[(i, j)].re, bad[(j, i)].re) = (value, value);
            let (row, col) = if uplo == Uplo::Lower { (i, j) } else { (j, i) };
            let error = |matrix: &str| Err(Error::NotFinite { matrix: matrix.into(), row, col });
            let [mut a, mut b, mut c, d, mut e] =
                [&bad, &bad, &bad, &bad, &good].map(|a| distribute::<T>(grid, a, uplo, blocks(4)));
            assert_eq!(dlaf::cholesky(grid, uplo, &mut a).wait(), error("A"));
            assert_eq!(
                dlaf::reduction_to_band(grid, uplo, &mut b, BandSize::Exactly(3)).wait(),
                error("A")
            );
            assert_eq!(dlaf::gen_to_std(grid, uplo, &mut c, &e).wait(), error("A"));
            assert_eq!(dlaf::gen_to_std(grid, uplo, &mut e, &d).wait(), error("B"));
        }
    }
    on_both_devices(2, 3, |grid| for_each_scalar!(check(grid)));
}

#[test]
fn a_failure_on_one_rank_soon_stops_the_kernels_of_all() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    static KERNELS: AtomicUsize = AtomicUsize::new(0);
    on_ranks(4, || {
        let options = dlaf::testing::before_each_kernel(RuntimeOptions::new(), || {
            _ = KERNELS.fetch_add(1, Relaxed)
        });
        let mut runtime = Runtime::with_options(options).unwrap();
        let grid = &mut runtime.grid(2, 2).unwrap();
        let mut a = positive_definite::<f64>(240, 13);
        let [all, until_the_error] = [a[(239, 238)].re, f64::NAN].map(|value| {
            a[(239, 238)].re = value;
            let mut a = distribute::<f64>(grid, &a, Uplo::Lower, blocks(4));
            assert_eq!(dlaf::cholesky(grid, Uplo::Lower, &mut a).wait().is_err(), value.is_nan());
            KERNELS.swap(0, Relaxed)
        });
        // The look-ahead lets a rank do a few of the 60 steps at most.
        assert!(until_the_error < all / 2, "{until_the_error} kernels of {all} ran");
    });
}

#[test]
fn band_reduction_is_accurate_near_overflow_and_underflow() {
    on_both_devices(2, 2, |grid| {
        for (uplo, scale) in [
            (Uplo::Lower, 1e300),
            (Uplo::Upper, 1e-300),
            (Uplo::Upper, 1e300),
            (Uplo::Lower, 1e-300),
        ] {
            band_of::<f64>(grid, &hermitian::<f64>(60, 14).mapv(|entry| entry * scale), uplo, 8, 5);
            band_of::<C64>(grid, &hermitian::<C64>(60, 14).mapv(|entry| entry * scale), uplo, 8, 5);
        }
    });
}

#[test]
fn the_largest_f32_gives_the_right_values_or_an_error() {
    on_both_devices(1, 2, |grid| {
        let most = f64::from(f32::MAX);
        let diagonal = real(9, |i, j| if i == j { most } else { 0.0 });
        assert_eq!(band_of::<f32>(grid, &diagonal, Uplo::Lower, 2, 2).0, diagonal);
        // Here the result fits, but a product on the way to it would not.
        let mut spike = hermitian::<f32>(30, 19);
        [(5, 1), (1, 5)]
            .into_iter()
            .for_each(|index| spike[index] = f64::from(0.9 * f32::MAX).into());
        band_of::<f32>(grid, &spike, Uplo::Upper, 8, 4);
        band_of::<f32>(grid, &spike, Uplo::Lower, 8, 1);
        let [mut factor, mut full, mut a, tiny] =
            [&diagonal, &real(9, |_, _| most), &diagonal, &(Dense::eye(9) * C64::from(0.5))]
                .map(|a| distribute::<f32>(grid, a, Uplo::Lower, blocks(2)));
        let _ = dlaf::cholesky(grid, Uplo::Lower, &mut factor);
        assert_close::<f32>(
            &collect(grid, &factor, Uplo::Lower),
            &diagonal.mapv(C64::sqrt),
            "square roots",
        );
        assert_eq!(
            dlaf::reduction_to_band(grid, Uplo::Lower, &mut full, BandSize::Exactly(2)).wait(),
            Err(Error::Overflow)
        );
        assert_eq!(dlaf::gen_to_std(grid, Uplo::Lower, &mut a, &tiny).wait(), Err(Error::Overflow));
    });
}

#[test]
fn a_matrix_of_ones_with_a_graded_diagonal_keeps_its_spectrum() {
    fn check<T: Scalar>(grid: &mut Grid, a: &Dense, exact: &[f64]) {
        let mut a = distribute::<T>(grid, a, Uplo::Lower, blocks(48));
        let _ = dlaf::reduction_to_band(grid, Uplo::Lower, &mut a, BandSize::Exactly(16));
        let band = reference::hermitian(&collect(grid, &a, Uplo::Lower), 16);
        // The exact values are known to twelve digits.
        assert_spectrum(&band, exact, 512.0 * epsilon::<T>() * 1e5 + 5e-7);
    }
    on_both_devices(2, 1, |grid| {
        let a = real(512, |i, j| match (i, j) {
            (0, 0) => 1e-5,
            (511, 511) => 1e5,
            _ => 1.0,
        });
        let exact = [&[-0.998036887081][..], &[0.0; 509], &[510.992910641, 100000.005136]].concat();
        check::<f32>(grid, &a, &exact);
        check::<f64>(grid, &a, &exact);
    });
}

#[test]
fn messages_beyond_the_limit_go_in_pieces_and_block_size_one_works() {
    on_ranks(4, || {
        let mut runtime =
            Runtime::with_options(dlaf::testing::with_message_pieces(RuntimeOptions::new(), 100))
                .unwrap();
        let grid = &mut runtime.grid(2, 2).unwrap();
        assert_grid_works(grid, 15);
        for block in [1, 16] {
            band_of::<C64>(grid, &hermitian::<C64>(40, 16), Uplo::Upper, block, 7);
        }
        // Blanks come in pieces too.
        let mut negative =
            distribute::<f64>(grid, &-positive_definite::<f64>(64, 17), Uplo::Lower, blocks(16));
        assert_eq!(
            dlaf::cholesky(grid, Uplo::Lower, &mut negative).wait(),
            Err(Error::NotPositiveDefinite { order: 1 })
        );
        assert_grid_works(grid, 18);
    });
}

/// The least number of a type, and one that is just too small to have a reciprocal.
fn subnormals<T: Scalar>() -> [f64; 2] {
    if epsilon::<T>() > f64::EPSILON { [1e-45_f32, 1e-39].map(f64::from) } else { [5e-324, 1e-309] }
}

#[test]
fn a_triangle_solved_with_itself_gives_the_identity_however_small_or_large_it_is() {
    fn check<T: Scalar>(grid: &mut Grid) {
        let forms = [Side::Left, Side::Right].into_iter().flat_map(|side| {
            [Op::None, Op::Transpose, Op::ConjugateTranspose].map(|op| (side, op))
        });
        let ([least, small], is_single) = (subnormals::<T>(), epsilon::<T>() > f64::EPSILON);
        let sizes = [least, small, if is_single { f32::MAX.into() } else { f64::MAX }];
        for (index, (side, op)) in forms.enumerate() {
            for (x, uplo) in sizes.into_iter().flat_map(|x| TRIANGLES.map(|uplo| (x, uplo))) {
                // With ±x for each part of an entry, the substitution is exact.
                let unit = |k: usize| C64::new(1.0, 1.0) * C64::I.powu(k as u32 % 4);
                let full = Dense::from_shape_fn((13, 13), |(i, j)| match i < j {
                    true => C64::ZERO,
                    false => unit(i + 2 * j) * x,
                });
                for l in [Dense::eye(13) * C64::from(x), full] {
                    let a = if uplo == Uplo::Lower { l } else { l.reversed_axes() };
                    let b = match op {
                        Op::None => a.clone(),
                        Op::Transpose => a.t().to_owned(),
                        _ => reference::adjoint(&a),
                    };
                    let tiling = blocks([5, 16][index % 2]);
                    let a = distribute_triangle::<T>(grid, &a, uplo, tiling);
                    let mut b = distribute_whole::<T>(grid, &b, tiling);
                    let how = Triangular::new(uplo).side(side).op(op);
                    dlaf::triangular_solve(grid, how, T::one(), &a, &mut b).wait().unwrap();
                    assert_eq!(collect_whole(grid, &b), Dense::eye(13), "{x:e}, {how:?}");
                }
            }
        }
    }
    on_both_devices(1, 2, |grid| for_each_scalar!(check(grid)));
}

#[test]
fn a_factor_with_a_subnormal_pivot_serves_wherever_the_result_fits() {
    fn check<T: Scalar>(grid: &mut Grid) {
        let [least, x] = subnormals::<T>();
        let with_middle = |middle: f64| {
            real(7, |i, j| [0.0, 1.0, middle][usize::from(i == j) << usize::from(i == 3)])
        };
        let (expected, tiling) = (with_middle(least / x / x), blocks(2));
        for uplo in TRIANGLES {
            let l = distribute::<T>(grid, &with_middle(x), uplo, tiling);
            let mut a = distribute::<T>(grid, &with_middle(least), uplo, tiling);
            dlaf::gen_to_std(grid, uplo, &mut a, &l).wait().unwrap();
            assert_close::<T>(&collect(grid, &a, uplo), &expected, "gen_to_std");
            let mut b = distribute_whole::<T>(grid, &with_middle(least), tiling);
            dlaf::cholesky_solve(grid, uplo, &l, &mut b).wait().unwrap();
            assert_close::<T>(&collect_whole(grid, &b), &expected, "cholesky_solve");

            // An inverse has the reciprocal itself, so that alone decides.
            for (pivot, fits) in [(8.0 * x, true), (x, false)] {
                let mut l = distribute_triangle::<T>(grid, &with_middle(pivot), uplo, tiling);
                let result = dlaf::triangular_inverse(grid, uplo, Diagonal::NonUnit, &mut l).wait();
                assert_eq!(result, if fits { Ok(()) } else { Err(Error::Overflow) });
                if fits {
                    assert_close::<T>(&collect(grid, &l, uplo), &with_middle(pivot.recip()), pivot);
                }
            }
        }
    }
    on_both_devices(2, 1, |grid| for_each_scalar!(check(grid)));
}
