//! Cholesky, gen-to-std and band reduction against LAPACK, for every scalar and triangle.

use dlaf::{Grid, Kernel, Matrix, Runtime, RuntimeOptions, Scalar, Tiling, Uplo};

use crate::reference;
use crate::support::*;

/// Order, block size, band size. Empty, smaller than a tile, exact, ragged; and bands that divide
/// the block, straddle tiles, span several, and exceed the matrix.
const CASES: [(usize, usize, usize); 12] = [
    (0, 4, 2),
    (1, 4, 1),
    (2, 1, 1),
    (5, 8, 2),
    (7, 1, 3),
    (9, 3, 9),
    (12, 4, 4),
    (13, 4, usize::MAX),
    (26, 6, 3),
    (34, 13, 5),
    (37, 4, 10),
    (70, 32, 1),
];

/// Takes a pair through the three calls, checks each result, and returns a digest of their bits.
fn pipeline<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    n: usize,
    tilings: [Tiling; 2],
    band: usize,
) -> u64 {
    let case = (grid.shape(), uplo, n, tilings);
    let (a, b) = (hermitian::<T>(n, 1), positive_definite::<T>(n, 2));
    let (mut matrix_a, mut matrix_b) =
        (distribute::<T>(grid, &a, uplo, tilings[0]), distribute::<T>(grid, &b, uplo, tilings[1]));
    let _ = dlaf::cholesky(grid, uplo, &mut matrix_b);
    let _ = dlaf::gen_to_std(grid, uplo, &mut matrix_a, &matrix_b);
    let (l, c) = (collect(grid, &matrix_b, uplo), collect(grid, &matrix_a, uplo));
    assert_close::<T>(&l, &reference::potrf(&b), ("cholesky", case));
    assert_close::<T>(&c, &reference::hegst(&a, &l), ("gen_to_std", case));
    let (band, _) =
        reduce_and_verify(grid, (&mut matrix_a, &reference::hermitian(&c, n)), uplo, band);
    digest([l, c, band].map(|result| bits(&result)))
}

fn all_cases<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    let (rows, cols) = grid.shape();
    for uplo in TRIANGLES {
        for (index, (n, block, band)) in CASES.into_iter().enumerate() {
            let tiling = blocks(block).source_rank(index % rows, index / 2 % cols);
            digests.push(pipeline::<T>(grid, uplo, n, [tiling; 2], band));
        }
        // Operands that do not fit each other, and tiles that are not square.
        let far = blocks(5).source_rank(rows - 1, cols - 1);
        let oblong = |rows, cols| Tiling::new().block_size(rows, cols);
        for tilings in [[blocks(5), far], [far, blocks(8)], [oblong(3, 7), oblong(usize::MAX, 2)]] {
            digests.push(pipeline::<T>(grid, uplo, 22, tilings, 4));
        }
    }
}

on_every_grid!(results_agree_with_lapack: all_cases);

/// Lines of over five ranks have trees of several levels, in which the ranks take turns.
fn long_panels<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    for (uplo, (block, band)) in TRIANGLES.into_iter().zip([(3, 4), (2, 1)]) {
        digests.push(pipeline::<T>(
            grid,
            uplo,
            50,
            [blocks(block).source_rank(1, grid.shape().1 - 1); 2],
            band,
        ));
    }
}

on_every_grid!(long_lines_agree_with_lapack: long_panels [
    on_7x1: false, 7 x 1 RowMajor;
    on_6x2: false, 6 x 2 ColumnMajor;
    on_a_device_on_2x6: true, 2 x 6 RowMajor;
]);

#[test]
fn results_agree_with_lapack_on_a_local_grid_that_never_starts_mpi() {
    on_ranks(0, || {
        with_any_workers(
            false,
            |runtime| runtime.local_grid().unwrap(),
            |grid, digests| for_each_scalar!(all_cases(grid, digests)),
        );
        assert!(!dlaf::mpi::environment::is_initialized());
    });
}

