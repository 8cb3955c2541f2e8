//! Inputs that have broken other libraries.

use dlaf::{Error, Matrix};

use super::*;

const N: usize = 14;

fn is_single<T: Scalar>() -> bool {
    epsilon::<T>() > 1e-10
}

/// With each entry rounded to what `T` holds.
fn changed<T: Scalar>(a: &Dense, change: impl Fn(usize, usize, C64) -> C64) -> Dense {
    Dense::from_shape_fn(a.dim(), |(i, j)| T::from_complex(change(i, j, a[(i, j)])).to_complex())
}

/// A matrix with these singular values.
fn with_values<T: Scalar>((m, n): (usize, usize), value: impl Fn(usize) -> f64) -> Dense {
    let reflection = |len, seed| {
        let v = general::<T>((len, 1), seed);
        Dense::eye(len) - product(&v, &adjoint(&v)) * (2.0 / product(&adjoint(&v), &v)[(0, 0)])
    };
    let diagonal =
        Dense::from_shape_fn((m, n), |(i, j)| if i == j { value(i).into() } else { C64::ZERO });
    changed::<T>(
        &product(&reflection(m, 1), &product(&diagonal, &reflection(n, 2))),
        |_, _, entry| entry,
    )
}

/// What `lu_solve` and `solve` make of B.
fn solutions<T: Scalar>(grid: &mut Grid, op: Op, a: &Dense, b: &Dense) -> [dlaf::Result<Dense>; 2] {
    let [mut factors, given, mut x, mut y] =
        [a, a, b, b].map(|x| distribute_whole::<T>(grid, x, blocks(4)));
    let pivots = dlaf::lu(grid, &mut factors);
    let _ = (
        dlaf::lu_solve(grid, op, &pivots, &factors, &mut x),
        dlaf::solve(grid, op, &given, &mut y),
    );
    [x, y].map(|x| Ok(x.to_array(grid)?.mapv(T::to_complex)))
}

fn tiny_pivots<T: Scalar>(grid: &mut Grid) {
    // The entries are subnormal, so they have few digits, and the results can have no more.
    let (tiny, digits) = if is_single::<T>() { (1e-39, 1e-4) } else { (1e-310, 1e-11) };
    let a = changed::<T>(&positive_definite::<T>(N, 1), |_, _, entry| entry * (tiny / 8.0));
    let mut matrix = distribute_whole::<T>(grid, &a, blocks(4));
    assert_eq!(dlaf::lu(grid, &mut matrix).first_zero(), Ok(None));
    let lifted = |x: &Dense| x.mapv(|entry| entry / tiny);
    let (both, expected) = (collect_whole(grid, &matrix), lapack::getrf(&lifted(&a)).0);
    assert!(largest(&(&both - &upper(&both) + lifted(&upper(&both)) - expected)) < digits);
    for x in solutions::<T>(grid, Op::None, &a, &a) {
        assert!(largest(&(x.unwrap() - Dense::eye(N))) < digits);
    }
}

fn singular_matrices<T: Scalar>(grid: &mut Grid) {
    let (good, b) = (
        changed::<T>(&general::<T>((N, N), 1), |_, _, entry| entry / 3.0),
        general::<T>((N, 2), 2),
    );
    let zero_column =
        |k| (changed::<T>(&good, |_, j, entry| if j == k { C64::ZERO } else { entry }), k);
    let equal_rows = |[p, q]: [usize; 2]| {
        (changed::<T>(&good, |i, j, entry| if i == q { good[(p, j)] } else { entry }), N - 1)
    };
    let simple = [(Dense::zeros((N, N)), 0), (Dense::ones((N, N)), 1)];
    for (a, index) in [0, 6, N - 1]
        .map(zero_column)
        .into_iter()
        .chain([[0, 1], [2, 7], [5, 6], [12, 13]].map(equal_rows))
        .chain(simple)
    {
        let (mut factors, pivots, both) = lu::factor::<T>(grid, &a, blocks(4));
        assert_eq!((pivots.first_zero(), both[(index, index)]), (Ok(Some(index)), C64::ZERO));
        assert_eq!(pivots.determinant(), Ok((T::zero(), f64::NEG_INFINITY)));
        assert_eq!(dlaf::lu_condition(grid, &pivots, &factors, 1.0).wait(), Ok(f64::INFINITY));
        assert_eq!(
            dlaf::inverse_from_lu(grid, &pivots, &mut factors).wait(),
            Err(Error::Singular { index })
        );
        assert_eq!(
            solutions::<T>(grid, Op::None, &a, &b),
            [(); 2].map(|()| Err(Error::Singular { index }))
        );
    }
    let _ = lu::factor::<T>(
        grid,
        &with_values::<T>((2 * N, N), |i| f64::from(u8::from(i == 0))),
        blocks(4),
    );
    // Rows that differ in their last bit are not equal.
    let close = real(2, |i, j| if i + j == 2 { 1.0 + epsilon::<T>() } else { 1.0 });
    assert_eq!(lu::factor::<T>(grid, &close, blocks(1)).1.first_zero(), Ok(None));
}

