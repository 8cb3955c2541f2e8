//! Generated spectra, of the kinds that LAPACK's tests use.

use super::*;

/// A Hermitian matrix with these eigenvalues, to the rounding of `T`.
fn with_spectrum<T: Scalar>(values: &[f64]) -> Dense {
    let (n, mut a) = (values.len(), scaled(&Dense::eye(values.len()), values));
    for seed in 0..4 {
        let v = general::<T>((n, 1), seed);
        let reflector = Dense::eye(n)
            - product(&v, &adjoint(&v)) * (2.0 / v.iter().map(C64::norm_sqr).sum::<f64>());
        a = product(&product(&reflector, &a), &reflector);
    }
    a.diag_mut().map_inplace(|entry| entry.im = 0.0);
    reference::hermitian(&a.mapv(|entry| T::from_complex(entry).to_complex()), n)
}

/// Copies of Wilkinson's matrix of order 2m + 1, joined by `glue`.
fn glued_wilkinson(m: usize, copies: usize, glue: f64) -> (Vec<f64>, Vec<f64>) {
    let (each, n) = (2 * m + 1, (2 * m + 1) * copies);
    (
        (0..n).map(|i| (i % each).abs_diff(m) as f64).collect(),
        (1..n).map(|i| if i % each == 0 { glue } else { 1.0 }).collect(),
    )
}

/// Returns digests of the eigenvectors.
fn all_kinds<T: Scalar>(grid: &mut Grid, n: usize, tiling: Tiling) -> Vec<u64> {
    let mut digests = Vec::new();
    let (tiny, along) = (epsilon::<T>(), |k: usize| k as f64 / (n - 1) as f64);
    let kinds: [(&str, &dyn Fn(usize) -> f64); 6] = [
        ("arithmetic", &|k| 1.0 - along(k) * (1.0 - tiny)),
        ("geometric", &|k| tiny.powf(along(k))),
        ("geometric with signs", &|k| tiny.powf(along(k)) * if k % 3 == 0 { -1.0 } else { 1.0 }),
        ("one large", &|k| if k == 0 { 1.0 } else { tiny }),
        ("one small", &|k| if k == 0 { tiny } else { 1.0 }),
        ("clustered", &|k| (k % 3) as f64 + 10.0 * tiny * k as f64),
    ];
    for (index, (name, value)) in kinds.into_iter().enumerate() {
        let mut expected: Vec<_> = (0..n).map(value).collect();
        let (found, z) = solve::<T>(
            grid,
            &with_spectrum::<T>(&expected),
            (TRIANGLES[index % 2], tiling),
            with_band(6),
        );
        digests.push(bits(&z));
        expected.sort_by(f64::total_cmp);
        assert_values::<T>(&found, &expected, (n, expected[n - 1]), name);
    }
    for downwards in [false, true] {
        let grade = |k: usize| {
            (2.0 * tiny.log2() * along(if downwards { k } else { n - 1 - k })).round().exp2()
        };
        let graded = hermitian::<T>(n, 3) * real(n, |i, j| grade(i.max(j)) * grade(i.min(j)));
        digests.push(bits(&solve::<T>(grid, &graded, (Uplo::Lower, tiling), with_band(6)).1));
    }
    for glue in [1.0, tiny.sqrt(), 50.0 * tiny] {
        let (diagonal, off_diagonal) = glued_wilkinson(if n < 100 { 5 } else { 10 }, n / 12, glue);
        solve_tridiagonal::<T>(grid, (&diagonal, &off_diagonal), tiling);
    }
    digests
}

fn small<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    // One real and one complex type on each grid.
    let single = epsilon::<T>() > f64::EPSILON;
    if (single == (size_of::<T>() > size_of::<T::Real>())) == (grid.shape().0 == 2) {
        digests.extend(all_kinds::<T>(grid, 38, blocks(7)));
    }
}

on_every_grid!(generated_spectra_are_accurate: small [
    on_1x1: false, 1 x 1 RowMajor;
    on_1x2: false, 1 x 2 RowMajor;
    on_2x1: false, 2 x 1 ColumnMajor;
    on_2x2: false, 2 x 2 RowMajor;
    on_2x3: false, 2 x 3 RowMajor;
    on_3x2: false, 3 x 2 ColumnMajor;
    on_1x7: false, 1 x 7 RowMajor;
    on_a_device_on_2x2: true, 2 x 2 RowMajor;
]);

#[test]
fn generated_spectra_are_accurate_at_the_default_grain() {
    on_grid(1, 2, |grid| {
        all_kinds::<f64>(grid, 300, Tiling::new());
        all_kinds::<f32>(grid, 300, Tiling::new());
    });
}
