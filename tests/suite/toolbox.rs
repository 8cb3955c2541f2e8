//! Solves, products, inverses and norms against BLAS and LAPACK, in every variant.

use dlaf::{
    Diagonal, Error, Grid, Kernel, Matrix, Norm, Op, ProblemType, Runtime, RuntimeOptions, Scalar,
    Side, Tiling, Triangular, Uplo,
};

use crate::reference::{self, adjoint};
use crate::support::*;

const SIDES: [Side; 2] = [Side::Left, Side::Right];
const OPS: [Op; 3] = [Op::None, Op::Transpose, Op::ConjugateTranspose];
const DIAGONALS: [Diagonal; 2] = [Diagonal::NonUnit, Diagonal::Unit];
const NORMS: [Norm; 4] = [Norm::Max, Norm::One, Norm::Infinity, Norm::Frobenius];
const NAN: C64 = C64::new(f64::NAN, f64::NAN);

/// Three sizes, and the tilings of three operands.
#[derive(Clone, Copy, Debug)]
struct Case {
    m: usize,
    n: usize,
    k: usize,
    tilings: [Tiling; 3],
}

/// Empty, smaller than a tile, exact and ragged; and then operands that do not fit each other.
fn cases(grid: &Grid) -> Vec<Case> {
    let (rows, cols) = grid.shape();
    let sizes = [
        (0, 3, 2, 2),
        (3, 0, 0, 2),
        (1, 1, 1, 4),
        (5, 3, 0, 8),
        (4, 5, 3, 1),
        (12, 8, 4, 4),
        (26, 17, 11, 6),
        // So thin that the large matrix stays where it is.
        (37, 2, 33, 5),
        (1, 29, 3, 4),
    ];
    let same = sizes.into_iter().enumerate().map(|(index, (m, n, k, block))| Case {
        m,
        n,
        k,
        tilings: [blocks(block).source_rank(index % rows, index / 2 % cols); 3],
    });
    let (far, oblong) = (blocks(5).source_rank(rows - 1, cols - 1), |rows, cols| {
        Tiling::new().block_size(rows, cols)
    });
    let different =
        [[far, blocks(5), blocks(3)], [oblong(3, 7), oblong(usize::MAX, 2), oblong(4, 9)]];
    let thin = Case { m: 30, n: 2, k: 25, tilings: [oblong(7, 3), far, blocks(4)] };
    same.chain(different.map(|tilings| Case { m: 19, n: 14, k: 9, tilings }))
        .chain([thin])
        .collect()
}

fn factor<T: Scalar>(re: f64, im: f64) -> (T, C64) {
    let factor = T::from_complex(C64::new(re, im));
    (factor, factor.to_complex())
}

/// Either triangle is well conditioned, with its own diagonal or with ones.
fn triangles<T: Scalar>(n: usize) -> Dense {
    let mut a = general::<T>((n, n), 5) / C64::from(n.next_power_of_two() as f64);
    for (i, entry) in a.diag_mut().indexed_iter_mut() {
        *entry += T::from_complex(C64::new(if i % 3 == 0 { -2.0 } else { 1.5 }, 1.0)).to_complex();
    }
    a
}

fn with_diagonal(mut a: Dense, diagonal: Diagonal, entry: C64) -> Dense {
    if diagonal == Diagonal::Unit {
        a.diag_mut().fill(entry);
    }
    a
}

/// The factor of a lower triangle, as its own triangle holds it.
fn stored(l: &Dense, uplo: Uplo) -> Dense {
    if uplo == Uplo::Lower { l.clone() } else { adjoint(l) }
}

fn rounded<T: Scalar>(a: Dense) -> Dense {
    a.mapv(|entry| T::from_complex(entry).to_complex())
}

fn turned((rows, cols): (usize, usize), op: Op) -> (usize, usize) {
    if op == Op::None { (rows, cols) } else { (cols, rows) }
}

/// Compares a result, and keeps a digest of its bits.
#[track_caller]
fn check<T: Scalar>(
    digests: &mut Vec<u64>,
    found: Dense,
    expected: &Dense,
    what: impl std::fmt::Debug,
) {
    assert_close::<T>(&found, expected, what);
    digests.push(bits(&found));
}

