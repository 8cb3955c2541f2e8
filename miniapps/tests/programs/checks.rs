//! The miniapps' checks pass right results, and fail wrong ones.

use dlaf::{
    BandSize, Complex, EigenOptions, Grid, Matrix, PositiveDefinite, Runtime, Scalar, Uplo,
};
use dlaf_miniapps::check::{self, Figure, Operator};
use dlaf_miniapps::{random_hermitian, random_positive_definite};

/// The verdicts of six checks, after `spoil` has been added to two entries near the diagonal of
/// each result, one in each triangle.
fn verdicts<T: Scalar>(grid: &mut Grid, n: usize, uplo: Uplo, scale: f64, spoil: f64) -> [bool; 6] {
    let make = |grid: &Grid, formula: fn(usize, usize, usize) -> Complex<f64>, scale: f64| {
        Matrix::from_fn(grid, (n, n), |i, j| T::from_complex(formula(n, i, j) * scale)).unwrap()
    };
    let spoilt = |grid: &mut Grid, matrix: &Matrix<T>, scale: f64| {
        let error =
            |i: usize, j: usize| if (i.max(j), i.min(j)) == (3, 1) { spoil * scale } else { 0.0 };
        check::mapped(grid, matrix, |i, j, entry| entry + T::from_complex(error(i, j).into()))
            .unwrap()
    };
    let [a, mut c, mut work, mut z] = [(); 4].map(|()| make(grid, random_hermitian, scale));
    let [b, mut l, mut inverse] = [(); 3].map(|()| make(grid, random_positive_definite, 1.0));
    let [hermitian_a, hermitian_b] = [&a, &b].map(|matrix| Operator::Hermitian(uplo, matrix));

    let _ = dlaf::cholesky(grid, uplo, &mut l);
    let wrong = spoilt(grid, &l, 1.0);
    let factored = check::cholesky(grid, uplo, &b, &wrong);

    let _ = dlaf::gen_to_std(grid, uplo, &mut c, &l);
    let wrong = spoilt(grid, &c, scale);
    let standard = check::gen_to_std(grid, uplo, [&a, &b, &l, &wrong]);

    let _ =
        (dlaf::copy(grid, &l, &mut inverse), dlaf::inverse_from_cholesky(grid, uplo, &mut inverse));
    let wrong = spoilt(grid, &inverse, 1.0);
    let inverted =
        check::backward_error(grid, &[hermitian_b, Operator::Hermitian(uplo, &wrong)], &[])
            .map(|figure| vec![figure]);

    let q = dlaf::reduction_to_band(grid, uplo, &mut work, BandSize::Exactly(3));
    let apply = |grid: &mut Grid, x: &mut Matrix<T>| {
        dlaf::back_transform_reduction_to_band(grid, &q, &work, x)
    };
    let band = check::banded(grid, (uplo, &work), 3).unwrap();
    let wrong = spoilt(grid, &band, scale);
    let reduced =
        check::similarity(grid, (hermitian_a, Operator::Hermitian(uplo, &wrong)), apply, None);

    let _ = (dlaf::copy(grid, &b, &mut z), apply(grid, &mut z));
    let wrong = spoilt(grid, &z, 1.0);
    let transformed = check::similarity(
        grid,
        (hermitian_a, Operator::Hermitian(uplo, &band)),
        apply,
        Some([&b, &wrong]),
    );

    let (_, factor) = (dlaf::copy(grid, &a, &mut c), PositiveDefinite::Factor(&l));
    let spectrum = dlaf::generalized_eigensolver(
        grid,
        uplo,
        &mut c,
        factor,
        EigenOptions::new(),
        Some(&mut z),
    )
    .wait()
    .unwrap();
    let wrong = spoilt(grid, &z, 1.0);
    let solved = check::eigenpairs(
        grid,
        (hermitian_a, Some(hermitian_b)),
        (spectrum.values(), 0..n),
        &wrong,
    );
    [factored, standard, inverted, reduced, transformed, solved]
        .map(|figures| figures.unwrap().iter().all(Figure::passes))
}

#[test]
fn right_results_pass_at_every_small_order_and_at_extreme_scales() {
    let mut runtime = Runtime::new().unwrap();
    let grid = &mut runtime.local_grid().unwrap();
    for n in 0..70 {
        assert_eq!(verdicts::<f32>(grid, n, Uplo::Lower, 1.0, 0.0), [true; 6], "order {n}");
        assert_eq!(
            verdicts::<Complex<f64>>(grid, n, Uplo::Upper, 1.0, 0.0),
            [true; 6],
            "order {n}"
        );
    }
    for scale in [1e300, 1e307, 1e-300, 1e-315, 0.0] {
        assert_eq!(verdicts::<f64>(grid, 50, Uplo::Lower, scale, 0.0), [true; 6], "scale {scale}");
    }
    for scale in [1e36, 1e-36] {
        assert_eq!(verdicts::<f32>(grid, 50, Uplo::Lower, scale, 0.0), [true; 6], "scale {scale}");
    }
}

