//! Matrices whose rows differ greatly in size. Each eigenvalue is held to its own size, and not to
//! the norm.

use std::f64::consts::PI;

use dlaf::ndarray::Axis;
use dlaf::{PositiveDefinite, ProblemType};

use super::*;

/// A matrix or a pair, and its lowest eigenvalues.
struct Problem {
    a: Dense,
    b: Option<(ProblemType, Dense)>,
    exact: Vec<f64>,
    /// By how much their relative change may exceed that of the entries.
    condition: f64,
}

/// The eigenvalues of a tridiagonal pair, if they are positive, by bisection on the signs of the
/// pivots of `A − λ·B`. Scaling the rows changes no digit of that.
fn by_bisection(a: &Dense, b: &Dense) -> Vec<f64> {
    let count_below = |value: f64| {
        let entry = |i: usize, j: usize| a[(i, j)].re - value * b[(i, j)].re;
        let next = |pivot: &mut f64, i: usize| {
            let beside = if i == 0 { 0.0 } else { entry(i, i - 1) };
            *pivot = entry(i, i) - beside * (beside / *pivot);
            Some(*pivot)
        };
        (0..a.nrows()).scan(1.0, next).filter(|&pivot| pivot < 0.0).count()
    };
    let value = |k| {
        let (mut low, mut high) = (1e-100_f64.to_bits(), 1e100_f64.to_bits());
        while high - low > 1 {
            let middle = low.midpoint(high);
            *if count_below(f64::from_bits(middle)) > k { &mut high } else { &mut low } = middle;
        }
        f64::from_bits(low)
    };
    (0..a.nrows()).map(value).collect()
}

/// The entries `dᵢ·dⱼ·2^−|i−j|`, whose inverse is tridiagonal.
fn decaying(d: &[f64]) -> Problem {
    let n = d.len();
    let inverse = real(n, |i, j| {
        let at_end = i == j && (i == 0 || i == n - 1);
        (if at_end { 4.0 } else { [5.0, -2.0, 0.0][i.abs_diff(j).min(2)] }) / 3.0 / d[i] / d[j]
    });
    Problem {
        a: real(n, |i, j| d[i] * d[j] * 0.5_f64.powi(i.abs_diff(j) as i32)),
        b: None,
        exact: by_bisection(&inverse, &Dense::eye(n)).iter().rev().map(|x| x.recip()).collect(),
        condition: 9.0,
    }
}

/// n numbers that rise evenly from 1 over some powers of ten.
fn rising(n: usize, powers: f64) -> Vec<f64> {
    (0..n).map(|i| 10_f64.powf(powers * i as f64 / (n - 1) as f64)).collect()
}

/// The atom in 32 Gaussians. Its energies are from arithmetic with 113 bits.
fn hydrogen() -> Problem {
    let entries = |i: usize, j: usize| {
        let [x, y] = [i, j].map(|k| 0.02 * 3_f64.powi(k as i32));
        let (p, t) = (x * y, x + y);
        ((2.0 * p.sqrt() / t).powf(1.5), 3.0 * p / t - 2.0 * (t / PI).sqrt())
    };
    Problem {
        a: real(32, |i, j| entries(i, j).0 * entries(i, j).1),
        b: Some((ProblemType::AxLambdaBx, real(32, |i, j| entries(i, j).0))),
        exact: vec![-0.499_984_316_102_478_7, -0.124_863_518_907_400_8],
        condition: 10.0,
    }
}

/// The stiffness and the mass of a rod in n linear elements, with a penalty that holds one node.
fn rod(n: usize, held: usize) -> Problem {
    let [mut a, b] = [[2.0, -1.0], [4.0, 1.0]].map(|[d, e]| tridiagonal(&vec![d; n], &vec![e; n]));
    a[(held, held)] += 1e20;
    let (exact, condition) = (by_bisection(&a, &b), (2.0 * n as f64 / PI).powi(2));
    Problem { a, b: Some((ProblemType::AxLambdaBx, b)), exact, condition }
}

/// A problem of type 2 or 3 whose eigenvalues are those of its graded B.
fn product_of_two(problem: ProblemType, n: usize) -> Problem {
    let alone = decaying(&rising(n, 6.0));
    Problem { a: Dense::eye(n), b: Some((problem, alone.a.clone())), ..alone }
}

fn orders(n: usize) -> [Vec<usize>; 3] {
    let mut shuffled: Vec<_> = (0..n).collect();
    fastrand::Rng::with_seed(n as u64).shuffle(&mut shuffled);
    [(0..n).collect(), (0..n).rev().collect(), shuffled]
}

