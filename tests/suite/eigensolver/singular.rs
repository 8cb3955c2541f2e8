//! Generalized problems whose B is singular, or nearly so.

use dlaf::{Error, PositiveDefinite, ProblemType};

use super::*;

/// A pair of order m in a basis of n > m functions, which therefore depend on each other. It has the
/// eigenvalues of the smaller pair, which are returned too.
fn redundant<T: Scalar>(n: usize, m: usize) -> ([Dense; 2], Vec<f64>) {
    let (a, b) = (hermitian::<T>(m, 1), positive_definite::<T>(m, 2));
    let mut basis = general::<T>((m, n), 3) / C64::from(n as f64);
    basis.diag_mut().fill(C64::ONE);
    let values = reference::eigenvalues(&reference::hegst(&a, &reference::potrf(&b)));
    ([a, b].map(|small| adjoint(&basis).dot(&small).dot(&basis)), values)
}

fn dropping<T: Scalar>(grid: &mut Grid) {
    for (n, m, uplo, wanted, tiling) in [
        (19, 14, Uplo::Lower, 0..19, blocks(4)),
        (19, 14, Uplo::Upper, 11..16, Tiling::new().block_size(3, 5)),
        (9, 9, Uplo::Upper, 0..9, blocks(2)),
        (5, 0, Uplo::Lower, 0..5, blocks(2)),
        (0, 0, Uplo::Lower, 0..0, blocks(2)),
    ] {
        let ([x, y], expected) = redundant::<T>(n, m);
        let [mut a, mut b] = [&x, &y].map(|dense| distribute::<T>(grid, dense, uplo, tiling));
        let (mut z, before) =
            (littered::<T>(grid, (n, wanted.len()), blocks(3)), b.to_array(grid).unwrap());
        let options = EigenOptions::new().indices(wanted.clone()).drop_below(1e-3);
        let metric = PositiveDefinite::Matrix(&mut b);
        let spectrum =
            dlaf::generalized_eigensolver(grid, uplo, &mut a, metric, options, Some(&mut z))
                .wait()
                .unwrap();
        let (values, kept) =
            (same_on_all_ranks(values_of(&spectrum)), wanted.start..wanted.end.min(m));
        assert_eq!((spectrum.dropped(), spectrum.indices()), (n - m, kept.clone()));
        assert_values::<T>(&values, &expected[kept], (n, 1.0), (n, m));
        assert_eq!(bits(&b.to_array(grid).unwrap()), bits(&before));
        collect(grid, &a, uplo);

        let z = vectors(grid, &z, values.len());
        assert_close::<T>(&adjoint(&z).dot(&y).dot(&z), &Dense::eye(values.len()), "orthogonality");
        let residual = one_norm(&(x.dot(&z) - scaled(&y.dot(&z), &values)));
        assert!(residual <= unit::<T>(n) * one_norm(&x), "{residual:e}");
    }
}

#[test]
fn dropping_the_null_directions_of_b_leaves_the_eigenpairs_of_the_smaller_problem() {
    with_every_grain(2, 3, |grid| for_each_scalar!(dropping(grid)));
}

#[test]
fn a_basis_too_dense_for_cholesky_gives_the_oscillators_levels() {
    let mut runtime = runtime(2);
    let grid = &mut runtime.local_grid().unwrap();
    // Gaussians exp(−(x − c)²) at a distance of 0.02, for H = −½·d²/dx² + ½·x².
    let (n, centre) = (600, |i: usize| (i as f64 - 299.5) * 0.02);
    let overlap = |i, j| (-(centre(i) - centre(j)).powi(2) / 2.0).exp();
    let energy = |i, j| {
        let (distance, middle) = (centre(i) - centre(j), (centre(i) + centre(j)) / 2.0);
        overlap(i, j) * (1.0 - distance * distance + middle * middle + 0.25) / 2.0
    };
    let mut solve = |options| {
        let (mut h, mut s) =
            (Matrix::from_fn(grid, (n, n), energy)?, Matrix::from_fn(grid, (n, n), overlap)?);
        dlaf::generalized_eigensolver(
            grid,
            Uplo::Lower,
            &mut h,
            PositiveDefinite::Matrix(&mut s),
            options,
            None,
        )
        .wait()
    };
    assert!(matches!(solve(EigenOptions::new()), Err(Error::NotPositiveDefinite { .. })));
    let spectrum = solve(EigenOptions::new().values(0.0, 5.0).drop_below(1e-7)).unwrap();
    assert!(spectrum.dropped() > 500 && spectrum.values().len() == 5);
    for (k, level) in spectrum.values().iter().enumerate() {
        assert!((level - (k as f64 + 0.5)).abs() < 1e-6, "{level}");
    }

    // No threshold lets rounding errors pass for directions.
    let lowest = EigenOptions::new().indices(0..1).drop_below(0.0);
    assert!((solve(lowest).unwrap().values()[0] - 0.5).abs() < 1e-9);
    let mut h = Matrix::from_fn(grid, (n, n), |i, j| energy(i, j) as f32).unwrap();
    let mut s = Matrix::from_fn(grid, (n, n), |i, j| overlap(i, j) as f32).unwrap();
    let s = PositiveDefinite::Matrix(&mut s);
    let single = dlaf::generalized_eigensolver(grid, Uplo::Lower, &mut h, s, lowest, None).wait();
    assert!((single.unwrap().values()[0] - 0.5).abs() < 1e-4);
}

#[test]
fn what_cannot_be_dropped_is_an_error_that_leaves_both_matrices() {
    on_both_devices(1, 2, |grid| {
        let (x, y) =
            (hermitian::<f64>(6, 1), real(6, |i, j| if i == j { i as f64 - 0.5 } else { 0.0 }));
        let [mut a, mut b] = [&x, &y].map(|dense| distribute_whole::<f64>(grid, dense, blocks(2)));
        let usual = EigenOptions::new().drop_below(1e-8);
        for (options, is_factor, words) in [
            (usual, false, "it has the eigenvalue -5e-1"),
            (usual, true, "not its factor"),
            (usual.problem_type(ProblemType::ABxLambdaX), false, "type 1"),
            (usual.drop_below(f64::NAN), false, "finite and not negative"),
            (usual.drop_below(-1.0), false, "finite and not negative"),
        ] {
            let metric = if is_factor {
                PositiveDefinite::Factor(&b)
            } else {
                PositiveDefinite::Matrix(&mut b)
            };
            let solving =
                dlaf::generalized_eigensolver(grid, Uplo::Lower, &mut a, metric, options, None);
            let text = same_on_all_ranks(solving.wait().unwrap_err()).to_string();
            assert!(text.contains(words), "{text}");
            assert_eq!([&a, &b].map(|matrix| collect_whole(grid, matrix)), [x.clone(), y.clone()]);
        }
        b.fill_with(|i, j| if (i, j) == (4, 1) { f64::NAN } else { 0.0 });
        let metric = PositiveDefinite::Matrix(&mut b);
        let solving = dlaf::generalized_eigensolver(grid, Uplo::Lower, &mut a, metric, usual, None);
        assert_eq!(
            solving.wait().unwrap_err(),
            Error::NotFinite { matrix: "B".into(), row: 4, col: 1 }
        );
    });
}