/// Each scalar takes every other variant of a case in turn, so that the real and the complex types
/// each meet all of them.
fn share<T: Scalar, V>(
    variants: impl IntoIterator<Item = V>,
    case: &Case,
) -> impl Iterator<Item = V> {
    let turn = usize::from(epsilon::<T>() > f64::EPSILON) + case.m;
    let taken =
        move |(index, _): &(usize, V)| (index.count_ones() as usize + turn).is_multiple_of(2);
    variants.into_iter().enumerate().filter(taken).map(|(_, variant)| variant)
}

fn pairs<A: Copy, B: Copy, const N: usize>(
    a: impl IntoIterator<Item = A>,
    b: [B; N],
) -> impl Iterator<Item = (A, B)> {
    a.into_iter().flat_map(move |a| b.map(|b| (a, b)))
}

fn triangular<T: Scalar>(
    grid: &mut Grid,
    case @ Case { m, n, tilings, .. }: Case,
    digests: &mut Vec<u64>,
) {
    for (((side, uplo), op), diagonal) in
        share::<T, _>(pairs(pairs(pairs(SIDES, TRIANGLES), OPS), DIAGONALS), &case)
    {
        let (a, b) =
            (triangles::<T>(if side == Side::Left { m } else { n }), general::<T>((m, n), 6));
        let matrix = distribute_triangle::<T>(
            grid,
            &with_diagonal(a.clone(), diagonal, NAN),
            uplo,
            tilings[0],
        );
        let (how, alpha) =
            (Triangular::new(uplo).side(side).op(op).diagonal(diagonal), factor::<T>(-0.5, 2.0));
        let [mut solved, mut multiplied] =
            [(); 2].map(|()| distribute_whole::<T>(grid, &b, tilings[1]));
        let _ = dlaf::triangular_solve(grid, how, alpha.0, &matrix, &mut solved);
        let _ = dlaf::triangular_multiply(grid, how, alpha.0, &matrix, &mut multiplied);
        for (solve, result) in [(true, solved), (false, multiplied)] {
            let expected =
                reference::triangular(solve, (side, uplo, op, diagonal), alpha.1, &a, &b);
            check::<T>(digests, collect_whole(grid, &result), &expected, (solve, how, case));
        }
    }
}

fn products<T: Scalar>(
    grid: &mut Grid,
    case @ Case { m, n, k, tilings }: Case,
    digests: &mut Vec<u64>,
) {
    let (alpha, c) = (factor::<T>(1.5, -0.25), general::<T>((m, n), 7));
    // With a beta of 0, C starts as NaN.
    let start = |grid: &Grid, zero: bool| match zero {
        true => (factor::<T>(0.0, 0.0), distribute_whole::<T>(grid, &(&c * NAN), tilings[2])),
        false => (factor::<T>(-2.0, 0.5), distribute_whole::<T>(grid, &c, tilings[2])),
    };
    for (op_a, op_b) in share::<T, _>(pairs(OPS, OPS), &case) {
        let (a, b) = (general::<T>(turned((m, k), op_a), 8), general::<T>(turned((k, n), op_b), 9));
        let (left, right) =
            (distribute_whole(grid, &a, tilings[0]), distribute_whole(grid, &b, tilings[1]));
        let (beta, mut result) = start(grid, op_a == op_b);
        let _ = dlaf::multiply(grid, alpha.0, (op_a, &left), (op_b, &right), beta.0, &mut result);
        let expected = reference::gemm(alpha.1, (op_a, &a), (op_b, &b), beta.1, &c);
        check::<T>(
            digests,
            collect_whole(grid, &result),
            &expected,
            ("multiply", op_a, op_b, case),
        );
    }
    for (side, uplo) in pairs(SIDES, TRIANGLES) {
        let (a, b) =
            (hermitian::<T>(if side == Side::Left { m } else { n }, 10), general::<T>((m, n), 11));
        let (square, other) =
            (distribute(grid, &a, uplo, tilings[0]), distribute_whole(grid, &b, tilings[1]));
        let (beta, mut result) = start(grid, uplo == Uplo::Upper);
        let _ = dlaf::hermitian_multiply(
            grid,
            side,
            alpha.0,
            (uplo, &square),
            &other,
            beta.0,
            &mut result,
        );
        let (left, right) = if side == Side::Left { (&a, &b) } else { (&b, &a) };
        let expected = reference::gemm(alpha.1, (Op::None, left), (Op::None, right), beta.1, &c);
        check::<T>(
            digests,
            collect_whole(grid, &result),
            &expected,
            ("hermitian", side, uplo, case),
        );
    }
    for (op, uplo) in share::<T, _>(pairs(OPS, TRIANGLES), &case) {
        let (p, c) = (general::<T>((m, k), 12), hermitian::<T>(m, 13));
        let a = [p.clone(), p.t().to_owned(), adjoint(&p)]
            [OPS.iter().position(|&x| x == op).unwrap()]
        .clone();
        let (beta, before) = if op == Op::None { (0.0, &c * NAN) } else { (0.5, c.clone()) };
        let (a, mut result) = (
            distribute_whole::<T>(grid, &a, tilings[1]),
            distribute(grid, &before, uplo, tilings[0]),
        );
        let [x, y] = [-1.5, beta].map(|factor: f64| T::Real::from_complex(factor.into()));
        let _ = dlaf::hermitian_rank_k_update(grid, x, (op, &a), y, (uplo, &mut result));
        let expected = reference::gemm(
            (-1.5).into(),
            (Op::None, &p),
            (Op::ConjugateTranspose, &p),
            beta.into(),
            &c,
        );
        let found = collect(grid, &result, uplo);
        assert!(found.diag().iter().all(|entry| entry.im == 0.0));
        check::<T>(digests, found, &reference::lower(&expected), ("rank k", op, uplo, case));
    }
}

