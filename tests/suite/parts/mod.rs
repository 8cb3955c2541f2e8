//! Every routine on rectangles of one matrix, which share tiles and start inside them.

mod calls;

use dlaf::ndarray::{Array2, ShapeBuilder, s};
use dlaf::{
    BandSize, Diagonal, EigenOptions, Grid, Matrix, Norm, Op, PositiveDefinite, ProblemType,
    Region, Scalar, Side, Tiling, Triangular, Uplo,
};

use crate::reference;
use crate::support::*;

/// A and B have this order, and C has so many columns beside them.
const N: usize = 11;
const K: usize = 7;
const WHOLE: (usize, usize) = (2 * N + 6, 2 * N + 5);

/// The block size, and the corners of A, B and C.
type Placement = ((usize, usize), [(usize, usize); 3]);

const PLACEMENTS: [Placement; 4] = [
    // A on the diagonal, with B and C right up against it.
    ((4, 4), [(3, 3), (3 + N, 3), (3, 3 + N)]),
    // A and B off it, with their diagonals through the corners of tiles.
    ((5, 5), [(17, 2), (1, 16), (12, 13)]),
    // Their diagonals through the middle of tiles.
    ((4, 4), [(1, 6), (N + 2, 0), (N + 6, N + 9)]),
    ((3, 7), [(N + 1, N + 1), (0, 2), (N + 3, 1)]),
];

/// It takes A, B and C, and returns any numbers that it finds.
type Routine<T> = fn(&mut Grid, Uplo, [&mut Matrix<T>; 3]) -> Vec<f64>;

fn done<V: Clone>(pending: dlaf::Pending<V>) -> Vec<f64> {
    pending.wait().map(|_| Vec::new()).unwrap()
}

fn number<T: Scalar>(re: f64, im: f64) -> T {
    T::from_complex(C64::new(re, im))
}