fn permutations<T: Scalar>(grid: &mut Grid) {
    let (p, b) =
        (real(N, |i, j| f64::from(u8::from((5 * i + 9) % N == j))), general::<T>((N, 3), 1));
    assert_eq!(lu::factor::<T>(grid, &p, blocks(4)).2, Dense::eye(N));
    for op in OPS {
        assert_eq!(
            solutions::<T>(grid, op, &p, &b),
            [(); 2].map(|()| Ok(product(&adjoint(&applied(op, &p)), &b)))
        );
    }
}

fn wilkinson<T: Scalar>(grid: &mut Grid) {
    // In single precision, the larger one overflows.
    for (n, op) in [(60, Op::None), (60, Op::Transpose), (132, Op::ConjugateTranspose)] {
        let a =
            real(n, |i, j| if i == j || j == n - 1 { 1.0 } else { -f64::from(u8::from(i > j)) });
        let b = general::<T>((n, 2), 1);
        if op == Op::None {
            let repeated = changed::<T>(&a, |i, j, entry| if i == 58 { a[(57, j)] } else { entry });
            assert!(
                solutions::<T>(grid, op, &repeated, &b)
                    .iter()
                    .all(|x| matches!(x, Err(Error::Singular { .. })))
            );
        }
        let [from_factors, repaired] = solutions::<T>(grid, op, &a, &b);
        lu::assert_solves::<T>([&applied(op, &a), &repaired.unwrap(), &b], op);
        match from_factors {
            Ok(x) => lu::assert_solves::<T>([&applied(op, &a), &x, &b], op),
            Err(error) => {
                assert!(matches!(error, Error::Unstable { .. } | Error::Overflow), "{error}")
            }
        }
    }
}

/// Scaling must not lose a small column beside a large one, or push a result out of range.
fn entries_of_very_different_sizes<T: Scalar>(grid: &mut Grid) {
    let (huge, tiny) = if is_single::<T>() {
        (2_f64.powi(100), 2_f64.powi(-80))
    } else {
        (2_f64.powi(990), 2_f64.powi(-660))
    };
    let (b, diagonal) = (real(2, |_, j| [huge, tiny][j]), |entries: [f64; 2]| {
        real(2, |i, j| if i == j { entries[i] } else { 0.0 })
    });
    for (a, b, x) in [
        ([1.0; 2], &b, b.clone()),
        ([huge, tiny], &Dense::eye(2), diagonal([1.0 / huge, 1.0 / tiny])),
    ] {
        assert_eq!(solutions::<T>(grid, Op::None, &diagonal(a), b), [Ok(x.clone()), Ok(x)]);
    }
    let [mut a, given, mut x] =
        [&Dense::eye(2), &b, &b].map(|x| distribute_whole::<T>(grid, x, blocks(1)));
    assert_eq!(dlaf::least_squares(grid, &mut a, &given, &mut x).wait(), Ok(2));
    assert_eq!(collect_whole(grid, &x), b);
}

fn columns_near_the_ends_of_the_range<T: Scalar>(grid: &mut Grid) {
    let (huge, tiny) = if is_single::<T>() { (3e37, 1e-33) } else { (1e307, 1e-300) };
    for sizes in [[huge, 1.0, tiny], [tiny; 3], [1.0, tiny, 1.0], [huge; 3]] {
        let a = changed::<T>(&general::<T>((N, 6), 1), |_, j, entry| entry * sizes[j % 3]);
        let _ = qr::factor::<T>(grid, &a, blocks(4));
        svd::thin::<T>(grid, &a, blocks(4));
        svd::polar::<T>(grid, &a, blocks(4));
    }
    let a = changed::<T>(&general::<T>((6, 6), 1), |_, _, entry| entry * 4.0 * huge);
    assert_close::<T>(
        &solutions::<T>(grid, Op::None, &a, &a)[1].clone().unwrap().mapv(|entry| entry + 9.0),
        &(Dense::eye(6) + C64::from(9.0)),
        "solve",
    );
    let mut beyond = Matrix::from_fn(grid, (400, 1), |_, _| T::constant(huge)).unwrap();
    assert_eq!(dlaf::svd(grid, &mut beyond, None, None).wait(), Err(Error::Overflow));
    beyond.fill_with(|_, _| T::constant(huge));
    assert_eq!(dlaf::qr(grid, &mut beyond).wait(), Err(Error::Overflow));
}