#[test]
fn one_slightly_wrong_entry_fails_and_so_does_nan() {
    let mut runtime = Runtime::new().unwrap();
    let grid = &mut runtime.local_grid().unwrap();
    for uplo in [Uplo::Lower, Uplo::Upper] {
        for (scale, spoil) in [(1.0, 1e-10), (1e300, 1e-10), (1e-300, 1e-10), (1.0, f64::NAN)] {
            assert_eq!(
                verdicts::<Complex<f64>>(grid, 50, uplo, scale, spoil),
                [false; 6],
                "{scale} {spoil}"
            );
        }
        assert_eq!(verdicts::<f32>(grid, 50, uplo, 1.0, 1e-2), [false; 6]);
    }
}

#[test]
fn a_wrong_eigenvalue_fails() {
    let mut runtime = Runtime::new().unwrap();
    let grid = &mut runtime.local_grid().unwrap();
    let [a, z] = [2.0, 1.0]
        .map(|x| Matrix::from_fn(grid, (2, 2), |i, j| if i == j { x } else { 0.0 }).unwrap());
    let mut passes = |values: &[f64]| {
        check::eigenpairs(grid, (Operator::plain(&a), None), (values, 0..2), &z)
            .unwrap()
            .iter()
            .all(Figure::passes)
    };
    assert!(passes(&[2.0, 2.0]) && !passes(&[2.0, 2.0 + 1e-12]) && !passes(&[f64::NAN, 2.0]));
}

#[test]
fn a_large_entry_of_b_or_a_long_vector_hides_no_wrong_eigenpair() {
    let mut runtime = Runtime::new().unwrap();
    let grid = &mut runtime.local_grid().unwrap();
    for weights in [[1e20, 1e-20], [1e-305, 1e-305], [1e307, 1.0_f64]] {
        let mut passes = |values: [f64; 2], stretch: [f64; 2]| {
            let [a, b, z] = [
                [weights[0], 2.0 * weights[1]],
                weights,
                [0, 1].map(|k| stretch[k] / weights[k].sqrt()),
            ]
            .map(|x| {
                Matrix::from_fn(grid, (2, 2), |i, j| if i == j { x[i] } else { 0.0 }).unwrap()
            });
            let problem = (Operator::plain(&a), Some(Operator::plain(&b)));
            check::eigenpairs(grid, problem, (&values, 0..2), &z)
                .unwrap()
                .iter()
                .all(Figure::passes)
        };
        assert!(passes([1.0, 2.0], [1.0, 1.0]), "{weights:?}");
        assert!(!passes([1.0, 2.001], [1.0, 1.0]) && !passes([1.001, 2.0], [1.0, 1.0]));
        assert!(!passes([1.0, 2.0], [1.001, 1.0]) && !passes([1.0, 2.0], [1.0, 0.0]));
    }
}

#[test]
fn products_that_underflow_and_vectors_of_any_length_pass() {
    let mut runtime = Runtime::new().unwrap();
    let grid = &mut runtime.local_grid().unwrap();
    let make = |grid: &Grid, scale: f64| {
        Matrix::from_fn(grid, (20, 20), |i, j| random_hermitian(20, i, j).re * scale).unwrap()
    };
    let (a, mut work, uplo) = (make(grid, 1.0), make(grid, 1.0), Uplo::Lower);
    let q = dlaf::reduction_to_band(grid, uplo, &mut work, BandSize::Exactly(3));
    let band = check::banded(grid, (uplo, &work), 3).unwrap();
    let apply = |grid: &mut Grid, x: &mut Matrix<f64>| {
        dlaf::back_transform_reduction_to_band(grid, &q, &work, x)
    };
    for scale in [1e300, 1e-160, 1e-300, 1e-315] {
        let (before, mut after) = (make(grid, scale), make(grid, scale));
        let _ = apply(grid, &mut after);
        let both = (Operator::Hermitian(uplo, &a), Operator::Hermitian(uplo, &band));
        let figures = check::similarity(grid, both, apply, Some([&before, &after])).unwrap();
        assert!(figures.iter().all(Figure::passes), "{scale}: {figures:?}");
        let figures = check::similarity(grid, both, apply, Some([&before, &before])).unwrap();
        assert!(!figures[0].passes(), "{scale}");
    }
    let tiny = make(grid, 1e-160);
    let (factor, square) =
        (Operator::plain(&tiny), Operator::plain(&tiny).times(grid, &tiny).unwrap());
    assert!(
        check::backward_error(grid, &[factor, factor], &[Operator::plain(&square)])
            .unwrap()
            .passes()
    );
}
