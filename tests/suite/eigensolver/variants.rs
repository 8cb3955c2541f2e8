//! Every scalar, triangle, range and type of problem, on each grid.

use dlaf::{Kernel, PositiveDefinite, ProblemType, Runtime};

use super::*;

/// Order, block size, band size. As for band reduction, and long enough for several chunks.
const CASES: [(usize, usize, usize); 9] = [
    (0, 4, 2),
    (1, 4, 1),
    (2, 1, 1),
    (5, 8, 2),
    (7, 1, 3),
    (9, 3, 9),
    (13, 4, usize::MAX),
    (26, 6, 1),
    (47, 13, 5),
];
const TYPES: [ProblemType; 3] =
    [ProblemType::AxLambdaBx, ProblemType::ABxLambdaX, ProblemType::BAxLambdaX];

fn standard<T: Scalar>(
    grid: &mut Grid,
    (n, band): (usize, usize),
    how: (Uplo, Tiling),
    digests: &mut Vec<u64>,
) {
    let a = hermitian::<T>(n, 21);
    let (values, z) = solve::<T>(grid, &a, how, with_band(band));
    assert_values::<T>(&values, &reference::eigenvalues(&a), (n, one_norm(&a)), (n, band, how));
    digests.extend([digest(format!("{values:?}")), bits(&z)]);

    let alone = dlaf::eigensolver(
        grid,
        how.0,
        &mut distribute::<T>(grid, &a, how.0, how.1),
        with_band(band),
        None,
    );
    assert_eq!(
        values_of(&alone.wait().unwrap()),
        values,
        "the values depend on the vectors being wanted"
    );
    if n > 4 {
        let (few, most) = (n / 2..n / 2 + 2, 1..n);
        assert_eq!(solve::<T>(grid, &a, how, with_band(band).indices(few.clone())).0, values[few]);
        // Only the upper bound belongs to a range of values.
        assert_eq!(
            solve::<T>(grid, &a, how, with_band(band).values(values[0], values[n - 1])).0,
            values[most]
        );
    }
}

fn generalized<T: Scalar>(
    grid: &mut Grid,
    (n, band): (usize, usize),
    (uplo, tilings): (Uplo, [Tiling; 3]),
    problem: ProblemType,
) -> u64 {
    let (a, b, what) =
        (hermitian::<T>(n, 22), positive_definite::<T>(n, 23), (n, uplo, tilings, problem));
    let (mut factor, mut z) =
        (distribute::<T>(grid, &b, uplo, tilings[1]), littered(grid, (n, n), tilings[2]));
    let (options, fresh) = (with_band(band).problem_type(problem), |grid: &Grid| {
        distribute::<T>(grid, &a, uplo, tilings[0])
    });
    let all = dlaf::generalized_eigensolver(
        grid,
        uplo,
        &mut fresh(grid),
        PositiveDefinite::Matrix(&mut factor),
        options,
        Some(&mut z),
    );
    let mut some = littered(grid, (n, n / 3), tilings[2]);
    let last = options.indices(n - n / 3..n);
    let again = dlaf::generalized_eigensolver(
        grid,
        uplo,
        &mut fresh(grid),
        PositiveDefinite::Factor(&factor),
        last,
        Some(&mut some),
    );
    let (values, l) = (values_of(&all.wait().unwrap()), collect(grid, &factor, uplo));
    assert_eq!(values_of(&again.wait().unwrap()), values[n - n / 3..]);
    assert_close::<T>(&l, &reference::potrf(&b), what);

    // With LAPACK's standard form, in which the vectors are Lᴴ·Z or L⁻¹·Z.
    let c = reference::hermitian(
        &reference::hegst_of_type(if problem == TYPES[0] { 1 } else { 2 }, &a, &l),
        n,
    );
    let back = if problem == TYPES[2] {
        reference::trtri(&l, dlaf::Diagonal::NonUnit)
    } else {
        adjoint(&l)
    };
    let z = collect_whole(grid, &z);
    assert_accurate::<T>(&c, (&values, &product(&back, &z)), what);
    assert_accurate::<T>(
        &c,
        (&values[n - n / 3..], &product(&back, &collect_whole(grid, &some))),
        what,
    );
    bits(&z)
}

fn stage_by_stage<T: Scalar>(
    grid: &mut Grid,
    (n, band): (usize, usize),
    (uplo, tilings): (Uplo, [Tiling; 3]),
) -> u64 {
    let (a, what) = (hermitian::<T>(n, 24), (n, band, uplo, tilings));
    let mut matrix = distribute::<T>(grid, &a, uplo, tilings[0]);
    let [mut q, mut z] =
        [1, 2].map(|which| distribute_whole::<T>(grid, &Dense::eye(n), tilings[which]));
    let first = dlaf::reduction_to_band(grid, uplo, &mut matrix, BandSize::Exactly(band));
    let (t, second) = dlaf::band_to_tridiagonal(grid, uplo, &matrix, band);
    let spectrum = dlaf::tridiagonal_eigensolver(grid, &t, EigenOptions::new(), Some(&mut z));
    for vectors in [&mut q, &mut z] {
        let _ = dlaf::back_transform_band_to_tridiagonal(grid, &second, vectors);
        let _ = dlaf::back_transform_reduction_to_band(grid, &first, &matrix, vectors);
    }
    let ((diagonal, off_diagonal), q, z) =
        (t.entries().unwrap(), collect_whole(grid, &q), collect_whole(grid, &z));
    let t = tridiagonal(&widened::<T>(&diagonal), &widened::<T>(&off_diagonal));
    assert_close::<T>(&product(&product(&q, &t), &adjoint(&q)), &a, what);
    assert_accurate::<T>(&a, (&values_of(&spectrum.wait().unwrap()), &z), what);
    bits(&z)
}