fn with_a_factor<T: Scalar>(
    grid: &mut Grid,
    case @ Case { m, n, tilings, .. }: Case,
    digests: &mut Vec<u64>,
) {
    let l = rounded::<T>(reference::potrf(&positive_definite::<T>(m, 14)));
    for uplo in TRIANGLES {
        let (a, b) = (hermitian::<T>(m, 15), general::<T>((m, n), 16));
        let mut factor = distribute::<T>(grid, &stored(&l, uplo), uplo, tilings[0]);
        let (mut x, mut c) =
            (distribute_whole(grid, &b, tilings[1]), distribute(grid, &a, uplo, tilings[2]));
        let problem = if m % 2 == 0 { ProblemType::ABxLambdaX } else { ProblemType::BAxLambdaX };
        let _ = dlaf::cholesky_solve(grid, uplo, &factor, &mut x);
        let _ = dlaf::gen_to_std_with(grid, problem, uplo, &mut c, &factor);
        let _ = dlaf::inverse_from_cholesky(grid, uplo, &mut factor);
        check::<T>(
            digests,
            collect_whole(grid, &x),
            &reference::potrs(&l, &b),
            ("solve", uplo, case),
        );
        check::<T>(
            digests,
            collect(grid, &c, uplo),
            &reference::hegst_of_type(2, &a, &l),
            (problem, uplo, case),
        );
        check::<T>(
            digests,
            collect(grid, &factor, uplo),
            &reference::potri(&l),
            ("inverse", uplo, case),
        );

        for diagonal in DIAGONALS {
            let l = with_diagonal(triangles::<T>(m), diagonal, C64::from(1.25));
            let mut matrix = distribute_triangle::<T>(grid, &stored(&l, uplo), uplo, tilings[1]);
            let _ = dlaf::triangular_inverse(grid, uplo, diagonal, &mut matrix);
            let expected = reference::trtri(&l, diagonal);
            check::<T>(digests, collect(grid, &matrix, uplo), &expected, (diagonal, uplo, case));
        }
    }
}

