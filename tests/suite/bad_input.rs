//! Bad arguments give a typed error, the same on every rank, and leave the grid usable.

use dlaf::{BandSize, Error, Grid, Kernel, Matrix, Runtime, RuntimeOptions, Tiling, Uplo};

use crate::support::*;

fn identity(grid: &Grid, size: (usize, usize)) -> Matrix<f64> {
    Matrix::from_fn_with(grid, size, blocks(2), |i, j| f64::from(u8::from(i == j))).unwrap()
}

#[track_caller]
fn assert_invalid<V: std::fmt::Debug>(result: dlaf::Result<V>, words: &str) {
    assert!(
        matches!(&result, Err(Error::InvalidArgument { reason }) if reason.contains(words)),
        "{result:?}"
    );
}

#[test]
fn bad_arguments_are_typed_errors_on_every_rank() {
    on_ranks(4, || {
        let mut runtime = runtime(1);
        for (rows, cols) in [(2, 3), (1, 1), (0, 4), (usize::MAX, 2)] {
            assert_eq!(
                runtime.grid(rows, cols).unwrap_err(),
                Error::GridMismatch { rows, cols, ranks: 4 }
            );
        }
        let (grid, other) = (&mut runtime.grid(2, 2).unwrap(), runtime.local_grid().unwrap());
        let lower = Uplo::Lower;

        let not_square = Err(Error::NotSquare { matrix: "A".into(), size: (4, 6) });
        let [mut a, mut b, mut c] = [(); 3].map(|()| identity(grid, (4, 6)));
        assert_eq!(dlaf::cholesky(grid, lower, &mut a).wait(), not_square);
        assert_eq!(dlaf::reduction_to_band(grid, lower, &mut b, BandSize::Auto).wait(), not_square);
        let four = identity(grid, (4, 4));
        assert_eq!(dlaf::gen_to_std(grid, lower, &mut c, &four).wait(), not_square);

        let [mut a, mut b, mut c] = [(); 3].map(|()| identity(grid, (5, 5)));
        let mismatch = Error::ShapeMismatch {
            matrix: "B".into(),
            found: (4, 4),
            expected: (5, 5),
            other: "A (5x5)".into(),
        };
        assert_eq!(dlaf::gen_to_std(grid, lower, &mut a, &four).wait(), Err(mismatch));
        assert_invalid(
            dlaf::reduction_to_band(grid, lower, &mut b, BandSize::Exactly(0)).wait(),
            "band size 0",
        );
        let singular =
            Matrix::from_fn(grid, (5, 5), |i, _| if i == 3 { 0.0 } else { 1.0 }).unwrap();
        assert_eq!(
            dlaf::gen_to_std(grid, lower, &mut c, &singular).wait(),
            Err(Error::Singular { index: 3 })
        );
        assert_invalid(
            dlaf::cholesky(grid, lower, &mut identity(&other, (4, 4))).wait(),
            "on other ranks",
        );

        let make = |size, tiling| Matrix::from_fn_with(grid, size, tiling, |_, _| 0.0);
        assert_invalid(make((4, 4), blocks(0)), "block size 0x0");
        assert_invalid(make((4, 4), Tiling::new().source_rank(0, 2)), "source rank (0, 2)");
        for size in [(1 << 24, 1 << 24), (usize::MAX, usize::MAX), (0, usize::MAX), (usize::MAX, 1)]
        {
            for tiling in [Tiling::new(), blocks(1), blocks(usize::MAX)] {
                let error = same_on_all_ranks(make(size, tiling).unwrap_err());
                assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
            }
        }
        assert_grid_works(grid, 1);
    });
}

#[test]
fn memory_that_only_one_rank_lacks_is_an_error_on_all() {
    on_grid(1, 2, |grid| {
        if grid.rank() == 1 {
            let limit = format!("--as={}", memory_status("VmSize:") + (200 << 20));
            let pid = std::process::id().to_string();
            assert!(
                std::process::Command::new("prlimit")
                    .args(["--pid", &pid, &limit])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let mut large = Matrix::from_fn(grid, (8192, 8192), |_, _| 1.0).unwrap();
        let error =
            same_on_all_ranks(dlaf::cholesky(grid, Uplo::Lower, &mut large).wait().unwrap_err());
        assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
        assert!(error.to_string().contains("(met by rank 1 on "), "{error}");
        assert_grid_works(grid, 2);
    });
}

#[test]
fn bad_runtime_options_are_refused() {
    assert_invalid(Runtime::with_options(RuntimeOptions::new().threads(0)), "0 threads");
    assert_invalid("sse9".parse::<Kernel>(), "no kernel `sse9`");
    let foreign =
        if Kernel::available().contains(&Kernel::Neon) { Kernel::Avx2 } else { Kernel::Neon };
    assert_invalid(Runtime::with_options(RuntimeOptions::new().kernel(foreign)), "cannot run");
    let grid = runtime(1).local_grid().unwrap();
    assert_invalid(runtime(1).fork(&grid), "another runtime");
}

#[test]
fn what_a_refused_call_should_have_written_fails_its_readers() {
    let (mut home, mut foreign) = (runtime(1), runtime(1));
    let (grid, other) = (&mut home.local_grid().unwrap(), &mut foreign.local_grid().unwrap());
    let [mut a, mut b] =
        [(); 2].map(|()| Matrix::from_fn(grid, (4, 4), |i, j| (i.min(j) + 1) as f64).unwrap());

    let (t, q) = dlaf::band_to_tridiagonal(other, Uplo::Lower, &a, 2);
    assert_invalid(q.wait(), "another runtime");
    let solving = dlaf::tridiagonal_eigensolver(grid, &t, dlaf::EigenOptions::new(), None);
    assert_invalid(solving.wait(), "another runtime");

    let _ = dlaf::cholesky(other, Uplo::Lower, &mut b);
    assert_invalid(dlaf::gen_to_std(grid, Uplo::Lower, &mut a, &b).wait(), "another runtime");

    // A call that reads none of a failed matrix makes it good.
    b.fill_with(|_, _| 1.0);
    let how = dlaf::Triangular::new(Uplo::Lower);
    dlaf::triangular_solve(grid, how, 0.0, &b, &mut a).wait().unwrap();
    assert!(a.to_array(grid).unwrap().iter().all(|&entry| entry == 0.0));
}
