//! Real problems, read from files. They are large, so the library checks the vectors itself, with
//! the products that `toolbox.rs` has compared with BLAS.

use std::path::Path;

use dlaf::{FileInfo, Op, PositiveDefinite, ScalarType, Side, Tridiagonal};
use dlaf_tests::real_inputs;

use super::*;

/// `‖A·Z − B·Z·Λ‖/((‖A‖ + max|λ|·‖B‖)·‖Z‖)` and `‖Zᴴ·B·Z − I‖/(‖B‖·‖Z‖²)`, in units of n·ε, as
/// one-norms, where the norm of Z is that of its longest column. Without B, it is the identity.
fn errors<T: Scalar>(
    grid: &mut Grid,
    (a, b): (&Matrix<T>, Option<&Matrix<T>>),
    values: &[f64],
    z: &Matrix<T>,
) -> [f64; 2] {
    let ((n, count), one, zero) = (z.size(), T::one(), T::zero());
    let diagonal = |grid: &Grid, entry: &dyn Fn(usize) -> f64| {
        Matrix::from_fn(grid, (count, count), |i, j| {
            T::from_complex(if i == j { entry(i) } else { 0.0 }.into())
        })
        .unwrap()
    };
    let (mut bz, mut skew) = (Matrix::zeros(grid, z.size()).unwrap(), diagonal(grid, &|_| 1.0));
    let _ = match b {
        Some(b) => {
            dlaf::hermitian_multiply(grid, Side::Left, one, (Uplo::Lower, b), z, zero, &mut bz)
        }
        None => dlaf::copy(grid, z, &mut bz),
    };
    let _ = dlaf::multiply(
        grid,
        one,
        (Op::ConjugateTranspose, z),
        (Op::None, &bz),
        zero - one,
        &mut skew,
    );
    let (cols, mut part) = (bz.local_cols(), bz.to_local_array().unwrap());
    part.indexed_iter_mut()
        .for_each(|((_, j), entry)| *entry *= T::from_complex(values[cols[j]].into()));
    let tiling = Tiling::new().block_size(bz.block_size().0, bz.block_size().1);
    let mut residual = Matrix::from_local_array(grid, z.size(), tiling, part.view()).unwrap();
    let _ = dlaf::hermitian_multiply(
        grid,
        Side::Left,
        one,
        (Uplo::Lower, a),
        z,
        zero - one,
        &mut residual,
    );

    let [residual, skew] = [residual, skew]
        .map(|x| dlaf::norm(grid, Norm::One, &x).wait().unwrap() / (n as f64 * epsilon::<T>()));
    let mut norm =
        |x: &Matrix<T>| dlaf::hermitian_norm(grid, Norm::One, (Uplo::Lower, x)).wait().unwrap();
    let norm_a = norm(a);
    let Some(norm_b) = b.map(norm) else { return [residual / norm_a, skew] };
    let lengths =
        collect_whole(grid, z).mapv(|entry| entry.norm_sqr()).sum_axis(dlaf::ndarray::Axis(0));
    let (longest, largest) = (
        lengths.fold(0.0, |a: f64, &b| a.max(b)),
        values.iter().fold(0.0, |a: f64, b| a.max(b.abs())),
    );
    [residual / (norm_a + largest * norm_b) / longest.sqrt(), skew / norm_b / longest]
}

fn numbers(path: &Path) -> Vec<f64> {
    let parse = |word: &str| {
        word.replace(['D', 'd'], "e").parse().unwrap_or_else(|_| panic!("{word} in {path:?}"))
    };
    std::fs::read_to_string(path).unwrap().split_whitespace().skip(1).map(parse).collect()
}