fn routines<T: Scalar>() -> Vec<Routine<T>> {
    vec![
        |grid, uplo, [a, ..]| done(dlaf::cholesky(grid, uplo, a)),
        |grid, _, [a, _, c]| {
            let pivots = dlaf::lu(grid, a);
            let _ = dlaf::lu_solve(grid, Op::Transpose, &pivots, a, c);
            done(dlaf::inverse_from_lu(grid, &pivots, a))
        },
        |grid, _, [a, _, c]| done(dlaf::solve(grid, Op::None, a, c)),
        |grid, _, [a, b, c]| {
            let reflectors = dlaf::qr(grid, c);
            let _ = dlaf::apply_q(grid, Side::Right, Op::None, &reflectors, c, a);
            done(dlaf::form_q(grid, &reflectors, c, b))
        },
        |grid, _, [a, b, c]| {
            let mut x = b.part_mut(.., 2..2 + K).unwrap();
            done(dlaf::least_squares(grid, a, c, &mut x));
            done(dlaf::copy(grid, b, a))
        },
        |grid, _, [a, _, c]| {
            done(dlaf::polar(grid, c, Some(&mut a.part_mut(1..1 + K, ..K).unwrap())))
        },
        // The vectors' signs are open, but their product is not.
        |grid, _, [a, b, c]| {
            let (mut u, mut vh) =
                (a.part_mut(.., 1..1 + K).unwrap(), b.part_mut(2..2 + K, ..K).unwrap());
            done(dlaf::svd(grid, c, Some(&mut u), Some(&mut vh)));
            let _ = dlaf::multiply(grid, T::one(), (Op::None, &u), (Op::None, &vh), T::zero(), c);
            let _ = dlaf::scale(grid, T::zero(), &mut u);
            done(dlaf::scale(grid, T::zero(), &mut vh))
        },
        |grid, uplo, [a, b, _]| done(dlaf::gen_to_std(grid, uplo, a, b)),
        |grid, uplo, [a, b, _]| {
            done(dlaf::gen_to_std_with(grid, ProblemType::ABxLambdaX, uplo, a, b))
        },
        |grid, uplo, [a, ..]| {
            done(dlaf::reduction_to_band(grid, uplo, a, BandSize::Exactly(3)).pending())
        },
        |grid, uplo, [a, _, c]| {
            let how = Triangular::new(uplo).op(Op::ConjugateTranspose);
            done(dlaf::triangular_solve(grid, how, number(2.0, 1.0), a, c))
        },
        |grid, uplo, [a, b, _]| {
            let how = Triangular::new(uplo).side(Side::Right).diagonal(Diagonal::Unit);
            done(dlaf::triangular_multiply(grid, how, T::one(), a, b))
        },
        |grid, uplo, [a, _, c]| done(dlaf::cholesky_solve(grid, uplo, a, c)),
        |grid, uplo, [a, ..]| done(dlaf::triangular_inverse(grid, uplo, Diagonal::NonUnit, a)),
        |grid, uplo, [_, b, _]| done(dlaf::inverse_from_cholesky(grid, uplo, b)),
        |grid, _, [a, b, c]| {
            let b = b.part(1..1 + K, ..).unwrap();
            done(dlaf::multiply(
                grid,
                number(0.5, 1.0),
                (Op::None, a),
                (Op::Transpose, &b),
                T::one(),
                c,
            ))
        },
        |grid, uplo, [a, b, c]| {
            let b = b.part(.., N - K..).unwrap();
            done(dlaf::hermitian_multiply(grid, Side::Left, T::one(), (uplo, a), &b, T::zero(), c))
        },
        |grid, uplo, [a, _, c]| {
            let half = number(0.5, 0.0);
            done(dlaf::hermitian_rank_k_update(grid, half, (Op::None, c), half, (uplo, a)))
        },
        |grid, _, [a, b, _]| done(dlaf::copy(grid, a, b)),
        |grid, _, [a, b, _]| done(dlaf::transpose(grid, b, a)),
        |grid, _, [a, _, c]| {
            done(dlaf::conjugate_transpose(grid, c, &mut a.part_mut(2..2 + K, ..).unwrap()))
        },
        |grid, _, [a, b, _]| {
            done(dlaf::add(grid, number(-1.0, 2.0), (Op::Transpose, a), T::one(), b))
        },
        |grid, _, [.., c]| done(dlaf::scale(grid, number(3.0, -1.0), c)),
        |grid, uplo, [a, _, c]| {
            let norms = [Norm::Max, Norm::One, Norm::Infinity, Norm::Frobenius].into_iter();
            let both = norms.flat_map(|norm| {
                [dlaf::norm(grid, norm, c), dlaf::hermitian_norm(grid, norm, (uplo, a))]
            });
            let mut found: Vec<_> = both.map(|norm| norm.wait().unwrap()).collect();
            found.push(u8::from(dlaf::is_graded(grid, (uplo, a)).wait().unwrap()).into());
            found
        },
        |grid, _, [a, b, c]| {
            c.fill_with(|i, j| number(i as f64, j as f64));
            // Through an array of the program's own.
            let (region, mut local) =
                (Region::new(blocks(2)).offset(1, 2), Array2::zeros((N + 2, N + 2).f()));
            a.copy_to_block_cyclic(grid, region, local.view_mut()).unwrap();
            b.copy_from_block_cyclic(grid, region, local.view()).unwrap();
            Vec::new()
        },
        |grid, _, [a, b, c]| {
            let (local, whole) = (c.to_local_array().unwrap(), c.to_array(grid).unwrap());
            let (rows, cols) = (c.local_rows(), c.local_cols());
            assert!(
                local.indexed_iter().all(|((i, j), &entry)| entry == whole[(rows[i], cols[j])])
            );
            let copy = a.to_device(grid, &dlaf::Device::HOST).unwrap();
            done(dlaf::copy(grid, &copy, b))
        },
    ]
}

fn operands<T: Scalar>() -> [Dense; 3] {
    let c = hermitian::<T>(N, 3).slice(s![.., ..K]).to_owned();
    [positive_definite::<T>(N, 1), positive_definite::<T>(N, 2), c]
}

/// Runs a routine on parts that are surrounded by NaN, and returns what it leaves in them. It asserts
/// that all other entries keep their bits.
fn on_parts<T: Scalar>(
    grid: &mut Grid,
    ((rows, cols), corners): Placement,
    operands: &[Dense; 3],
    routine: impl FnOnce(&mut Grid, [&mut Matrix<T>; 3]) -> Vec<f64>,
) -> ([Dense; 3], Vec<f64>) {
    let areas = [0, 1, 2].map(|k| {
        let ((top, left), (m, n)) = (corners[k], operands[k].dim());
        (top..top + m, left..left + n)
    });
    let mut before = Array2::from_shape_fn(WHOLE, |(i, j)| match (i + j) % 2 {
        0 => number::<T>(f64::NAN, f64::NAN),
        _ => number(i as f64, j as f64),
    });
    for ((rows, cols), operand) in areas.clone().into_iter().zip(operands) {
        before.slice_mut(s![rows, cols]).assign(&operand.mapv(T::from_complex));
    }
    let tiling = Tiling::new().block_size(rows, cols).source_rank(grid.shape().0 - 1, 0);
    let mut whole = Matrix::from_array_with(grid, tiling, before.view()).unwrap();
    let found =
        routine(grid, whole.parts_mut(areas.clone()).unwrap().each_mut().map(|part| &mut **part));

    let left =
        areas.clone().map(|(rows, cols)| whole.part(rows, cols).unwrap().to_array(grid).unwrap());
    for ((rows, cols), part) in areas.into_iter().zip(&left) {
        before.slice_mut(s![rows, cols]).assign(part);
    }
    assert_eq!(bits(&whole.to_array(grid).unwrap()), bits(&before), "an entry outside has changed");
    (left.map(|part| part.mapv(T::to_complex)), found)
}

