//! LU, and all that is done with it.

use dlaf::ndarray::s;
use dlaf::{Matrix, Norm, Pivots, Uplo};

use super::*;
use crate::reference::{lange, lower};

/// Factors A, and asserts that `P·A = L·U`.
pub fn factor<T: Scalar>(
    grid: &mut Grid,
    a: &Dense,
    tiling: Tiling,
) -> (Matrix<T>, Pivots<T>, Dense) {
    let mut matrix = distribute_whole::<T>(grid, a, tiling);
    let pivots = dlaf::lu(grid, &mut matrix);
    let (both, rows, mut swapped) =
        (collect_whole(grid, &matrix), pivots.rows().unwrap(), a.clone());
    for (i, &row) in rows.iter().enumerate() {
        assert!(row >= i);
        (0..a.ncols()).for_each(|j| swapped.swap((i, j), (row, j)));
    }
    let (mut l, u) = (
        lower(&both).slice_move(s![.., ..rows.len()]),
        upper(&both).slice_move(s![..rows.len(), ..]),
    );
    l.diag_mut().fill(C64::ONE);
    let scale = (longer_side(a), largest(a).max(largest(&u)));
    assert_within::<T>((&product(&l, &u), &swapped), scale, ("lu", a.dim(), tiling));
    (matrix, pivots, both)
}

/// Asserts that X solves `A·X = B` with a small backward error.
#[track_caller]
pub fn assert_solves<T: Scalar>([a, x, b]: [&Dense; 3], what: impl Debug) {
    assert_within::<T>((&product(a, x), b), (a.nrows(), 2.0 * largest(a) * largest(x)), what);
}

pub fn verify<T: Scalar>(grid: &mut Grid, a: &Dense, tiling: Tiling) -> u64 {
    let ((mut matrix, pivots, both), (expected, rows)) =
        (factor::<T>(grid, a, tiling), lapack::getrf(a));
    let (n, case) = (a.nrows(), (grid.shape(), a.dim(), tiling));
    assert!(largest(&lower(&both)) <= 4.0 * largest(&upper(&both)).max(1.0), "{case:?}");
    if grid.shape().0 == 1 && epsilon::<T>() < 1e-10 {
        assert_eq!(pivots.rows().unwrap(), rows, "{case:?}");
        assert_within::<T>((&both, &expected), (longer_side(a), 10.0 * largest(&expected)), case);
    }
    assert_eq!(pivots.first_zero(), Ok(None));
    if !a.is_square() {
        return bits(&both);
    }
    let (b, mut results) = (general::<T>((n, 3), 7), vec![both]);
    let condition =
        lange(Norm::One, a) * lange(Norm::One, &lapack::gelss(a, &Dense::eye(n), 0.0).0);
    let assert_estimates = |estimate: f64, exact: f64| {
        assert!(
            n == 0 || exact / 4.0 <= estimate && estimate <= exact * 1.01,
            "{case:?}: {estimate} for {exact}"
        );
    };
    for op in OPS {
        let [mut x, mut y] = [(); 2].map(|()| distribute_whole::<T>(grid, &b, other_tiles(a)));
        let _ = dlaf::lu_solve(grid, op, &pivots, &matrix, &mut x);
        let given = distribute_whole::<T>(grid, a, tiling);
        assert_estimates(dlaf::solve(grid, op, &given, &mut y).wait().unwrap(), condition);
        for x in [x, y].map(|x| collect_whole(grid, &x)) {
            assert_solves::<T>([&applied(op, a), &x, &b], (op, case));
            results.push(x);
        }
    }
    assert_estimates(
        dlaf::lu_condition(grid, &pivots, &matrix, lange(Norm::One, a)).wait().unwrap(),
        condition,
    );

    let (sign, logarithm) = pivots.determinant().unwrap();
    let turned = expected
        .diag()
        .into_iter()
        .zip(rows)
        .enumerate()
        .map(|(i, (u, row))| if i == row { *u } else { -u });
    let ratio = (sign.to_complex().ln() + logarithm - turned.map(C64::ln).sum::<C64>()).exp();
    assert!(
        (ratio - 1.0).norm() <= 4.0 * (n + 1) as f64 * condition.max(1.0) * epsilon::<T>(),
        "{case:?}: {ratio}"
    );

    let _ = dlaf::inverse_from_lu(grid, &pivots, &mut matrix);
    results.push(collect_whole(grid, &matrix));
    assert_solves::<T>([&results[results.len() - 1], a, &Dense::eye(n)], ("inverse", case));

    let (definite, uplo) = (positive_definite::<T>(n, 3), [Uplo::Lower, Uplo::Upper][n / 2 % 2]);
    let (mut factor, norm) =
        (distribute::<T>(grid, &definite, uplo, tiling), lange(Norm::One, &definite));
    let _ = dlaf::cholesky(grid, uplo, &mut factor);
    let exact = norm * lange(Norm::One, &lapack::gelss(&definite, &Dense::eye(n), 0.0).0);
    assert_estimates(dlaf::cholesky_condition(grid, (uplo, &factor), norm).wait().unwrap(), exact);
    let triangle = Dense::from_shape_fn((n, n), |(i, j)| {
        if i == j || (i > j) == (uplo == Uplo::Lower) { definite[(i, j)] } else { C64::ZERO }
    });
    let exact = lange(Norm::One, &triangle)
        * lange(Norm::One, &lapack::gelss(&triangle, &Dense::eye(n), 0.0).0);
    let stored = distribute_whole::<T>(grid, &definite, tiling);
    assert_estimates(dlaf::triangular_condition(grid, (uplo, &stored)).wait().unwrap(), exact);
    digest(results.iter().map(bits).collect::<Vec<_>>())
}
