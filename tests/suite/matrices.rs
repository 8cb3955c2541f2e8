//! Test matrices, and the assertions on them that most tests share.

use std::fmt::Debug;

use dlaf::ndarray::Array2;
use dlaf::{BandSize, Grid, Matrix, Scalar, Tiling, Uplo};

use crate::reference::{self, C64, Dense, adjoint, largest};
use crate::support::{bits, blocks, epsilon};

/// A Hermitian matrix whose entries `T` holds exactly.
pub fn hermitian<T: Scalar>(n: usize, seed: u64) -> Dense {
    let any = general::<T>((n, n), seed);
    (&any + &adjoint(&any)) / C64::from(2.0)
}

/// Any matrix whose entries `T` holds exactly.
pub fn general<T: Scalar>(dim: (usize, usize), seed: u64) -> Dense {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut next = || f64::from(random.i32(-4096..4096)) / 4096.0;
    Array2::from_shape_simple_fn(dim, || T::from_complex(C64::new(next(), next())).to_complex())
}

/// One with a condition number below 5.
pub fn positive_definite<T: Scalar>(n: usize, seed: u64) -> Dense {
    hermitian::<T>(n, seed) + Array2::<C64>::eye(n) * C64::from(2.0 + 2.0 * n.isqrt() as f64)
}

pub fn real(n: usize, entry: impl Fn(usize, usize) -> f64) -> Dense {
    Array2::from_shape_fn((n, n), |(i, j)| entry(i, j).into())
}

fn is_unused(uplo: Uplo, i: usize, j: usize) -> bool {
    if uplo == Uplo::Lower { i < j } else { i > j }
}

/// What lies in the other triangle: any use of it spoils the result, and any change shows.
fn litter(i: usize, j: usize) -> C64 {
    C64::new(
        if (i + j).is_multiple_of(2) { f64::NAN } else { (1000 * i + j) as f64 },
        f64::INFINITY,
    )
}

/// Distributes one triangle of a Hermitian matrix, with litter in everything that must be ignored.
pub fn distribute<T: Scalar>(grid: &Grid, a: &Dense, uplo: Uplo, tiling: Tiling) -> Matrix<T> {
    let entry = |i, j| match a[(i, j)] {
        _ if is_unused(uplo, i, j) => litter(i, j),
        entry if i == j => C64::new(entry.re, if i % 2 == 0 { f64::NAN } else { 7.0 }),
        entry => entry,
    };
    Matrix::from_fn_with(grid, a.dim(), tiling, |i, j| T::from_complex(entry(i, j))).unwrap()
}

pub fn distribute_whole<T: Scalar>(grid: &Grid, a: &Dense, tiling: Tiling) -> Matrix<T> {
    Matrix::from_array_with(grid, tiling, a.mapv(T::from_complex).view()).unwrap()
}

/// Distributes one triangle with its diagonal as it is, and litter in the other.
pub fn distribute_triangle<T: Scalar>(
    grid: &Grid,
    a: &Dense,
    uplo: Uplo,
    tiling: Tiling,
) -> Matrix<T> {
    let entry = |i, j| if is_unused(uplo, i, j) { litter(i, j) } else { a[(i, j)] };
    Matrix::from_fn_with(grid, a.dim(), tiling, |i, j| T::from_complex(entry(i, j))).unwrap()
}

pub fn collect_whole<T: Scalar>(grid: &mut Grid, matrix: &Matrix<T>) -> Dense {
    matrix.to_array(grid).unwrap().mapv(T::to_complex)
}

/// The used triangle as a lower one, after checking that the litter is as it was.
pub fn collect<T: Scalar>(grid: &mut Grid, matrix: &Matrix<T>, uplo: Uplo) -> Dense {
    let whole = matrix.to_array(grid).unwrap();
    let mut expected = whole.clone();
    for ((i, j), entry) in expected.indexed_iter_mut().filter(|((i, j), _)| is_unused(uplo, *i, *j))
    {
        *entry = T::from_complex(litter(i, j));
    }
    assert_eq!(bits(&whole), bits(&expected), "the other triangle has changed");
    let whole = whole.mapv(T::to_complex);
    reference::lower(&if uplo == Uplo::Lower { whole } else { adjoint(&whole) })
}

/// Asserts that no entry is further off than a few n·ε times the largest.
#[track_caller]
pub fn assert_close<T: Scalar>(found: &Dense, expected: &Dense, what: impl Debug) {
    let (error, unit) = (
        largest(&(found - expected)),
        (expected.nrows().max(expected.ncols()) + 2) as f64 * epsilon::<T>(),
    );
    assert!(error <= 3.0 * unit * largest(expected), "{what:?} in {:?}: off by {error:e}", T::TYPE);
}

/// Reduces `matrix`, whose entries are `a`, and asserts that Q is unitary and turns the band back
/// into `a`. Returns the band and the τ.
pub fn reduce_and_verify<T: Scalar>(
    grid: &mut Grid,
    (matrix, a): (&mut Matrix<T>, &Dense),
    uplo: Uplo,
    band: usize,
) -> (Dense, Vec<C64>) {
    let case = (a.nrows(), matrix.block_size(), uplo, band);
    let reflectors = dlaf::reduction_to_band(grid, uplo, matrix, BandSize::Exactly(band));
    let reduced = collect(grid, matrix, uplo);
    let taus: Vec<_> = reflectors.taus().unwrap().into_iter().map(T::to_complex).collect();
    assert_eq!((reflectors.band_size(), taus.len()), (band, a.nrows().saturating_sub(band)));
    assert!(reduced.diag().iter().all(|entry| entry.im == 0.0));
    let (q, band) =
        (reference::unitary(&reduced, band, &taus), reference::hermitian(&reduced, band));
    assert_close::<T>(&q.dot(&adjoint(&q)), &Array2::eye(a.nrows()), ("orthogonality", case));
    assert_close::<T>(&q.dot(&band).dot(&adjoint(&q)), a, ("band", case));
    (band, taus)
}

/// Factors a matrix that depends on `seed`, and compares with LAPACK.
pub fn assert_grid_works(grid: &mut Grid, seed: u64) {
    let a = positive_definite::<f64>(23, seed);
    let mut matrix = distribute::<f64>(grid, &a, Uplo::Lower, blocks(4));
    dlaf::cholesky(grid, Uplo::Lower, &mut matrix).wait().unwrap();
    assert_close::<f64>(&collect(grid, &matrix, Uplo::Lower), &reference::potrf(&a), seed);
}