fn all_routines<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    let operands = operands::<T>();
    for (index, routine) in routines::<T>().into_iter().enumerate() {
        // The other tests hold these results against LAPACK's.
        let uplo = TRIANGLES[(index + size_of::<T>() / 8) % 2];
        let mut own = operands
            .each_ref()
            .map(|a| Matrix::from_array(grid, a.mapv(T::from_complex).view()).unwrap());
        let numbers = routine(grid, uplo, own.each_mut());
        let expected = own.map(|matrix| matrix.to_array(grid).unwrap().mapv(T::to_complex));

        for placement in PLACEMENTS {
            let (left, found) =
                on_parts::<T>(grid, placement, &operands, |grid, parts| routine(grid, uplo, parts));
            for (left, expected) in left.iter().zip(&expected) {
                assert_close::<T>(left, expected, (index, placement));
            }
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 16.0 * f64::EPSILON * b;
            assert!(found.iter().zip(&numbers).all(is_close), "{found:?} {numbers:?}");
            digests.push(digest(left.each_ref().map(bits)));
        }
    }
    all_eigensolvers::<T>(grid, digests);
}

/// Each leaves the lowest eigenvectors in C.
fn all_eigensolvers<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    let [_, b, c] = operands::<T>();
    let (a, lowest) =
        (hermitian::<T>(N, 4), EigenOptions::new().indices(0..K).band_size(BandSize::Exactly(3)));
    let operands = [a.clone(), b.clone(), c];
    for (index, placement) in PLACEMENTS.into_iter().enumerate() {
        for solver in 0..4 {
            let uplo = TRIANGLES[(index + solver) % 2];
            let ([.., z], values) = on_parts::<T>(grid, placement, &operands, |grid, [a, b, z]| {
                let spectrum = match solver {
                    0 => dlaf::eigensolver(grid, uplo, a, lowest, Some(z)),
                    1 => dlaf::generalized_eigensolver(
                        grid,
                        uplo,
                        a,
                        PositiveDefinite::Matrix(b),
                        lowest,
                        Some(z),
                    ),
                    2 => {
                        let _ = dlaf::cholesky(grid, uplo, b);
                        let b = PositiveDefinite::Factor(b);
                        dlaf::generalized_eigensolver(grid, uplo, a, b, lowest, Some(z))
                    }
                    _ => {
                        let first = dlaf::reduction_to_band(grid, uplo, a, BandSize::Exactly(2));
                        let (t, second) = dlaf::band_to_tridiagonal(grid, uplo, a, 2);
                        let spectrum = dlaf::tridiagonal_eigensolver(grid, &t, lowest, Some(z));
                        let _ = dlaf::back_transform_band_to_tridiagonal(grid, &second, z);
                        let _ = dlaf::back_transform_reduction_to_band(grid, &first, a, z);
                        spectrum
                    }
                };
                spectrum.wait().unwrap().values().iter().map(|&value| value.into()).collect()
            });
            let b_z = if [1, 2].contains(&solver) { reference::product(&b, &z) } else { z.clone() };
            let scaled = Dense::from_shape_fn((N, K), |(i, j)| b_z[(i, j)] * values[j]);
            assert_close::<T>(
                &reference::product(&a, &z),
                &scaled,
                ("residual", solver, placement),
            );
            assert_close::<T>(
                &reference::product(&reference::adjoint(&z), &b_z),
                &Dense::eye(K),
                (solver, placement),
            );
            digests.push(bits(&z));
        }
    }
}

on_every_grid!(every_routine_takes_parts_and_leaves_the_rest_alone: all_routines [
    on_1x1: false, 1 x 1 RowMajor;
    on_2x1: false, 2 x 1 ColumnMajor;
    on_2x3: false, 2 x 3 RowMajor;
    on_a_device_on_1x1: true, 1 x 1 RowMajor;
    on_a_device_on_2x2: true, 2 x 2 RowMajor;
]);
