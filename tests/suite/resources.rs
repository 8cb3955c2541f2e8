//! What the library takes of the machine: memory, idle cores and BLAS threads.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::{Grid, Matrix, Runtime, Uplo};

use crate::support::*;

fn noise(i: usize, j: usize) -> f64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix((i << 32 | j) as u64))) as i64 as f64 / i64::MAX as f64
}

/// Asserts that a call on a matrix of some size needs at most so many of a rank's shares of it, and 100 MB.
fn assert_fits(
    (rows, cols): (usize, usize),
    (m, n): (usize, usize),
    shares: f64,
    call: fn(&mut Grid, &mut Matrix<f64>),
) {
    on_ranks(rows * cols, || {
        let mut runtime = Runtime::new().unwrap();
        let grid = &mut runtime.grid(rows, cols).unwrap();
        // It is positive definite, and little deflates in it.
        let entry = |i, j| noise(i, j) + if i == j { 200.0 } else { 0.0 };
        call(grid, &mut Matrix::from_fn(grid, (m, n), entry).unwrap());
        let (peak, share) =
            (memory_status("VmHWM:") as f64 / 1e6, (m * n * 8 / (rows * cols)) as f64 / 1e6);
        eprintln!("{m}x{n} on {rows}x{cols}: peak {peak:.0} MB, share {share:.0} MB");
        assert!(peak <= shares * share + 100.0);
    });
}

fn assert_cholesky_fits(rows: usize, cols: usize) {
    assert_fits((rows, cols), (8192, 8192), 1.25, |grid, a| {
        dlaf::cholesky(grid, Uplo::Lower, a).wait().unwrap()
    });
}

#[test]
fn cholesky_needs_little_more_than_its_share_on_one_rank() {
    assert_cholesky_fits(1, 1);
}

#[test]
fn cholesky_needs_little_more_than_its_share_on_two_ranks() {
    assert_cholesky_fits(1, 2);
}

#[test]
fn cholesky_needs_little_more_than_its_share_on_six_ranks() {
    assert_cholesky_fits(2, 3);
}

#[test]
fn lu_needs_little_more_than_its_share() {
    assert_fits((1, 2), (8192, 8192), 1.25, |grid, a| dlaf::lu(grid, a).wait().unwrap());
}

#[test]
fn qr_needs_little_more_than_its_share() {
    assert_fits((1, 2), (6144, 6144), 1.25, |grid, a| dlaf::qr(grid, a).wait().unwrap());
}

#[test]
fn a_tall_qr_needs_little_more_than_its_share() {
    assert_fits((1, 1), (200_000, 256), 1.25, |grid, a| dlaf::qr(grid, a).wait().unwrap());
}

#[test]
fn the_svd_needs_at_most_four_shares_beyond_its_operands() {
    assert_fits((1, 2), (3072, 3072), 7.0, |grid, a| {
        let [mut u, mut vh] = [(); 2].map(|()| Matrix::zeros(grid, a.size()).unwrap());
        dlaf::svd(grid, a, Some(&mut u), Some(&mut vh)).wait().unwrap();
    });
}

#[test]
fn the_generalized_eigensolver_needs_at_most_four_and_a_half_shares() {
    on_ranks(2, || {
        let (mut runtime, n) = (runtime(1), 4096);
        let grid = &mut runtime.grid(1, 2).unwrap();
        // Little deflates in a random matrix, so the merges are as large as they can be.
        let mut a = Matrix::from_fn(grid, (n, n), noise).unwrap();
        let mut b = Matrix::from_fn(grid, (n, n), |i, j| if i == j { 2.0 } else { 1e-4 }).unwrap();
        let (b, mut z) =
            (dlaf::PositiveDefinite::Matrix(&mut b), Matrix::zeros(grid, (n, n)).unwrap());
        dlaf::generalized_eigensolver(
            grid,
            Uplo::Lower,
            &mut a,
            b,
            dlaf::EigenOptions::new(),
            Some(&mut z),
        )
        .wait()
        .unwrap();
        let (peak, share) = (memory_status("VmHWM:"), n * n * 8 / 2);
        eprintln!("order {n} on 1x2: peak {} MB, share {} MB", peak / 1_000_000, share / 1_000_000);
        assert!(peak <= share * 9 / 2 + 100_000_000);
    });
}

/// The processor time of the library's threads.
fn time_on_our_threads() -> Duration {
    let threads =
        std::fs::read_dir("/proc/self/task").unwrap().map(|thread| thread.unwrap().path());
    let read = |path| std::fs::read_to_string(path).unwrap();
    let ours: Vec<_> =
        threads.filter(|thread| read(thread.join("comm")).starts_with("dlaf-")).collect();
    assert_eq!(ours.len(), 3, "two workers and the executor");
    let nanoseconds = |thread: &std::path::PathBuf| {
        read(thread.join("schedstat")).split(' ').next()?.parse::<u64>().ok()
    };
    Duration::from_nanos(ours.iter().map(|thread| nanoseconds(thread).unwrap()).sum())
}

#[test]
fn an_idle_runtime_uses_under_one_percent_of_a_core() {
    on_ranks(2, || {
        let mut runtime = runtime(2);
        let mut grid = runtime.grid(1, 2).unwrap();
        let fork = runtime.fork(&grid).unwrap();
        assert_grid_works(&mut grid, 1);
        // One rank is simply idle. The other also waits for it to leave a grid.
        let _kept = (grid.rank() == 0).then_some(fork);
        let (start, before) = (Instant::now(), time_on_our_threads());
        std::thread::sleep(Duration::from_secs(3));
        let share = (time_on_our_threads() - before).div_duration_f64(start.elapsed());
        eprintln!("rank {}: {:.3}% of a core", grid.rank(), 100.0 * share);
        assert!(share < 0.01);
        world().barrier();
    });
}

