//! What the GPU backend promises of streams, memory and contexts, shown on stand-in devices.

use dlaf::testing::{Quirks, StandIn, with_stand_in};
use dlaf::{BandSize, Device, Error, Grid, Matrix, Runtime, RuntimeOptions, Uplo};

use crate::reference;
use crate::support::*;

const LOWER: Uplo = Uplo::Lower;

fn on_stand_in(gpus: &TestGpus) -> (Runtime, Grid) {
    let mut runtime = gpus.runtime(RuntimeOptions::new().threads(2));
    let mut grid = runtime.local_grid().unwrap();
    let gpu = runtime.gpu_numbered(&mut grid, 0).unwrap();
    grid.set_device(gpu);
    (runtime, grid)
}

/// Its factor is a triangle of ones.
fn staircase(grid: &Grid, n: usize, block: usize) -> dlaf::Result<Matrix<f64>> {
    Matrix::from_fn_with(grid, (n, n), blocks(block), |i, j| (i.min(j) + 1) as f64)
}

fn is_factored(a: &Matrix<f64>) -> bool {
    a.to_local_array().is_ok_and(|l| l.indexed_iter().all(|((i, j), &entry)| i < j || entry == 1.0))
}

#[test]
fn without_its_event_waits_the_same_program_goes_wrong() {
    for ignores_waits in [false, true] {
        let right = (0..10).filter(|&seed| {
            let gpus = TestGpus::stand_in(seed);
            let (_runtime, mut grid) = on_stand_in(&gpus);
            let mut a = staircase(&grid, 96, 4).unwrap();
            gpus.chips()[0].set_quirks(Quirks { ignores_waits, ..Quirks::default() });
            let _ = dlaf::cholesky(&mut grid, LOWER, &mut a);
            is_factored(&a)
        });
        assert_eq!(right.count() == 10, !ignores_waits);
    }
}

#[test]
fn launches_per_cholesky_grow_as_the_square_of_the_tile_count() {
    for tiles in [8, 16, 64] {
        let gpus = TestGpus::stand_in(0);
        let (_runtime, mut grid) = on_stand_in(&gpus);
        let mut a = staircase(&grid, 2 * tiles, 2).unwrap();
        dlaf::cholesky(&mut grid, LOWER, &mut a).wait().unwrap();
        let counts = gpus.chips()[0].counts();
        // Two for each tile's check, two for each tile column of each update, and a few per step.
        assert!(counts.launches <= 2 * tiles * tiles + 8 * tiles, "{tiles} tiles: {counts:?}");
        assert!((3 * tiles..=6 * tiles).contains(&counts.high_priority_launches), "{counts:?}");
        assert!(is_factored(&a));
    }
}

#[test]
fn the_host_queues_dependent_kernels_and_drops_everything_while_the_device_stands_still() {
    let gpus = TestGpus::stand_in(1);
    let (chip, (runtime, mut grid)) = (&gpus.chips()[0], on_stand_in(&gpus));
    let (mut a, gpu) = (staircase(&grid, 8, 4).unwrap(), grid.device().clone());
    chip.set_quirks(Quirks { paused: true, ..Quirks::default() });
    let factored = dlaf::cholesky(&mut grid, LOWER, &mut a);
    // The factorization of the first tile with its report, the solve, and the update.
    while chip.counts().high_priority_launches < 4 {
        std::thread::yield_now();
    }
    let copy = a.to_device(&mut grid, &Device::HOST).unwrap();
    drop((a, grid, gpu));
    assert!(!factored.is_finished() && !copy.pending().is_finished());

    chip.set_quirks(Quirks::default());
    assert!(is_factored(&copy));
    drop(runtime);
    assert_eq!((chip.counts().live_device_bytes, chip.counts().live_pinned_bytes), (0, 0));
}

#[test]
fn memory_and_streams_are_reused() {
    let gpus = TestGpus::stand_in(2);
    let (_runtime, mut grid) = on_stand_in(&gpus);
    let mut a = staircase(&grid, 24, 4).unwrap();
    let mut rounds = |count| {
        for _ in 0..count {
            a.fill_with(|i, j| (i.min(j) + 1) as f64);
            dlaf::reduction_to_band(&mut grid, LOWER, &mut a, BandSize::Exactly(4)).wait().unwrap();
        }
        gpus.chips()[0].counts()
    };
    let (first, all) = (rounds(1), rounds(99));
    // How many are in flight at once varies, but without the pools these would be a hundredfold.
    assert!(all.allocations < 10 * first.allocations && all.streams <= 18, "{first:?} {all:?}");
}

#[test]
fn threads_and_runtimes_use_both_devices_at_once_and_leave_the_current_context_alone() {
    let gpus = TestGpus::stand_in(3);
    let work = |number: usize| {
        let mut runtime = gpus.runtime(RuntimeOptions::new().threads(2));
        let mut grid = runtime.local_grid().unwrap();
        let [mine, other] =
            [number, 1 - number].map(|number| runtime.gpu_numbered(&mut grid, number).unwrap());
        assert!(mine == runtime.gpu_numbered(&mut grid, number).unwrap() && mine != other);
        assert_eq!(format!("{mine:?}"), format!("stand-in {number}"));
        grid.set_device(mine);
        for seed in 0..10 {
            let (a, b) = (hermitian::<C64>(20, seed), positive_definite::<C64>(20, seed));
            let [mut c, l] = [&a, &b].map(|a| distribute::<C64>(&grid, a, LOWER, blocks(4)));
            let mut l = l.to_device(&mut grid, &other).unwrap();
            let _ = dlaf::cholesky(&mut grid, LOWER, &mut l);
            let _ = dlaf::gen_to_std(&mut grid, LOWER, &mut c, &l);
            // On a thread that has no context at all.
            std::thread::spawn(|| drop(l)).join().unwrap();
            let expected = reference::hegst(&a, &reference::potrf(&b));
            assert_close::<C64>(&collect(&mut grid, &c, LOWER), &expected, seed);
        }
    };
    std::thread::scope(|scope| {
        for (number, current) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let chip = &gpus.chips()[current];
            scope.spawn(move || assert!(chip.is_undisturbed_by(|| work(number))));
        }
    });
    for counts in gpus.chips().iter().map(|chip| chip.counts()) {
        assert!(counts.launches > 0 && counts.live_device_bytes == 0, "{counts:?}");
    }
}

