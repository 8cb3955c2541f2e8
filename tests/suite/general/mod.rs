//! The routines for general matrices: LU, QR, least squares, the SVD and the polar decomposition.

mod bad_input;
mod hard_cases;
mod lapack;
mod lu;
mod qr;
mod svd;

use std::fmt::Debug;

use dlaf::{Grid, Op, Scalar, Tiling};

use crate::reference::{adjoint, largest, product};
use crate::support::*;

const OPS: [Op; 3] = [Op::None, Op::Transpose, Op::ConjugateTranspose];

/// Sizes and block sizes: empty, single lines, fewer rows than ranks, ragged, in oblong tiles, tall and wide.
const CASES: [((usize, usize), (usize, usize)); 12] = [
    ((0, 0), (4, 4)),
    ((0, 3), (2, 2)),
    ((3, 0), (2, 2)),
    ((1, 1), (4, 4)),
    ((1, 6), (2, 2)),
    ((6, 1), (2, 2)),
    ((5, 5), (1, 1)),
    ((13, 13), (3, 5)),
    ((17, 14), (4, 4)),
    ((10, 23), (6, 6)),
    ((41, 5), (3, 3)),
    ((29, 29), (13, 13)),
];

/// Several ranks and the stand-in are slow to test, so there the scalar types take turns at the cases.
fn takes_its_turn<T: Scalar>(grid: &Grid, case: usize) -> bool {
    let ((rows, cols), device) = (grid.shape(), usize::from(grid.device().is_gpu()));
    (rows * cols, device) == (1, 0) || (case + rows + device) % 4 == T::TYPE as usize
}

fn all_cases<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    let (rows, cols) = grid.shape();
    for (index, (size, block)) in CASES.into_iter().enumerate() {
        if !takes_its_turn::<T>(grid, index) {
            continue;
        }
        let tiling =
            Tiling::new().block_size(block.0, block.1).source_rank(index % rows, index / 2 % cols);
        let a = general::<T>(size, index as u64);
        digests.extend(
            [lu::verify::<T>, qr::verify::<T>, svd::verify::<T>]
                .map(|verify| verify(grid, &a, tiling)),
        );
    }
}

on_every_grid!(results_agree_with_lapack: all_cases);

/// Past the sizes at which panels are cut, products are packed and merges take proxies.
#[test]
fn larger_matrices_agree_with_lapack_at_the_default_sizes() {
    on_grid(2, 1, |grid| {
        let verifiers = [lu::verify::<f64>, qr::verify::<f64>, svd::verify::<f64>];
        for (size, tiling) in
            [((430, 430), Tiling::new()), ((9000, 40), Tiling::new()), ((150, 200), blocks(8))]
        {
            let a = general::<f64>(size, 1);
            verifiers.iter().for_each(|verify| _ = verify(grid, &a, tiling));
        }
    });
}

/// An operand's tiles, for a second operand that they do not fit.
fn other_tiles(a: &Dense) -> Tiling {
    if a.len() > 2000 { Tiling::new() } else { Tiling::new().block_size(5, 3) }
}

fn applied(op: Op, a: &Dense) -> Dense {
    match op {
        Op::None => a.clone(),
        Op::Transpose => a.t().to_owned(),
        _ => adjoint(a),
    }
}

fn upper(a: &Dense) -> Dense {
    crate::reference::lower(&a.t().to_owned()).reversed_axes()
}

/// Asserts that no entry is further off than a few n·ε times a `scale`.
#[track_caller]
fn assert_within<T: Scalar>(
    (found, expected): (&Dense, &Dense),
    (n, scale): (usize, f64),
    what: impl Debug,
) {
    let (error, unit) = (largest(&(found - expected)), (n + 2) as f64 * epsilon::<T>());
    assert!(
        error <= 3.0 * unit * scale,
        "{what:?} in {:?}: off by {error:e} beside {scale:e}",
        T::TYPE
    );
}

/// Its columns, or its rows if those are fewer.
#[track_caller]
fn assert_orthonormal<T: Scalar>(q: &Dense, what: impl Debug) {
    let q = if q.nrows() < q.ncols() { adjoint(q) } else { q.clone() };
    let (gram, identity) = (product(&adjoint(&q), &q), Dense::eye(q.ncols()));
    assert_within::<T>((&gram, &identity), (q.nrows(), 1.0), ("orthogonality", what));
}

fn longer_side(a: &Dense) -> usize {
    a.nrows().max(a.ncols())
}