fn collection(grid: &mut Grid, data: &Path, wanted: impl Fn(usize) -> bool) -> usize {
    let mut files: Vec<_> = std::fs::read_dir(data.join("tridiagonal"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.retain(|path| {
        path.extension().is_some_and(|extension| extension == "dat")
            && wanted(numbers(path).len() / 3)
    });
    files.sort();
    for path in &files {
        let (rows, mut expected) = (numbers(path), numbers(&path.with_extension("eig")));
        let [diagonal, mut off_diagonal] =
            [1, 2].map(|field| rows.chunks(3).map(|row| row[field]).collect::<Vec<_>>());
        off_diagonal.pop();
        let (n, t) = (diagonal.len(), Tridiagonal::<f64>::new(&diagonal, &off_diagonal).unwrap());
        let mut z = Matrix::zeros_with(
            grid,
            (n, n),
            if n < 600 { blocks(n / 5 + 1) } else { Tiling::new() },
        )
        .unwrap();
        let values = values_of(
            &dlaf::tridiagonal_eigensolver(grid, &t, EigenOptions::new(), Some(&mut z))
                .wait()
                .unwrap(),
        );
        let entry = |i: usize, j: usize| {
            [Some(&diagonal), Some(&off_diagonal), None][i.abs_diff(j).min(2)]
                .map_or(0.0, |line| line[i.min(j)])
        };
        let errors =
            errors(grid, (&Matrix::from_fn(grid, (n, n), entry).unwrap(), None), &values, &z);
        assert!(errors.iter().all(|&error| error <= LIMIT), "{path:?}: {errors:?}");
        // The references are good to 100·ε·‖T‖.
        expected.sort_by(f64::total_cmp);
        assert_values::<f64>(
            &values,
            &expected,
            (28, values[0].abs().max(values[n - 1].abs())),
            path,
        );
    }
    files.len()
}

#[test]
fn every_matrix_of_the_tridiagonal_collection_is_solved_accurately() {
    let Some(data) = real_inputs() else { return };
    on_grid(2, 2, |grid| assert!(collection(grid, &data, |_| true) >= 25));
}

#[test]
fn the_small_tridiagonal_matrices_stay_accurate_through_many_merges() {
    let Some(data) = real_inputs() else { return };
    with_every_grain(2, 3, |grid| assert!(collection(grid, &data, |n| n <= 200) >= 10));
}

/// Returns the eigenvalues, after asserting that the pairs are accurate.
fn solve_files<T: Scalar>(
    grid: &mut Grid,
    (a, b): (&Path, Option<&Path>),
    uplo: Uplo,
    options: EigenOptions,
) -> Vec<f64> {
    let n = FileInfo::read(grid, a).unwrap().size().0;
    let tiling = if n < 600 { blocks(n / 7 + 1) } else { Tiling::new() };
    let mut read = |path| Matrix::<T>::read_with(grid, tiling, path).unwrap();
    let [(mut matrix, mut factor), (original, metric)] =
        [(); 2].map(|()| (read(a), b.map(&mut read)));
    let mut z = Matrix::zeros_with(grid, (n, n), tiling).unwrap();
    let spectrum = match &mut factor {
        Some(b) => dlaf::generalized_eigensolver(
            grid,
            uplo,
            &mut matrix,
            PositiveDefinite::Matrix(b),
            options,
            Some(&mut z),
        ),
        None => dlaf::eigensolver(grid, uplo, &mut matrix, options, Some(&mut z)),
    };
    let values = values_of(&spectrum.wait().unwrap());
    if values.len() < n {
        let some = vectors(grid, &z, values.len());
        z = distribute_whole(grid, &some, tiling);
    }
    let errors = errors(grid, (&original, metric.as_ref()), &values, &z);
    assert!(errors.iter().all(|&error| error <= LIMIT), "{a:?}, {uplo:?}: {errors:?}");
    same_on_all_ranks(values)
}

#[test]
fn the_chemistry_pairs_and_the_lund_pair_have_their_reference_spectra() {
    let Some(data) = real_inputs() else { return };
    with_every_grain(2, 3, |grid| {
        // With how good the reference itself is. Ours may be as far off on the other side.
        let pairs =
            [("water_ccpvtz", 5e-13), ("benzene_augccpvdz", 9e-11), ("si2_kpoint_tzv2p", 2e-7)];
        for ((name, accuracy), uplo) in pairs.into_iter().zip(TRIANGLES.into_iter().cycle()) {
            let [f, s, expected] =
                ["F", "S", "eig"].map(|part| data.join(format!("chemistry/{name}_{part}.npy")));
            let solve = match FileInfo::read(grid, &f).unwrap().scalar_type() {
                ScalarType::F64 => solve_files::<f64>,
                _ => solve_files::<C64>,
            };
            let (found, expected): (_, Array1<f64>) = (
                solve(grid, (&f, Some(&s)), uplo, with_band(16)),
                ndarray_npy::read_npy(expected).unwrap(),
            );
            assert!(
                found.len() == expected.len()
                    && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 2.0 * accuracy),
                "{name}"
            );
        }
        let [a, b] = ["LUNDA.mtx", "lund_b.mtx"].map(|name| data.join("matrix-market").join(name));
        let found = solve_files::<f64>(grid, (&a, Some(&b)), Uplo::Upper, with_band(16));
        assert!((found[0] - 208.2366495).abs() < 1e-7 && (found[146] - 2204623.635).abs() < 1e-3);
    });
}

#[test]
fn the_matrix_market_matrices_have_their_known_extreme_eigenvalues() {
    let Some(data) = real_inputs() else { return };
    on_grid(2, 2, |grid| {
        // With one unit of the last digit that is known.
        for (name, [least, most]) in [
            ("LFAT5", [(0.1499189, 1e-7), (21452186.66, 1e-2)]),
            ("1138_bus", [(3.51686e-3, 1e-8), (30148.79442, 1e-5)]),
            ("mhd1280b", [(1.48e-11, 1e-13), (70.32203242, 1e-8)]),
            ("zenios", [(-1.405598594, 1e-9), (3.337948160, 1e-9)]),
        ] {
            let solve = if name == "mhd1280b" { solve_files::<C64> } else { solve_files::<f64> };
            let found = solve(
                grid,
                (&data.join(format!("matrix-market/{name}.mtx")), None),
                Uplo::Lower,
                EigenOptions::new(),
            );
            let ends = [found[0], found[found.len() - 1]];
            assert!(
                (ends[0] - least.0).abs() <= least.1 && (ends[1] - most.0).abs() <= most.1,
                "{name}: {ends:?}"
            );
        }
    });
}

#[test]
fn a_range_that_cuts_a_cluster_has_orthogonal_vectors() {
    let Some(data) = real_inputs() else { return };
    with_every_grain(2, 3, |grid| {
        let (path, exact) = (
            data.join("matrix-market/clustered9.mtx"),
            [-1.5, -1.5, -1.5, 0.5, 0.5, 0.5, 0.5, 0.5, 2.5],
        );
        for (uplo, range) in
            TRIANGLES.into_iter().flat_map(|uplo| [0..9, 1..5, 4..9].map(|range| (uplo, range)))
        {
            let found =
                solve_files::<f64>(grid, (&path, None), uplo, with_band(2).indices(range.clone()));
            assert_values::<f64>(&found, &exact[range], (9, 2.5), uplo);
        }
    });
}

#[test]
fn a_leaf_on_which_lapack_gives_up_has_accurate_pairs() {
    let Some(data) = real_inputs() else { return };
    with_every_grain(1, 2, |grid| {
        let path = data.join("hard/merge58.npy");
        let matrix = Matrix::<f64>::read(grid, &path).unwrap();
        let a = collect_whole(grid, &matrix);
        let line = |k: usize| (k..58).map(|i| a[(i, i - k)].re).collect::<Vec<_>>();
        for found in [
            solve_tridiagonal::<f64>(grid, (&line(0), &line(1)), blocks(16)),
            solve::<f64>(grid, &a, (Uplo::Lower, blocks(16)), EigenOptions::new()).0,
            solve::<C64>(grid, &a, (Uplo::Upper, blocks(16)), EigenOptions::new()).0,
        ] {
            assert_values::<f64>(&found, &reference::eigenvalues(&a), (58, one_norm(&a)), &path);
        }
    });
}