/// The matrix in another order, with each row turned by an angle that is exact in `T`.
fn reordered<T: Scalar>(a: &Dense, order: &[usize]) -> Dense {
    let turn = if T::from_complex(C64::I).to_complex() == C64::I { C64::I } else { -C64::ONE };
    let phase = |i: usize| turn.powu((i * i / 3) as u32 % 4);
    let entry = |(i, j): (usize, usize)| phase(i) * a[(order[i], order[j])] * phase(j).conj();
    Dense::from_shape_fn(a.dim(), entry).mapv(|entry| T::from_complex(entry).to_complex())
}

#[track_caller]
fn assert_digits<T: Scalar>(found: &[f64], problem: &Problem, what: impl Debug) {
    for (k, (&found, &exact)) in found.iter().zip(&problem.exact).enumerate() {
        let size = (problem.a.nrows(), problem.condition * exact.abs());
        assert_values::<T>(&[found], &[exact], size, (k, &what));
    }
}

/// Solves for all pairs from B, and then for the values alone and for the lowest pairs from the
/// factor that this has left. Returns a digest.
fn check<T: Scalar>(
    grid: &mut Grid,
    (problem, order): (&Problem, &[usize]),
    (uplo, tilings): (Uplo, [Tiling; 3]),
    options: EigenOptions,
) -> u64 {
    let (n, what) = (order.len(), (order, uplo, tilings, options));
    let a = reordered::<T>(&problem.a, order);
    let b = problem.b.as_ref().map(|(kind, b)| (*kind, reordered::<T>(b, order)));
    let mut factor = b.as_ref().map(|(_, b)| distribute::<T>(grid, b, uplo, tilings[1]));
    let options = b.as_ref().map_or(options, |(kind, _)| options.problem_type(*kind));
    let [mut all, mut lowest] = [n, 2].map(|cols| littered(grid, (n, cols), tilings[2]));
    let mut solve = |is_first: bool, options, z: Option<&mut Matrix<T>>| {
        let a = &mut distribute::<T>(grid, &a, uplo, tilings[0]);
        let pending = match &mut factor {
            None => dlaf::eigensolver(grid, uplo, a, options, z),
            Some(b) => {
                let b = if is_first {
                    PositiveDefinite::Matrix(b)
                } else {
                    PositiveDefinite::Factor(b)
                };
                dlaf::generalized_eigensolver(grid, uplo, a, b, options, z)
            }
        };
        values_of(&pending.wait().unwrap())
    };
    let values = solve(true, options, Some(&mut all));
    assert_digits::<T>(&values, problem, what);
    assert_eq!(solve(false, options, None), values);
    assert_eq!(solve(false, options.indices(0..2), Some(&mut lowest)), values[..2]);

    if let Some(((_, b), factor)) = b.as_ref().zip(factor.as_ref()) {
        // In each row of B's own factor, whatever its size.
        let shrink = b.diag().mapv(|entry| entry.sqrt().inv()).insert_axis(Axis(1));
        let l = collect(grid, factor, uplo);
        assert!(l.diag().iter().all(|pivot| pivot.re > 0.0));
        let l = l * &shrink;
        assert_close::<T>(&product(&l, &adjoint(&l)), &(b * &shrink * shrink.t()), what);
    }
    let [all, lowest] = [all, lowest].map(|z| collect_whole(grid, &z));
    for z in [&all, &lowest] {
        // X and Y for which Yᴴ·X = I, and Xᴴ·A·X has the eigenvalues.
        let (x, y) = match &b {
            None => (z.clone(), z.clone()),
            Some((ProblemType::AxLambdaBx, b)) => (z.clone(), product(b, z)),
            Some((ProblemType::ABxLambdaX, b)) => (product(b, z), z.clone()),
            Some((_, b)) => (z.clone(), reference::potrs(&reference::potrf(b), z)),
        };
        assert_close::<T>(&product(&adjoint(&y), &x), &Dense::eye(z.ncols()), what);
        let quotients = product(&adjoint(&x), &product(&a, &x)).diag().mapv(|entry| entry.re);
        assert_digits::<T>(&quotients.to_vec(), problem, ("vectors", what));
    }
    digest((format!("{:?}", same_on_all_ranks(values)), bits(&all), bits(&lowest)))
}

#[test]
fn a_matrix_of_order_three_keeps_its_lowest_value_in_every_order() {
    fn run<T: Scalar>(grid: &mut Grid) {
        let problem = decaying(&[1.0, 1e5, 1e10]);
        assert!((problem.exact[0] - 0.749_999_999_981_25).abs() < 1e-15);
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            for uplo in TRIANGLES {
                let how = (uplo, [Tiling::new(); 3]);
                check::<T>(grid, (&problem, &order), how, EigenOptions::new());
            }
        }
    }
    on_both_devices(1, 1, |grid| for_each_scalar!(run(grid)));
}