fn entrywise<T: Scalar>(
    grid: &mut Grid,
    case @ Case { m, n, tilings, .. }: Case,
    digests: &mut Vec<u64>,
) {
    let (a, b, h) = (general::<T>((m, n), 17), general::<T>((m, n), 18), hermitian::<T>(m, 19));
    let (alpha, beta) = (factor::<T>(0.5, 1.0), factor::<T>(-2.0, 0.25));
    for (op, source) in OPS.into_iter().zip([a.clone(), a.t().to_owned(), adjoint(&a)]) {
        let source = distribute_whole::<T>(grid, &source, tilings[0]);
        let mut result = distribute_whole::<T>(grid, &(&b * NAN), tilings[1]);
        let routine = [dlaf::copy, dlaf::transpose, dlaf::conjugate_transpose]
            [OPS.iter().position(|&x| x == op).unwrap()];
        let _ = routine(grid, &source, &mut result);
        assert_eq!(collect_whole(grid, &result), a, "{op:?} {case:?}");
        let mut result = distribute_whole::<T>(grid, &b, tilings[2]);
        let _ = dlaf::add(grid, alpha.0, (op, &source), beta.0, &mut result);
        let _ = dlaf::scale(grid, alpha.0, &mut result);
        assert_eq!(
            collect_whole(grid, &result),
            (&a * alpha.1 + &b * beta.1) * alpha.1,
            "{op:?} {case:?}"
        );
    }
    let whole = distribute_whole::<T>(grid, &a, tilings[0]);
    for (norm, uplo) in NORMS.into_iter().zip(TRIANGLES.into_iter().cycle().skip(m)) {
        let half = distribute::<T>(grid, &h, uplo, tilings[1]);
        let found =
            [dlaf::norm(grid, norm, &whole), dlaf::hermitian_norm(grid, norm, (uplo, &half))];
        for (found, a) in found.into_iter().zip([&a, &h]) {
            let (found, expected) = (found.wait().unwrap(), reference::lange(norm, a));
            assert!(
                (found - expected).abs() <= 1e-14 * expected,
                "{norm:?} {case:?}: {found}, not {expected}"
            );
            digests.push(found.to_bits());
        }
    }
}

fn every_routine<T: Scalar>(grid: &mut Grid, case: Case, digests: &mut Vec<u64>) {
    for routines in [triangular::<T>, products::<T>, with_a_factor::<T>, entrywise::<T>] {
        routines(grid, case, digests);
    }
}

fn all_cases<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    cases(grid).into_iter().for_each(|case| every_routine::<T>(grid, case, digests));
    same_on_all_ranks(digest(&*digests));
}

on_every_grid!(results_agree_with_blas_and_lapack: all_cases);

#[test]
fn every_kernel_skips_only_zeros_in_tiles_of_many_register_blocks() {
    for kernel in Kernel::available() {
        let mut runtime = Runtime::with_options(RuntimeOptions::new().kernel(kernel)).unwrap();
        let (grid, case) = (
            &mut runtime.local_grid().unwrap(),
            Case { m: 170, n: 121, k: 75, tilings: [blocks(110); 3] },
        );
        for_each_scalar!(every_routine(grid, case, &mut Vec::new()));
    }
}

#[test]
fn a_singular_triangle_gives_its_first_zero_to_every_rank() {
    on_both_devices(2, 3, |grid| {
        for (uplo, first) in pairs(TRIANGLES, [0, 9, 22]) {
            let mut a = triangles::<C64>(23);
            (a[(first, first)], a[(22, 22)]) = (C64::ZERO, C64::ZERO);
            let make = |grid: &Grid| distribute_triangle::<C64>(grid, &a, uplo, blocks(4));
            let (singular, how) = (Err(Error::Singular { index: first }), Triangular::new(uplo));
            let [mut b, mut c, mut d, mut e] =
                [(); 4].map(|()| distribute_whole(grid, &general::<C64>((23, 23), 1), blocks(5)));
            let [a, mut inverse, mut square] = [(); 3].map(|()| make(grid));
            assert_eq!(dlaf::triangular_solve(grid, how, C64::ONE, &a, &mut b).wait(), singular);
            assert_eq!(dlaf::cholesky_solve(grid, uplo, &a, &mut c).wait(), singular);
            assert_eq!(
                dlaf::triangular_inverse(grid, uplo, Diagonal::NonUnit, &mut inverse).wait(),
                singular
            );
            assert_eq!(dlaf::inverse_from_cholesky(grid, uplo, &mut square).wait(), singular);
            dlaf::triangular_solve(grid, how.diagonal(Diagonal::Unit), C64::ONE, &a, &mut d)
                .wait()
                .unwrap();
            dlaf::triangular_multiply(grid, how, C64::ONE, &a, &mut e).wait().unwrap();
            // A failed matrix fails its readers, until a call overwrites all of it.
            assert_eq!(dlaf::norm(grid, Norm::Max, &b).wait().map(drop), singular);
            assert_eq!(
                dlaf::add(grid, C64::ONE, (Op::None, &d), C64::ONE, &mut b).wait(),
                singular
            );
            dlaf::copy(grid, &d, &mut b).wait().unwrap();
            assert_eq!(collect_whole(grid, &b), collect_whole(grid, &d));
        }
    });
}

