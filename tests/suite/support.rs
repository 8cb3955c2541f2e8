//! Running tests on grids and devices, and comparing their bits.

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};

use dlaf::mpi::topology::SimpleCommunicator;
use dlaf::mpi::traits::{Communicator, CommunicatorCollectives};
use dlaf::ndarray::Array2;
use dlaf::testing::{Chip, StandIn, with_fine_grain, with_stand_in};
use dlaf::{Grid, Runtime, RuntimeOptions, Scalar, ScalarType, Tiling, Uplo};
pub use dlaf_tests::{on_ranks, to_the_end};

pub use crate::matrices::*;
pub use crate::reference::{C64, Dense};

pub const TRIANGLES: [Uplo; 2] = [Uplo::Lower, Uplo::Upper];

/// Calls a generic function for each of the four scalars.
macro_rules! for_each_scalar {
    ($function:ident($($argument:expr),*)) => {{
        $function::<f32>($($argument),*);
        $function::<f64>($($argument),*);
        $function::<dlaf::Complex<f32>>($($argument),*);
        $function::<dlaf::Complex<f64>>($($argument),*);
    }};
}
pub(crate) use for_each_scalar;

/// A module of tests that run `$cases` for each scalar, on each grid and device, with one launch
/// each. The digests that it collects must not depend on the number of workers.
macro_rules! on_every_grid {
    ($module:ident: $cases:ident) => {
        on_every_grid!($module: $cases [
            on_1x1: false, 1 x 1 RowMajor;
            on_1x2: false, 1 x 2 RowMajor;
            on_2x1: false, 2 x 1 ColumnMajor;
            on_2x2: false, 2 x 2 RowMajor;
            on_2x3: false, 2 x 3 RowMajor;
            on_3x2: false, 3 x 2 ColumnMajor;
            on_a_device_on_1x1: true, 1 x 1 RowMajor;
            on_a_device_on_2x2: true, 2 x 2 RowMajor;
            on_a_device_on_3x2: true, 3 x 2 ColumnMajor;
        ]);
    };
    ($module:ident: $cases:ident [$($name:ident: $on_gpu:literal, $rows:literal x $cols:literal $order:ident;)+]) => {
        mod $module {
            use super::*;
            $(#[test]
            fn $name() {
                on_ranks($rows * $cols, || {
                    with_any_workers(
                        $on_gpu,
                        |runtime| runtime.grid_with_order($rows, $cols, dlaf::RankOrder::$order).unwrap(),
                        |grid, digests| for_each_scalar!($cases(grid, digests)),
                    )
                });
            })+
        }
    };
}
pub(crate) use on_every_grid;

/// Runs `cases` with one worker and with three, and asserts that they give the same digests. The
/// eigensolver's grain is fine, and only the second run has halos.
pub fn with_any_workers(
    on_gpu: bool,
    mut make_grid: impl FnMut(&mut Runtime) -> Grid,
    cases: impl Fn(&mut Grid, &mut Vec<u64>),
) {
    let [one_worker, three_workers] = [1, 3].map(|threads| {
        let (gpus, mut digests) = (TestGpus::new(threads as u64), Vec::new());
        // The stand-in's memory is the host's, so any MPI is aware of it.
        let aware = threads == 3 && gpus.0.is_some();
        let mut runtime = gpus.runtime(with_fine_grain(
            RuntimeOptions::new().threads(threads).cuda_aware_mpi(aware),
            threads == 3,
        ));
        let mut grid = make_grid(&mut runtime);
        if on_gpu {
            use_gpu(&mut runtime, &mut grid);
        }
        cases(&mut grid, &mut digests);
        digests
    });
    assert_eq!(one_worker, three_workers, "the bits depend on the number of workers");
}

pub fn runtime(threads: usize) -> Runtime {
    Runtime::with_options(RuntimeOptions::new().threads(threads)).unwrap()
}

/// Runs `body` under mpirun on a grid with one worker per rank.
pub fn on_grid(rows: usize, cols: usize, body: impl FnOnce(&mut Grid)) {
    on_ranks(rows * cols, || {
        let mut runtime = runtime(1);
        body(&mut runtime.grid(rows, cols).unwrap());
    });
}

/// The same, first on the host and then on the tests' GPU.
pub fn on_both_devices(rows: usize, cols: usize, mut body: impl FnMut(&mut Grid)) {
    on_ranks(rows * cols, || {
        let gpus = TestGpus::new(1);
        let mut runtime = gpus.runtime(RuntimeOptions::new().threads(1));
        let grid = &mut runtime.grid(rows, cols).unwrap();
        body(grid);
        use_gpu(&mut runtime, grid);
        body(grid);
    });
}

/// Two stand-in devices, or with `DLAF_TEST_DEVICE=cuda` the real ones. Dropping it asserts that
/// nothing has broken CUDA's rules.
pub struct TestGpus(pub Option<StandIn>);

impl TestGpus {
    pub fn new(seed: u64) -> Self {
        match std::env::var("DLAF_TEST_DEVICE").is_ok_and(|device| device == "cuda") {
            true => Self(None),
            false => Self::stand_in(seed),
        }
    }

    pub fn stand_in(seed: u64) -> Self {
        Self(Some(StandIn::new(2, seed)))
    }

    pub fn runtime(&self, options: RuntimeOptions) -> Runtime {
        Runtime::with_options(self.0.iter().fold(options, with_stand_in)).unwrap()
    }

    pub fn chips(&self) -> &[Chip] {
        self.0.as_ref().map_or(&[], StandIn::chips)
    }
}

impl Drop for TestGpus {
    fn drop(&mut self) {
        for chip in self.chips().iter().filter(|_| !std::thread::panicking()) {
            assert_eq!(chip.counts().faults, [""; 0]);
        }
    }
}

pub fn use_gpu(runtime: &mut Runtime, grid: &mut Grid) {
    let gpu = runtime.gpu(grid).unwrap();
    grid.set_device(gpu);
}

pub fn world() -> SimpleCommunicator {
    SimpleCommunicator::world()
}

pub fn blocks(size: usize) -> Tiling {
    Tiling::new().block_size(size, size)
}

pub fn epsilon<T: Scalar>() -> f64 {
    match T::TYPE {
        ScalarType::F32 | ScalarType::ComplexF32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn bits<T: Scalar>(entries: &Array2<T>) -> u64 {
    digest(
        entries
            .iter()
            .map(|entry| entry.to_complex())
            .map(|z| (z.re.to_bits(), z.im.to_bits()))
            .collect::<Vec<_>>(),
    )
}

/// Returns `value`, after asserting that every rank of the world has the same.
#[track_caller]
pub fn same_on_all_ranks<V: Debug>(value: V) -> V {
    let (mine, mut all) = (digest(format!("{value:?}")), vec![0; world().size() as usize]);
    world().all_gather_into(&mine, &mut all[..]);
    assert!(all.iter().all(|&other| other == mine), "rank {} alone has {value:?}", world().rank());
    value
}

/// A line of this process's `/proc/self/status` that is in kB, in bytes.
pub fn memory_status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<usize>().unwrap() << 10
}
