//! What a call has left in a matrix is not taken for something else.

use dlaf::Uplo::{Lower, Upper};
use dlaf::ndarray::{Array2, ShapeBuilder};
use dlaf::{
    BandSize, Device, Diagonal, EigenOptions, Error, Grid, Matrix, Norm, Op, PositiveDefinite,
    Region, Side, Triangular, Uplo,
};

use crate::support::*;

const N: usize = 9;

type Call = fn(&mut Grid, Uplo, &mut Matrix<f64>) -> dlaf::Result<()>;

fn entry(i: usize, j: usize) -> f64 {
    if i == j { 4.0 } else { 0.25 }
}

fn fresh(grid: &Grid) -> Matrix<f64> {
    Matrix::from_fn_with(grid, (N, N), blocks(2), entry).unwrap()
}

fn generalized(grid: &mut Grid, uplo: Uplo, b: PositiveDefinite<f64>) -> dlaf::Result<()> {
    let a = &mut fresh(grid);
    dlaf::generalized_eigensolver(grid, uplo, a, b, EigenOptions::new(), None).wait().map(drop)
}

const EIGENSOLVER: Call =
    |grid, uplo, a| dlaf::eigensolver(grid, uplo, a, EigenOptions::new(), None).wait().map(drop);
const CHOLESKY: Call = |grid, uplo, a| dlaf::cholesky(grid, uplo, a).wait();
const AS_B: Call = |grid, uplo, b| generalized(grid, uplo, PositiveDefinite::Matrix(b));
const TO_BAND: Call =
    |grid, uplo, a| dlaf::reduction_to_band(grid, uplo, a, BandSize::Exactly(3)).wait();
const INVERT: Call =
    |grid, uplo, a| dlaf::triangular_inverse(grid, uplo, Diagonal::NonUnit, a).wait();
const FROM_FACTOR: Call = |grid, uplo, a| dlaf::inverse_from_cholesky(grid, uplo, a).wait();
const TO_STANDARD: Call = |grid, uplo, a| dlaf::gen_to_std(grid, uplo, a, &fresh(grid)).wait();

/// Every way to take a matrix, by a letter for what it is taken for: Hermitian, a band of size 3, a
/// factor, triangular, or general.
const USES: [(char, Call); 21] = [
    ('h', EIGENSOLVER),
    ('h', CHOLESKY),
    ('h', AS_B),
    ('h', TO_BAND),
    ('h', TO_STANDARD),
    ('h', |grid, uplo, a| dlaf::hermitian_norm(grid, Norm::Max, (uplo, a)).wait().map(drop)),
    ('h', |grid, uplo, a| dlaf::band_to_tridiagonal(grid, uplo, a, 2).1.wait()),
    ('h', |grid, uplo, a| {
        let (b, c) = (&fresh(grid), &mut fresh(grid));
        dlaf::hermitian_multiply(grid, Side::Left, 1.0, (uplo, a), b, 0.0, c).wait()
    }),
    ('h', |grid, uplo, c| {
        dlaf::hermitian_rank_k_update(grid, 1.0, (Op::None, &fresh(grid)), 1.0, (uplo, c)).wait()
    }),
    ('b', |grid, uplo, a| dlaf::band_to_tridiagonal(grid, uplo, a, 3).1.wait()),
    ('f', FROM_FACTOR),
    ('f', |grid, uplo, l| generalized(grid, uplo, PositiveDefinite::Factor(l))),
    ('f', |grid, uplo, l| dlaf::gen_to_std(grid, uplo, &mut fresh(grid), l).wait()),
    ('f', |grid, uplo, l| dlaf::cholesky_solve(grid, uplo, l, &mut fresh(grid)).wait()),
    ('t', INVERT),
    ('t', |grid, uplo, l| {
        dlaf::triangular_solve(grid, Triangular::new(uplo), 1.0, l, &mut fresh(grid)).wait()
    }),
    ('t', |grid, uplo, l| {
        dlaf::triangular_multiply(grid, Triangular::new(uplo), 1.0, l, &mut fresh(grid)).wait()
    }),
    ('g', |grid, _, a| dlaf::norm(grid, Norm::One, a).wait().map(drop)),
    ('g', |grid, _, a| dlaf::scale(grid, 2.0, a).wait()),
    ('g', |grid, _, a| dlaf::add(grid, 1.0, (Op::None, a), 1.0, &mut fresh(grid)).wait()),
    ('g', |grid, _, a| {
        dlaf::multiply(grid, 1.0, (Op::None, a), (Op::None, a), 0.0, &mut fresh(grid)).wait()
    }),
];