#[test]
fn a_triangular_routine_names_the_entry_that_is_not_finite_and_reports_overflow() {
    on_both_devices(2, 2, |grid| {
        let with = |grid: &Grid, at, value: f64| {
            let entry = |i, j| if (i, j) == at { value } else { f64::from(u8::from(i == j)) };
            Matrix::from_fn_with(grid, (9, 9), Tiling::new().block_size(2, 3), entry).unwrap()
        };
        let not_finite =
            |matrix: &str| Err(Error::NotFinite { matrix: matrix.into(), row: 2, col: 7 });
        for ((side, op), routine) in
            pairs(pairs(SIDES, OPS), [dlaf::triangular_solve, dlaf::triangular_multiply])
        {
            let how = Triangular::new(Uplo::Upper).side(side).op(op);
            let [mut bad, mut good] = [f64::NAN, 0.0].map(|value| with(grid, (2, 7), value));
            assert_eq!(
                routine(grid, how, 1.0, &bad, &mut with(grid, (0, 0), 1.0)).wait(),
                not_finite("A")
            );
            assert_eq!(
                routine(grid, how, 1e300, &good, &mut with(grid, (4, 4), 1e300)).wait(),
                Err(Error::Overflow)
            );
            assert_eq!(
                routine(grid, how, 1.0, &good, &mut with(grid, (2, 7), f64::INFINITY)).wait(),
                not_finite("B")
            );
            routine(grid, how, 0.0, &with(grid, (2, 7), f64::NAN), &mut bad).wait().unwrap();
            dlaf::multiply(
                grid,
                0.0,
                (op, &with(grid, (1, 1), f64::NAN)),
                (op, &bad),
                0.0,
                &mut good,
            )
            .wait()
            .unwrap();
            assert!(
                [bad, good].iter().all(|zero| dlaf::norm(grid, Norm::Max, zero).wait() == Ok(0.0))
            );
        }
        let mut bad = with(grid, (2, 7), f64::NAN);
        assert_eq!(
            dlaf::inverse_from_cholesky(grid, Uplo::Upper, &mut bad).wait(),
            not_finite("A")
        );
        let mut tiny = with(grid, (3, 3), 1e-200);
        assert_eq!(
            dlaf::inverse_from_cholesky(grid, Uplo::Lower, &mut tiny).wait(),
            Err(Error::Overflow)
        );
    });
}

#[test]
fn a_thin_solve_or_product_names_any_entry_of_its_triangle_that_is_not_finite() {
    on_both_devices(2, 2, |grid| {
        let routines = [dlaf::triangular_solve, dlaf::triangular_multiply];
        let places = [(0, 0), (23, 0), (13, 12), (23, 23)];
        for ((((row, col), odd), op), routine) in
            pairs(pairs(pairs(places, [f64::NAN, f64::INFINITY]), OPS), routines)
        {
            let entry = |i, j| if (i, j) == (row, col) { odd } else { f64::from(i == j) };
            let a = Matrix::from_fn_with(grid, (24, 24), blocks(5), entry).unwrap();
            for columns in [0, 1] {
                let mut zeros = Matrix::zeros_with(grid, (24, columns), blocks(5)).unwrap();
                let found =
                    routine(grid, Triangular::new(Uplo::Lower).op(op), 1.0, &a, &mut zeros).wait();
                assert_eq!(found, Err(Error::NotFinite { matrix: "A".into(), row, col }));
            }
        }
    });
}

#[test]
fn following_a_shape_error_leads_to_no_second_one() {
    let mut runtime = runtime(1);
    let grid = &mut runtime.local_grid().unwrap();
    let mut multiply = |sizes: [(usize, usize); 3], ops: [Op; 2]| {
        let [a, b, mut c] = sizes.map(|size| Matrix::<f32>::zeros(grid, size).unwrap());
        dlaf::multiply(grid, 1.0, (ops[0], &a), (ops[1], &b), 0.0, &mut c).wait()
    };
    assert_eq!(
        multiply([(192, 192), (5, 192), (192, 5)], [Op::None; 2]).unwrap_err().to_string(),
        "mismatched shapes: B is 5x192, but must be 192x5 to fit the 192 columns of A (192x192) \
         and the 5 columns of C (192x5)"
    );
    let random = &mut fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut sizes = [(); 3].map(|()| (random.usize(1..4), random.usize(1..4)));
        let ops = [(); 2].map(|()| random.choice([Op::None, Op::Transpose]).unwrap());
        let Err(error) = multiply(sizes, ops) else { continue };
        for advice in error.to_string()["mismatched shapes: ".len()..].split(", and ") {
            let size = advice.split_once("must be ").unwrap().1.as_bytes();
            sizes[usize::from(advice.as_bytes()[0] - b'A')] =
                (usize::from(size[0] - b'0'), usize::from(size[2] - b'0'));
        }
        assert_eq!(multiply(sizes, ops), Ok(()), "{error}");
    }
}

