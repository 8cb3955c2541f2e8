//! The eigensolvers and their stages: against LAPACK, closed forms and residuals.

mod bad_input;
mod graded;
mod hard_cases;
mod real_inputs;
mod singular;
mod spectra;
mod variants;

use std::fmt::Debug;

use dlaf::ndarray::{Array1, s};
use dlaf::testing::with_fine_grain;
use dlaf::{
    BandSize, EigenOptions, Grid, Matrix, Norm, RuntimeOptions, Scalar, Spectrum, Tiling, Uplo,
};

use crate::reference::{self, adjoint, product};
use crate::support::*;

/// The most that an error may be, in units of n·ε.
const LIMIT: f64 = 4.0;

/// Runs `body` on a grid with the default grain, and then with the fine one on the host and a GPU.
fn with_every_grain(rows: usize, cols: usize, mut body: impl FnMut(&mut Grid)) {
    on_ranks(rows * cols, || {
        for (fine, on_gpu) in [(false, false), (true, false), (true, true)] {
            let (gpus, options) = (TestGpus::new(1), RuntimeOptions::new().threads(1));
            let mut runtime =
                gpus.runtime(if fine { with_fine_grain(options, !on_gpu) } else { options });
            let grid = &mut runtime.grid(rows, cols).unwrap();
            if on_gpu {
                use_gpu(&mut runtime, grid);
            }
            body(grid);
        }
    });
}

fn with_band(band: usize) -> EigenOptions {
    EigenOptions::new().band_size(BandSize::Exactly(band))
}

fn widened<T: Scalar>(values: &[T::Real]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn values_of<T: Scalar>(spectrum: &Spectrum<T>) -> Vec<f64> {
    assert!(
        spectrum.all_values().is_sorted()
            && spectrum.values() == &spectrum.all_values()[spectrum.indices()]
    );
    widened::<T>(spectrum.values())
}

fn unit<T: Scalar>(n: usize) -> f64 {
    LIMIT * (n + 2) as f64 * epsilon::<T>()
}

fn one_norm(a: &Dense) -> f64 {
    reference::lange(Norm::One, a)
}

/// `Z·diag(values)`
fn scaled(z: &Dense, values: &[f64]) -> Dense {
    z * &values.iter().map(|&value| C64::from(value)).collect::<Array1<_>>()
}

#[track_caller]
fn assert_values<T: Scalar>(
    found: &[f64],
    expected: &[f64],
    (n, norm): (usize, f64),
    what: impl Debug,
) {
    assert_eq!(found.len(), expected.len(), "{what:?}");
    for (k, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= unit::<T>(n) * norm,
            "{what:?} in {:?}: value {k} is {found:e}, not {expected:e}",
            T::TYPE
        );
    }
}

/// Asserts the residual and the orthogonality, in the one-norm as LAPACK's tests do.
#[track_caller]
fn assert_accurate<T: Scalar>(a: &Dense, (values, z): (&[f64], &Dense), what: impl Debug) {
    // The test's own arithmetic must stay in range.
    let shrink = reference::largest(a).max(1e-300).recip();
    let (a, values) = (a * shrink, values.iter().map(|value| value * shrink).collect::<Vec<_>>());
    let residual = one_norm(&(product(&a, z) - scaled(z, &values)));
    let skew = one_norm(&(product(&adjoint(z), z) - Dense::eye(z.ncols())));
    let unit = unit::<T>(a.nrows());
    assert!(
        residual <= unit * one_norm(&a),
        "{what:?} in {:?}: residual {:e} units",
        T::TYPE,
        residual / unit / one_norm(&a)
    );
    assert!(skew <= unit, "{what:?} in {:?}: {:e} units from orthogonal", T::TYPE, skew / unit);
}

/// The first columns of a matrix, after asserting that the others are zero.
fn vectors<T: Scalar>(grid: &mut Grid, z: &Matrix<T>, count: usize) -> Dense {
    let whole = collect_whole(grid, z);
    assert!(whole.slice(s![.., count..]).iter().all(|entry| *entry == C64::ZERO));
    whole.slice_move(s![.., ..count])
}

fn littered<T: Scalar>(grid: &Grid, size: (usize, usize), tiling: Tiling) -> Matrix<T> {
    Matrix::from_fn_with(grid, size, tiling, |_, _| T::from_complex(f64::NAN.into())).unwrap()
}

/// Solves, asserts that the result is accurate and the same on all ranks, and returns it.
#[track_caller]
fn solve<T: Scalar>(
    grid: &mut Grid,
    a: &Dense,
    (uplo, tiling): (Uplo, Tiling),
    options: EigenOptions,
) -> (Vec<f64>, Dense) {
    let (mut matrix, mut z) =
        (distribute::<T>(grid, a, uplo, tiling), littered(grid, a.dim(), tiling));
    let values = values_of(
        &dlaf::eigensolver(grid, uplo, &mut matrix, options, Some(&mut z)).wait().unwrap(),
    );
    collect(grid, &matrix, uplo);
    let z = vectors(grid, &z, values.len());
    if grid.rank() == 0 {
        assert_accurate::<T>(a, (&values, &z), (a.nrows(), grid.shape(), uplo, tiling, options));
    }
    (same_on_all_ranks(values), z)
}

fn tridiagonal(diagonal: &[f64], off_diagonal: &[f64]) -> Dense {
    real(diagonal.len(), |i, j| match i.abs_diff(j) {
        0 => diagonal[i],
        1 => off_diagonal[i.min(j)],
        _ => 0.0,
    })
}

/// The same as [`solve`], for the tridiagonal solver alone.
#[track_caller]
fn solve_tridiagonal<T: Scalar>(
    grid: &mut Grid,
    (diagonal, off_diagonal): (&[f64], &[f64]),
    tiling: Tiling,
) -> Vec<f64> {
    let [d, e] = [diagonal, off_diagonal].map(|entries| {
        entries.iter().map(|&x| T::Real::from_complex(x.into())).collect::<Vec<_>>()
    });
    let (t, mut z) =
        (dlaf::Tridiagonal::<T>::new(&d, &e).unwrap(), littered(grid, (d.len(), d.len()), tiling));
    let values = values_of(
        &dlaf::tridiagonal_eigensolver(grid, &t, EigenOptions::new(), Some(&mut z)).wait().unwrap(),
    );
    let z = collect_whole(grid, &z);
    if grid.rank() == 0 {
        assert_accurate::<T>(
            &tridiagonal(&widened::<T>(&d), &widened::<T>(&e)),
            (&values, &z),
            (d.len(), tiling),
        );
    }
    same_on_all_ranks(values)
}