#[test]
fn lines_too_long_for_direct_sends_relay_their_tiles() {
    on_ranks(7, || {
        let mut runtime = runtime(1);
        for (rows, cols) in [(1, 7), (7, 1)] {
            let mut grid = runtime.grid(rows, cols).unwrap();
            for uplo in TRIANGLES {
                pipeline::<C64>(&mut grid, uplo, 45, [blocks(3); 2], 4);
            }
        }
    });
}

#[test]
fn every_kernel_of_this_processor_gives_the_right_results() {
    fn both_triangles<T: Scalar>(grid: &mut Grid) {
        for uplo in TRIANGLES {
            pipeline::<T>(grid, uplo, 150, [blocks(64); 2], 20);
        }
    }
    for kernel in Kernel::available() {
        let mut runtime = Runtime::with_options(RuntimeOptions::new().kernel(kernel)).unwrap();
        assert_eq!(runtime.kernel(), kernel);
        for_each_scalar!(both_triangles(&mut runtime.local_grid().unwrap()));
    }
}

#[test]
fn a_closed_form_factor_is_exact_at_the_default_block_size() {
    on_both_devices(2, 2, |grid| {
        // min(i, j) + 1 is L·Lᵀ for the lower triangle of ones, and L⁻¹·(L·Lᵀ)·L⁻ᵀ is the identity.
        let n = 1100;
        let make =
            |grid: &Grid| Matrix::from_fn(grid, (n, n), |i, j| (i.min(j) + 1) as f64).unwrap();
        let (mut a, mut b) = (make(grid), make(grid));
        let _ = dlaf::cholesky(grid, Uplo::Lower, &mut b);
        let _ = dlaf::gen_to_std(grid, Uplo::Lower, &mut a, &b);
        let (c, l) = (a.to_array(grid).unwrap(), b.to_array(grid).unwrap());
        for (i, j) in (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            assert_eq!((l[(i, j)], c[(i, j)]), (1.0, f64::from(u8::from(i == j))), "at ({i}, {j})");
        }
    });
}

#[test]
fn gen_to_std_starts_before_cholesky_has_ended() {
    on_both_devices(2, 2, |grid| {
        let (n, uplo) = (40, Uplo::Lower);
        let (a, b) = (hermitian::<f64>(n, 3), positive_definite::<f64>(n, 4));
        let expected = reference::hegst(&a, &reference::potrf(&b));
        let (mut a, mut b) =
            (distribute::<f64>(grid, &a, uplo, blocks(4)), distribute(grid, &b, uplo, blocks(4)));

        // While its last tile is withheld, Cholesky cannot end.
        let gate = dlaf::testing::hold_tile(&b, (n - 1, n - 1));
        let factored = dlaf::cholesky(grid, uplo, &mut b);
        let reduced = dlaf::gen_to_std(grid, uplo, &mut a, &b);
        if let Some(first) = dlaf::testing::peek(&a, (0, 0)) {
            assert!((first - expected[(0, 0)].re).abs() < 1e-15);
        }
        assert!(!factored.is_finished());
        dlaf::mpi::traits::CommunicatorCollectives::barrier(&world());
        drop(gate);

        reduced.wait().unwrap();
        assert_close::<f64>(&collect(grid, &a, uplo), &expected, "overlapped");
    });
}

#[test]
fn results_can_be_awaited_on_any_executor() {
    async fn solve(grid: &mut Grid) -> dlaf::Result<f64> {
        let mut a = Matrix::from_fn(grid, (50, 50), |i, j| if i == j { 16.0 } else { 0.0 })?;
        dlaf::cholesky(grid, Uplo::Lower, &mut a).await?;
        dlaf::inverse_from_cholesky(grid, Uplo::Lower, &mut a).await?;
        let reflectors = dlaf::reduction_to_band(grid, Uplo::Lower, &mut a, dlaf::BandSize::Auto);
        reflectors.pending().await?;
        assert!(reflectors.await?.pending().is_finished());
        Ok(a.to_array(grid)?[(49, 49)])
    }
    let mut runtime = runtime(2);
    let mut grid = runtime.local_grid().unwrap();
    assert_eq!(pollster::block_on(solve(&mut grid)), Ok(0.0625));
    let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
    assert_eq!(
        tokio.block_on(tokio.spawn(async move { solve(&mut grid).await })).unwrap(),
        Ok(0.0625)
    );
}