#[test]
fn blas_is_held_at_one_thread_only_while_calls_are_in_flight() {
    unsafe extern "C" {
        safe fn openblas_get_num_threads() -> i32;
        safe fn openblas_set_num_threads(threads: i32);
    }
    on_ranks(0, || {
        openblas_set_num_threads(3);
        let hosts = openblas_get_num_threads();
        let options = dlaf::testing::before_each_kernel(dlaf::RuntimeOptions::new(), || {
            assert_eq!(openblas_get_num_threads(), 1);
        });
        let solve = || {
            let mut runtime = Runtime::with_options(options.clone()).unwrap();
            let mut grid = runtime.local_grid().unwrap();
            for _ in 0..50 {
                let mut a =
                    Matrix::from_fn_with(&grid, (20, 20), blocks(4), |i, j| (i.min(j) + 1) as f64)
                        .unwrap();
                dlaf::cholesky(&mut grid, Uplo::Lower, &mut a).wait().unwrap();
            }
        };
        // Two runtimes at once share the one setting.
        std::thread::scope(|scope| [solve; 2].map(|solve| scope.spawn(solve)).map(drop));
        assert_eq!(openblas_get_num_threads(), hosts);
    });
}

/// A preloaded library makes the linked OpenBLAS pass for a recent OpenMP build that the host has set.
#[test]
fn an_openmp_build_of_openblas_is_held_too_once_the_host_has_set_its_threads() {
    let folder = tempfile::tempdir().unwrap();
    let (source, library) = (folder.path().join("openmp.c"), folder.path().join("openmp.so"));
    let text =
        "int blas_is_num_threads_set_explicitly = 1; int openblas_get_parallel(void) { return 2; }";
    std::fs::write(&source, text).unwrap();
    let mut compiler = std::process::Command::new("cc");
    assert!(
        compiler
            .args(["-shared", "-fPIC", "-o"])
            .args([&library, &source])
            .status()
            .unwrap()
            .success()
    );
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "resources::blas_is_held_at_one_thread_only_while_calls_are_in_flight"])
        .env("LD_PRELOAD", library)
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && stdout.contains("1 passed"), "{output:?}");
}

/// The cores that the calling thread may use.
fn allowed_cores() -> String {
    let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap().trim().into()
}

/// GCC's OpenMP is preloaded, as an OpenMP build of OpenBLAS would load it. Such a build takes its
/// number of threads from the calling thread, and is tested too if `LD_LIBRARY_PATH` leads to one.
#[test]
fn under_openmp_workers_start_no_teams_and_are_not_pinned() {
    const ALL_CORES: &str = "DLAF_TEST_ALL_CORES";
    let Ok(all_cores) = std::env::var(ALL_CORES) else {
        let (program, thread) = (std::env::current_exe().unwrap(), std::thread::current());
        let cores = format!("{ALL_CORES}={}", allowed_cores());
        let count =
            format!("DLAF_TEST_CORE_COUNT={}", std::thread::available_parallelism().unwrap());
        let start = ["env", "LD_PRELOAD=libgomp.so.1", "OMP_PROC_BIND=true", "OMP_NUM_THREADS=3"];
        let test = [&cores, &count, program.to_str().unwrap(), "--exact", thread.name().unwrap()];
        let output = dlaf_tests::launch(1, start.into_iter().chain(test));
        let stdout = String::from_utf8_lossy(&output.stdout);
        return assert!(output.status.success() && stdout.contains("1 passed"), "{output:?}");
    };
    unsafe extern "C" {
        fn dlsym(library: usize, name: *const std::ffi::c_char) -> Option<extern "C" fn() -> i32>;
    }
    // SAFETY: it is `int f(void)`, and 0 stands for all libraries.
    let team = unsafe { dlsym(0, c"omp_get_max_threads".as_ptr()) }.unwrap();
    let (pinned, cores) = (allowed_cores(), all_cores.clone());
    let options = dlaf::testing::before_each_kernel(dlaf::RuntimeOptions::new(), move || {
        assert_eq!((team(), &allowed_cores()), (1, &cores));
    });
    let mut runtime = Runtime::with_options(options).unwrap();
    let mut grid = runtime.grid(1, 1).unwrap();
    assert_eq!(runtime.threads().to_string(), std::env::var("DLAF_TEST_CORE_COUNT").unwrap());

    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let before = threads();
    for _ in 0..3 {
        let entry = |i: usize, j: usize| (i.min(j) + 1) as f64;
        let mut a = Matrix::from_fn_with(&grid, (600, 600), blocks(200), entry).unwrap();
        dlaf::cholesky(&mut grid, Uplo::Lower, &mut a).wait().unwrap();
    }
    assert_eq!((threads(), team(), allowed_cores()), (before, 3, pinned));
}

/// These are part of the interface, and a change of a private field could take them away.
const _: () = {
    const fn is_send<V: Send>() {}
    const fn is_send_and_sync<V: Send + Sync>() {}
    is_send::<(dlaf::Runtime, dlaf::Grid, dlaf::FileWriter)>();
    is_send_and_sync::<(dlaf::RuntimeOptions, dlaf::Device, dlaf::Error, dlaf::Matrix<f64>)>();
    is_send_and_sync::<(dlaf::Pending<dlaf::Spectrum<f64>>, dlaf::Tridiagonal<f64>)>();
    is_send_and_sync::<(dlaf::Reflectors<f64>, dlaf::TridiagonalReflectors<f64>)>();
};