#[test]
fn of_two_entries_that_are_not_finite_a_device_names_the_one_with_the_lowest_index() {
    let gpus = TestGpus::stand_in(4);
    let (_runtime, mut grid) = on_stand_in(&gpus);
    let entry = |i, j| if [(10, 2), (1, 3)].contains(&(i, j)) { f64::NAN } else { 1.0 };
    let mut b = Matrix::from_fn_with(&grid, (12, 12), blocks(4), entry).unwrap();
    let (a, how) = (staircase(&grid, 12, 4).unwrap(), dlaf::Triangular::new(LOWER));
    let solved = dlaf::triangular_solve(&mut grid, how, 1.0, &a, &mut b).wait();
    assert_eq!(solved, Err(Error::NotFinite { matrix: "B".into(), row: 1, col: 3 }));
}

#[test]
fn a_matrix_on_a_device_outlives_its_runtime() {
    let gpus = TestGpus::stand_in(4);
    let (runtime, mut grid) = on_stand_in(&gpus);
    let mut a = staircase(&grid, 30, 4).unwrap();
    let _ = dlaf::cholesky(&mut grid, LOWER, &mut a);
    drop(runtime);
    assert!(is_factored(&a));
    assert_eq!(dlaf::cholesky(&mut grid, LOWER, &mut a).wait(), Err(Error::RuntimeEnded));
}

#[test]
fn ranks_take_the_devices_of_their_node_in_turn_and_all_hear_of_one_that_has_none() {
    on_ranks(4, || {
        let gpus = TestGpus::stand_in(5);
        let mut runtime = gpus.runtime(RuntimeOptions::new().threads(1));
        let grid = &mut runtime.grid(2, 2).unwrap();
        let (rank, gpu) = (grid.rank(), runtime.gpu(grid).unwrap());
        assert_eq!(format!("{gpu:?}"), format!("stand-in {}", rank % 2));
        let reason = "there is no CUDA device 2; this rank sees 2".into();
        assert_eq!(runtime.gpu_numbered(grid, rank.min(2)), Err(Error::Gpu { reason }));

        grid.set_device(if rank == 3 { gpu } else { Device::HOST });
        let error =
            dlaf::cholesky(grid, LOWER, &mut staircase(grid, 8, 2).unwrap()).wait().unwrap_err();
        assert_eq!(
            error.to_string(),
            "ranks disagree on the device of A in cholesky: rank 0 has the host, rank 3 has a GPU"
        );

        let node = StandIn::new(usize::from(rank != 1), 0);
        let mut runtime =
            Runtime::with_options(with_stand_in(RuntimeOptions::new(), &node)).unwrap();
        assert!(matches!(same_on_all_ranks(runtime.gpu(grid)), Err(Error::Gpu { .. })));
    });
}

#[test]
fn running_out_of_device_memory_anywhere_is_an_error_on_every_rank() {
    on_ranks(4, || {
        for aware in [false, true] {
            let gpus = TestGpus::stand_in(6);
            let mut runtime = gpus.runtime(RuntimeOptions::new().threads(1).cuda_aware_mpi(aware));
            let grid = &mut runtime.grid(2, 2).unwrap();
            use_gpu(&mut runtime, grid);
            let (rank, mut failures) = (grid.rank(), 0);
            let chip = &gpus.chips()[rank % 2];
            // From too little for the matrix, through too little for the panels, to enough.
            let capacities = (0..12).map(|step| 6000 + 1000 * step).chain([1 << 20]);
            for (round, capacity) in capacities.enumerate() {
                chip.set_quirks(Quirks {
                    capacity: (rank == round % 4).then_some(capacity),
                    ..Quirks::default()
                });
                // A large one takes the place of whatever idles in the pools.
                drop(staircase(grid, 400, 200));
                let mut a = staircase(grid, 64, 8).unwrap();
                match same_on_all_ranks(
                    dlaf::reduction_to_band(grid, LOWER, &mut a, BandSize::Exactly(8)).wait(),
                ) {
                    Err(Error::OutOfGpuMemory { .. }) => failures += 1,
                    result => result.unwrap(),
                }
            }
            assert!((6..13).contains(&failures), "{failures}");
            chip.set_quirks(Quirks::default());
            assert_grid_works(grid, 1);
        }
    });
}

#[test]
fn a_move_that_fails_leaves_the_original_whole() {
    let gpus = TestGpus::stand_in(7);
    let (_runtime, mut grid) = on_stand_in(&gpus);
    let gpu = grid.device().clone();
    grid.set_device(Device::HOST);
    let mut a = staircase(&grid, 40, 8).unwrap();
    gpus.chips()[0].set_quirks(Quirks { capacity: Some(1000), ..Quirks::default() });
    assert!(matches!(a.to_device(&mut grid, &gpu), Err(Error::OutOfGpuMemory { .. })));
    let _ = dlaf::cholesky(&mut grid, LOWER, &mut a);
    assert!(is_factored(&a));
}