fn all_cases<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    let (rows, cols) = grid.shape();
    // The real and the complex types each meet every case in both triangles.
    let turn = usize::from(epsilon::<T>() > f64::EPSILON);
    for (index, (n, block, band)) in CASES.into_iter().enumerate() {
        let (uplo, tiling) = (
            TRIANGLES[(index + turn) % 2],
            blocks(block).source_rank(index % rows, index / 2 % cols),
        );
        standard::<T>(grid, (n, band), (uplo, tiling), digests);
        digests.push(generalized::<T>(grid, (n, band), (uplo, [tiling; 3]), TYPES[index % 3]));
        digests.push(stage_by_stage::<T>(grid, (n, band), (uplo, [tiling; 3])));
    }
    // Operands that do not fit each other, and tiles that are not square.
    let oblong = |rows, cols| Tiling::new().block_size(rows, cols);
    let tilings =
        [oblong(3, 7), oblong(usize::MAX, 2), oblong(5, 4).source_rank(rows - 1, cols - 1)];
    digests.push(generalized::<T>(grid, (22, 4), (TRIANGLES[turn], tilings), TYPES[2 * turn]));
    digests.push(stage_by_stage::<T>(grid, (22, 4), (TRIANGLES[turn], tilings)));
}

on_every_grid!(results_agree_with_lapack: all_cases);
on_every_grid!(results_agree_with_lapack_on_a_long_line: all_cases [
    on_1x7: false, 1 x 7 RowMajor;
    on_6x1: false, 6 x 1 RowMajor;
]);

#[test]
fn every_kernel_of_this_processor_gives_accurate_eigenpairs() {
    fn with_bands<T: Scalar>(grid: &mut Grid) {
        for (n, band) in [(300, 64), (150, 7), (141, 33)] {
            solve_alone::<T>(grid, n, band);
        }
    }
    fn solve_alone<T: Scalar>(grid: &mut Grid, n: usize, band: usize) {
        let a = hermitian::<T>(n, 25);
        let (mut matrix, mut z) = (
            distribute::<T>(grid, &a, Uplo::Lower, Tiling::new()),
            Matrix::zeros(grid, (n, n)).unwrap(),
        );
        let spectrum =
            dlaf::eigensolver(grid, Uplo::Lower, &mut matrix, with_band(band), Some(&mut z))
                .wait()
                .unwrap();
        assert_accurate::<T>(&a, (&values_of(&spectrum), &collect_whole(grid, &z)), (n, band));
    }
    for kernel in Kernel::available() {
        let mut runtime = Runtime::with_options(RuntimeOptions::new().kernel(kernel)).unwrap();
        for_each_scalar!(with_bands(&mut runtime.local_grid().unwrap()));
    }
}

#[test]
fn stage_times_are_given_on_request_and_change_no_bit() {
    on_grid(1, 2, |grid| {
        let [plain, timed] = [false, true].map(|timed| {
            let options = EigenOptions::new().time_stages(timed);
            let [mut a, mut b] = [1, 2].map(|seed| {
                distribute::<f64>(grid, &positive_definite::<f64>(30, seed), Uplo::Lower, blocks(8))
            });
            let (b, mut z) =
                (PositiveDefinite::Matrix(&mut b), Matrix::zeros(grid, (30, 30)).unwrap());
            let solving =
                dlaf::generalized_eigensolver(grid, Uplo::Lower, &mut a, b, options, Some(&mut z));
            (solving.wait().unwrap(), bits(&collect_whole(grid, &z)))
        });
        assert_eq!(plain.1, timed.1);
        let (plain, timed) = (plain.0, timed.0);
        assert_eq!((plain.values(), plain.stage_times().len()), (timed.values(), 0));
        let names: Vec<_> = timed.stage_times().iter().map(|stage| stage.0).collect();
        let expected = "cholesky gen_to_std reduction_to_band band_to_tridiag tridiag_solver bt_band_to_tridiag bt_reduction_to_band back_substitution";
        assert_eq!(names.join(" "), expected);
    });
}

#[test]
fn a_device_solves_with_bands_at_and_beyond_what_its_kernels_take() {
    on_both_devices(1, 1, |grid| {
        for (n, band) in [(300, 64), (150, 65), (300, 130)] {
            let layout = (Uplo::Lower, Tiling::new());
            solve::<f64>(grid, &hermitian::<f64>(n, 5), layout, with_band(band));
            solve::<C64>(grid, &hermitian::<C64>(n, 5), layout, with_band(band));
        }
    });
}