fn low_rank<T: Scalar>(grid: &mut Grid) {
    for size in [(3 * N, 5), (N, N), (6, N)] {
        let (good, order) = (general::<T>(size, 1), size.0.min(size.1));
        let rank_one = changed::<T>(&good, |i, j, _| ((i + 1) * (j + 1)) as f64 * C64::ONE);
        let zero_columns =
            changed::<T>(&good, |_, j, entry| if j % 2 == 0 { C64::ZERO } else { entry });
        let equal_columns =
            changed::<T>(&good, |i, j, entry| if j == 3 { good[(i, 0)] } else { entry });
        let ranks = [1, order.min(size.1 / 2), order.min(size.1 - 1), 0];
        for (a, rank) in
            [rank_one, zero_columns, equal_columns, Dense::zeros(size)].iter().zip(ranks)
        {
            let _ = qr::factor::<T>(grid, a, blocks(4));
            assert_eq!(qr::fit::<T>(grid, a, blocks(4)).1, rank);
            svd::thin::<T>(grid, a, blocks(4));
            svd::polar::<T>(grid, a, blocks(4));
        }
    }
    let _ = qr::factor::<T>(
        grid,
        &with_values::<T>((3 * N, 4), |i| 1e-5_f64.powi(i as i32)),
        blocks(4),
    );
}

fn awkward_values<T: Scalar>(grid: &mut Grid) {
    let least: f64 = if is_single::<T>() { 1e-30 } else { 1e-300 };
    let graded = |i: usize| least.powf(i as f64 / (N - 1) as f64);
    let spectra: [&dyn Fn(usize) -> f64; 4] =
        [&|_| 1.0, &|i| (i % 3) as f64, &|i| 1.0 + i as f64 * epsilon::<T>(), &graded];
    for value in spectra {
        svd::thin::<T>(grid, &with_values::<T>((N + 2, N), value), blocks(4));
        for shift in [0, 1] {
            let entry = |i: usize, j: usize| {
                if j == i + shift {
                    value(5 * i % N)
                } else if j == i + 1 {
                    1e-3 * value(i)
                } else {
                    0.0
                }
            };
            svd::thin::<T>(grid, &changed::<T>(&real(N, entry), |_, _, entry| entry), blocks(4));
        }
    }
    let diagonal = changed::<T>(&Dense::eye(N), |i, _, entry| entry * graded(i));
    let expected: Vec<_> = diagonal.diag().iter().map(|entry| entry.re).collect();
    assert_eq!(svd::thin::<T>(grid, &diagonal, blocks(4)).0, expected);

    let reflection = with_values::<T>((N, N), |_| 1.0);
    let [u, h] = svd::polar::<T>(grid, &reflection, blocks(4));
    assert_close::<T>(&u, &reflection, "U");
    assert_close::<T>(&h, &Dense::eye(N), "H");
}

fn all<T: Scalar>(grid: &mut Grid, _: &mut Vec<u64>) {
    let cases = [
        tiny_pivots::<T>,
        singular_matrices::<T>,
        permutations::<T>,
        wilkinson::<T>,
        entries_of_very_different_sizes::<T>,
        columns_near_the_ends_of_the_range::<T>,
        low_rank::<T>,
        awkward_values::<T>,
    ];
    for (index, case) in cases.into_iter().enumerate() {
        if takes_its_turn::<T>(grid, index) {
            case(grid);
        }
    }
}

on_every_grid!(all_have_their_right_results: all [
    on_1x1: false, 1 x 1 RowMajor;
    on_a_device_on_1x1: true, 1 x 1 RowMajor;
    on_2x2: false, 2 x 2 RowMajor;
    on_a_device_on_2x1: true, 2 x 1 RowMajor;
]);

/// The winners of a tournament then repeat each other, and their pivots fall far below the others' rounding errors.
#[test]
fn a_panel_of_a_few_repeated_rows_is_factored_without_growth() {
    fn check<T: Scalar>(grid: &mut Grid) {
        for (seed, distinct) in (0..6).zip([2, 4, 9].repeat(2)) {
            let good = changed::<T>(&general::<T>((96, 96), seed), |_, _, entry| entry / 3.0);
            let a = changed::<T>(&good, |i, j, entry| {
                if j < 24 { good[(digest(i) as usize % distinct, j)] } else { entry }
            });
            let both = lu::factor::<T>(grid, &a, blocks([24, 40][seed as usize / 3])).2;
            // The factors have been found accurate beside U, which must not be large either.
            assert!(largest(&upper(&both)) < 96.0 * 8.0, "{}", largest(&both));
        }
    }
    on_grid(3, 1, |grid| for_each_scalar!(check(grid)));
}

/// With the default panels, a repeated row is far from its twin, and the merges are long.
#[test]
fn larger_matrices_have_their_right_results() {
    on_grid(2, 1, |grid| {
        let (n, good) =
            (300, changed::<f64>(&general::<f64>((300, 300), 1), |_, _, entry| entry / 3.0));
        let repeated =
            changed::<f64>(&good, |i, j, entry| if i == 250 { good[(7, j)] } else { entry });
        assert_eq!(
            lu::factor::<f64>(grid, &repeated, Tiling::new()).1.first_zero(),
            Ok(Some(n - 1))
        );
        let rank_one = changed::<f64>(&good, |i, j, _| good[(i, 0)] * good[(0, j)]);
        for a in [
            rank_one,
            Dense::ones((n, n)),
            with_values::<f64>((n, n), |i| 0.8_f64.powi(i as i32 / 2)),
        ] {
            let _ = lu::factor::<f64>(grid, &a, Tiling::new());
            svd::thin::<f64>(grid, &a, Tiling::new());
        }
    });
}