#[test]
fn a_shape_mismatch_names_both_shapes() {
    on_grid(1, 2, |grid| {
        let [a, b, square] =
            [(7, 5), (4, 3), (6, 6)].map(|size| Matrix::<f32>::zeros(grid, size).unwrap());
        let (plain, lower) = (Op::None, Uplo::Lower);
        let c = &mut Matrix::zeros(grid, (7, 3)).unwrap();
        let mut d = Matrix::zeros(grid, (6, 6)).unwrap();
        for (pending, message) in [
            (
                dlaf::multiply(grid, 1.0, (plain, &a), (plain, &b), 0.0, c),
                "B is 4x3, but must be 5x3 to fit the 5 columns of A (7x5)",
            ),
            (
                dlaf::multiply(grid, 1.0, (plain, &a), (Op::Transpose, &a), 0.0, c),
                "C is 7x3, but must be 7x7 to fit the 7 rows of B (7x5)",
            ),
            (dlaf::transpose(grid, &a, c), "B is 7x3, but must be 5x7 to fit A (7x5)"),
            (
                dlaf::hermitian_multiply(grid, Side::Right, 1.0, (lower, &square), &a, 0.0, c),
                "B is 7x5, but must be 7x6 to fit A (6x6), and C (7x3) must be 7x6",
            ),
            (
                dlaf::hermitian_rank_k_update(grid, 1.0, (plain, &a), 0.0, (lower, &mut d)),
                "A is 7x5, but must be 6x5 to fit C (6x6)",
            ),
            (
                dlaf::cholesky_solve(
                    grid,
                    lower,
                    &square,
                    &mut Matrix::zeros(grid, (7, 3)).unwrap(),
                ),
                "B is 7x3, but must be 6x3 to fit A (6x6)",
            ),
        ] {
            assert_eq!(
                pending.wait().unwrap_err().to_string(),
                format!("mismatched shapes: {message}")
            );
        }
        let not_square = Err(Error::NotSquare { matrix: "A".into(), size: (7, 5) });
        assert_eq!(dlaf::hermitian_norm(grid, Norm::One, (lower, &a)).wait(), not_square);
    });
}

#[test]
fn norms_neither_overflow_nor_underflow_nor_hide_a_nan() {
    on_both_devices(2, 2, |grid| {
        for scale in [2_f64.powi(1018), 2_f64.powi(-1000), 4.0 * f64::from_bits(1)] {
            let a =
                Matrix::from_fn_with(grid, (4, 9), blocks(2), |_, _| C64::new(3.0, -4.0) * scale)
                    .unwrap();
            let found = NORMS.map(|norm| dlaf::norm(grid, norm, &a).wait().unwrap() / scale);
            assert_eq!(found, [5.0, 20.0, 45.0, 30.0], "{scale:e}");
        }
        let largest = Matrix::from_fn_with(grid, (2, 8), blocks(1), |_, _| f32::MAX).unwrap();
        assert_eq!(
            dlaf::norm(grid, Norm::Frobenius, &largest).wait(),
            Ok(4.0 * f64::from(f32::MAX))
        );
        for (at, norm) in pairs([(0, 0), (3, 2), (4, 4)], NORMS) {
            for (odd, expected) in [
                (C64::new(f64::INFINITY, f64::NAN), "NaN"),
                (C64::new(1.0, f64::NEG_INFINITY), "inf"),
            ] {
                let entry = |i, j| {
                    if (i, j) == at {
                        odd
                    } else {
                        C64::from(if j == 1 { f64::INFINITY } else { 1.0 })
                    }
                };
                let a = Matrix::from_fn_with(grid, (5, 5), blocks(2), entry).unwrap();
                assert_eq!(
                    dlaf::norm(grid, norm, &a).wait().unwrap().to_string(),
                    expected,
                    "{norm:?} {at:?}"
                );
            }
        }
    });
}