#[test]
fn hydrogen_a_rod_and_wide_gradings_keep_their_values_at_default_settings() {
    fn run<T: Scalar>(grid: &mut Grid, problems: &[Problem]) {
        for (problem, uplo) in problems.iter().flat_map(|p| TRIANGLES.map(|uplo| (p, uplo))) {
            for order in orders(problem.a.nrows()) {
                check::<T>(
                    grid,
                    (problem, &order),
                    (uplo, [Tiling::new(); 3]),
                    EigenOptions::new(),
                );
            }
        }
    }
    on_grid(1, 1, |grid| {
        for_each_scalar!(run(grid, &[hydrogen(), decaying(&rising(50, 8.0))]));
        run::<f64>(grid, &[rod(50, 49), decaying(&rising(150, 40.0))]);
    });
}

fn on_a_grid<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    let (rows, cols) = grid.shape();
    let oblong = |rows, cols| Tiling::new().block_size(rows, cols);
    let unlike =
        [oblong(3, 7), oblong(usize::MAX, 2), oblong(5, 4).source_rank(rows - 1, cols - 1)];
    // The real and the complex types each meet every problem in both triangles.
    let turn = usize::from(epsilon::<T>() > f64::EPSILON);
    let kind = [ProblemType::ABxLambdaX, ProblemType::BAxLambdaX][turn];
    let cases = [
        (hydrogen(), [blocks(9).source_rank(rows - 1, 0); 3]),
        (decaying(&rising(17, 8.0)), unlike),
        (product_of_two(kind, 11), unlike),
    ];
    for (index, (problem, tilings)) in cases.into_iter().enumerate() {
        let ([.., shuffled], uplo) = (orders(problem.a.nrows()), TRIANGLES[(index + turn) % 2]);
        digests.push(check::<T>(grid, (&problem, &shuffled), (uplo, tilings), with_band(4)));
    }
}

on_every_grid!(shuffled_rows_keep_their_values: on_a_grid [
    on_3x2: false, 3 x 2 ColumnMajor;
    on_a_device_on_1x2: true, 1 x 2 RowMajor;
]);

#[test]
fn a_graded_tridiagonal_matrix_keeps_its_values_through_all_merges() {
    with_every_grain(1, 2, |grid| {
        // The large rows are at both ends, and the small ones meet in the last merge.
        let d: Vec<_> = (0..60).map(|i| 3_f64.powi((i - 30_i32).abs())).collect();
        let diagonal: Vec<_> = d.iter().map(|d| d * d).collect();
        let off_diagonal: Vec<_> = d.windows(2).map(|d| 0.4 * d[0] * d[1]).collect();
        let a = tridiagonal(&diagonal, &off_diagonal);
        let problem =
            Problem { exact: by_bisection(&a, &Dense::eye(60)), a, b: None, condition: 9.0 };
        let found = solve_tridiagonal::<f64>(grid, (&diagonal, &off_diagonal), blocks(16));
        assert_digits::<f64>(&found, &problem, "a valley");
    });
}

#[test]
fn a_factor_that_no_other_order_could_hold_is_used_as_it_is() {
    on_grid(1, 1, |grid| {
        // Rounded, its B is singular.
        let l = real(2, |i, j| if i + j == 2 { 1e-20 } else { 1.0 });
        let [mut a, l] = [tridiagonal(&[1e50, 1.0], &[0.0]), l]
            .map(|x| distribute::<f64>(grid, &x, Uplo::Lower, blocks(1)));
        let (l, all) = (PositiveDefinite::Factor(&l), EigenOptions::new());
        let spectrum = dlaf::generalized_eigensolver(grid, Uplo::Lower, &mut a, l, all, None);
        assert_values::<f64>(&spectrum.wait().unwrap().values()[1..], &[1e90], (2, 1e90), "L");
    });
}

#[test]
fn small_entries_on_the_diagonal_do_not_make_an_ordinary_matrix_graded() {
    on_both_devices(2, 1, |grid| {
        let [mut by_accident, mut hollow] = [1, 2].map(|seed| hermitian::<C64>(40, seed));
        by_accident[(17, 17)] = 1e-12.into();
        hollow.diag_mut().fill(C64::ZERO);
        let linear = tridiagonal(&(1..=40).map(f64::from).collect::<Vec<_>>(), &[0.01; 39]);
        let steep_and_hollow = tridiagonal(&[0.0; 40], &rising(39, 9.0));
        let ordinary = [by_accident, hollow, linear, Dense::zeros((9, 9))].map(|a| (a, false));
        let graded = [hydrogen().a, rod(40, 20).a, steep_and_hollow].map(|a| (a, true));
        for (index, (a, expected)) in ordinary.into_iter().chain(graded).enumerate() {
            let uplo = TRIANGLES[index % 2];
            let a = distribute::<C64>(grid, &a, uplo, Tiling::new().block_size(7, 3));
            assert_eq!(dlaf::is_graded(grid, (uplo, &a)).wait(), Ok(expected), "{index}");
        }
    });
}