#[test]
fn each_call_takes_only_what_fits_it_and_says_which_call_left_what() {
    // The calls, how the error describes their result, and the uses that fit it.
    let results: [(&[Call], &str, &str); 9] = [
        (&[EIGENSOLVER], "eigensolver has left nothing usable", ""),
        (&[CHOLESKY], "cholesky has left a Cholesky factor", "ftg"),
        (&[AS_B], "generalized_eigensolver has left a Cholesky factor", "ftg"),
        (&[TO_BAND], "reduction_to_band has left a band of size 3 and its reflectors", "bg"),
        (&[TO_STANDARD], "gen_to_std has left a Hermitian matrix", "hbtg"),
        (&[CHOLESKY, FROM_FACTOR], "inverse_from_cholesky has left a Hermitian matrix", "hbtg"),
        (&[INVERT], "triangular_inverse has left a triangular matrix", "ftg"),
        (&[CHOLESKY, INVERT], "triangular_inverse has left the inverse of a Cholesky factor", "tg"),
        (&[CHOLESKY, INVERT, INVERT], "triangular_inverse has left a Cholesky factor", "ftg"),
    ];
    let mut runtime = runtime(1);
    let grid = &mut runtime.local_grid().unwrap();
    for (calls, left, fits) in results {
        for (made, taken) in [(Lower, Lower), (Lower, Upper), (Upper, Lower), (Upper, Upper)] {
            for (index, (role, take)) in USES.into_iter().enumerate() {
                let mut a = fresh(grid);
                calls.iter().for_each(|call| call(grid, made, &mut a).unwrap());
                let (before, result) =
                    (bits(&a.to_array(grid).unwrap()), take(grid, taken, &mut a));
                let case = format!("{left}, {made:?}, for use {index}, {taken:?}: {result:?}");
                if fits.contains(role) && (made == taken || role == 'g') {
                    assert!(result.is_ok(), "{case}");
                    continue;
                }
                let Err(Error::InvalidArgument { reason }) = result else { panic!("{case}") };
                let triangle = format!("{made:?}").to_lowercase();
                assert!(
                    reason.ends_with(&format!("but {left} in its {triangle} triangle")),
                    "{case}"
                );
                assert_eq!(bits(&a.to_array(grid).unwrap()), before, "{case}");
            }
        }
    }
}

#[test]
fn copies_hold_the_same_and_the_users_own_entries_are_taken_on_trust() {
    on_grid(2, 2, |grid| {
        let solves = |grid: &mut Grid, l: &Matrix<f64>| {
            TRIANGLES
                .map(|uplo| dlaf::cholesky_solve(grid, uplo, l, &mut fresh(grid)).wait().is_ok())
        };
        let (lower_only, upper_only, both) = ([true, false], [false, true], [true; 2]);
        assert_eq!(TRIANGLES, [Lower, Upper]);
        let (mut l, mut other) = (fresh(grid), fresh(grid));
        let _ = dlaf::cholesky(grid, Lower, &mut l);
        let _ = dlaf::copy(grid, &l, &mut other);
        let _ = dlaf::scale(grid, 2.0, &mut other);
        assert_eq!(solves(grid, &other), lower_only);
        let moved = l.to_device(grid, &Device::HOST).unwrap();
        assert_eq!(solves(grid, &moved), lower_only);
        let _ = dlaf::conjugate_transpose(grid, &l, &mut other);
        assert_eq!(solves(grid, &other), upper_only);
        let _ = dlaf::add(grid, 1.0, (Op::None, &l), 1.0, &mut other);
        assert_eq!(solves(grid, &other), both);

        // Beside a factor, the other triangle is still the user's, but for its diagonal.
        let unit = Triangular::new(Upper).diagonal(Diagonal::Unit);
        dlaf::triangular_solve(grid, unit, 1.0, &l, &mut other).wait().unwrap();

        let folder = std::env::temp_dir().join("factor.npy");
        l.write(grid, &folder).unwrap();
        let read = Matrix::read(grid, &folder).unwrap();
        assert_eq!(solves(grid, &read), both);
        l.fill_with(entry);
        assert_eq!(solves(grid, &l), both);

        // New entries in one triangle make that one usable, and the other stays as it is.
        EIGENSOLVER(grid, Lower, &mut l).unwrap();
        let local = Array2::from_elem((N, N).f(), 1.0);
        for (uplo, usable) in [(Upper, upper_only), (Lower, both)] {
            let region = Region::new(blocks(2)).triangle(uplo);
            l.copy_from_block_cyclic(grid, region, local.view()).unwrap();
            assert_eq!(solves(grid, &l), usable);
        }

        // Terms that are not read may hold anything, and two updates may make the two halves.
        EIGENSOLVER(grid, Lower, &mut l).unwrap();
        dlaf::add(grid, 0.0, (Op::None, &l), 1.0, &mut other).wait().unwrap();
        for uplo in TRIANGLES {
            let _ =
                dlaf::hermitian_rank_k_update(grid, 1.0, (Op::None, &read), 0.0, (uplo, &mut l));
        }
        CHOLESKY(grid, Lower, &mut l).unwrap();
    });
}

#[test]
fn local_parts_need_their_block_size_on_several_ranks() {
    on_grid(1, 2, |grid| {
        // In blocks of 2 and in the default ones, each rank has the same number of columns.
        let size = (4, 192);
        let a = Matrix::from_fn_with(grid, size, blocks(2), |i, j| (1000 * i + j) as f64).unwrap();
        let part = a.to_local_array().unwrap();
        let unstated = Matrix::from_local_array(grid, size, dlaf::Tiling::new(), part.view());
        assert!(unstated.unwrap_err().to_string().contains("no block size"));
        let stated = Matrix::from_local_array(grid, size, blocks(2), part.view()).unwrap();
        assert_eq!(stated.to_array(grid), a.to_array(grid));
    });
}

/// Threads on forks may make such calls in either order.
#[test]
fn a_refusal_does_not_depend_on_the_order_of_calls_on_disjoint_parts() {
    on_grid(1, 1, |grid| {
        let refusals = [[0, 1], [1, 0]].map(|order| {
            let mut a = Matrix::from_fn_with(grid, (2 * N, 2 * N), blocks(2), entry).unwrap();
            for half in order {
                let square = half * N..(half + 1) * N;
                let mut part = a.part_mut(square.clone(), square).unwrap();
                [CHOLESKY, TO_BAND][half](grid, Lower, &mut part).unwrap();
            }
            EIGENSOLVER(grid, Lower, &mut a).unwrap_err()
        });
        assert_eq!(refusals[0], refusals[1]);
    });
}
