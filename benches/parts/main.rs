//! The costs that all routines are made of: the micro-kernel, a task, and a broadcast.
//!
//! The broadcast needs several ranks, and the others are skipped there.

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, Throughput};
use dlaf::measuring::{Pattern, communicate, counts, empty_tasks, tile_update, times_queued};
use dlaf::mpi::topology::{Communicator, SimpleCommunicator};
use dlaf::mpi::traits::Root;
use dlaf::{Complex, EigenOptions, Grid, Matrix, Runtime, RuntimeOptions, Scalar, Tiling, Uplo};
use dlaf_miniapps::random_positive_definite;

/// The update of one tile from packed panels. An element is a real flop.
fn micro_kernel<T: Scalar>(criterion: &mut Criterion, grid: &Grid) -> dlaf::Result<()> {
    let mut group = criterion.benchmark_group(format!("micro-kernel {:?}", T::TYPE));
    for order in [96, 384] {
        let (mut update, parts) =
            (tile_update::<T>(grid, order)?, size_of::<T>() / size_of::<T::Real>());
        group.throughput(Throughput::Elements((2 * parts * parts * order.pow(3)) as u64));
        group.bench_function(BenchmarkId::from_parameter(order), |bencher| {
            bencher.iter(&mut update)
        });
    }
    group.finish();
    Ok(())
}

/// Tasks that do nothing, from being added to having run, and a call that has none.
fn task(criterion: &mut Criterion, grid: &mut Grid) {
    let mut group = criterion.benchmark_group("tasks");
    for (name, count, tiles) in [("none", 0, 1), ("in a chain", 10_000, 1), ("apart", 10_000, 100)]
    {
        group.throughput(Throughput::Elements(count.max(1) as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| empty_tasks(grid, count, tiles).wait().expect("nothing can fail"));
        });
    }
    group.finish();
}

/// Prints how much work a task has, and how often it passes the scheduler's lock, among 128 workers.
fn crowded_scheduler() -> dlaf::Result<()> {
    const ORDER: usize = 8192;
    let mut runtime = Runtime::with_options(RuntimeOptions::new().threads(128))?;
    let grid = &mut runtime.local_grid()?;
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get());
    for name in ["Cholesky", "Eigensolver"] {
        let entry = |i, j| random_positive_definite(ORDER, i, j).re;
        let (mut a, mut z) =
            (Matrix::from_fn(grid, (ORDER, ORDER), entry)?, Matrix::zeros(grid, (ORDER, ORDER))?);
        let (tasks, queued, start) = (counts(grid)[0], times_queued(grid), Instant::now());
        match name {
            "Cholesky" => dlaf::cholesky(grid, Uplo::Lower, &mut a).wait()?,
            _ => drop(
                dlaf::eigensolver(grid, Uplo::Lower, &mut a, EigenOptions::new(), Some(&mut z))
                    .wait()?,
            ),
        }
        let tasks = (counts(grid)[0] - tasks) as f64;
        println!(
            "{name} of order {ORDER}: {tasks} tasks of {:.0} µs of a core, each queued {:.2} times",
            start.elapsed().as_secs_f64() * 1e6 * cores.min(128) as f64 / tasks,
            (times_queued(grid) - queued) as f64 / tasks,
        );
    }
    Ok(())
}

/// A call that gives all ranks some tiles of the first, of which the others learn how many.
fn broadcast(grid: &mut Grid, [block, tiles]: &mut [usize; 2]) -> Option<Duration> {
    let world = SimpleCommunicator::world();
    let first = world.process_at_rank(0);
    first.broadcast_into(block);
    first.broadcast_into(tiles);
    if *block == 0 {
        return None;
    }
    let (block, size) = (*block, (*block, *block * *tiles * grid.shape().1));
    let mut a =
        Matrix::<f64>::zeros_with(grid, size, Tiling::new().block_size(block, block)).ok()?;
    dlaf::mpi::traits::CommunicatorCollectives::barrier(&world);
    let start = Instant::now();
    communicate(grid, Pattern::Broadcast, &mut a).wait().expect("nothing can fail");
    Some(start.elapsed())
}

fn broadcasts(criterion: &mut Criterion, grid: &mut Grid) {
    const TILES: usize = 16;
    let mut group = criterion.benchmark_group(format!("broadcast of {TILES} tiles"));
    for block in [8, 96, 384] {
        group.throughput(Throughput::Bytes((TILES * block * block * size_of::<f64>()) as u64));
        group.bench_function(BenchmarkId::from_parameter(block), |bencher| {
            let mut once = || broadcast(grid, &mut [block, TILES]).expect("it has run");
            bencher.iter_custom(|count| (0..count).map(|_| once()).sum());
        });
    }
    group.finish();
    broadcast(grid, &mut [0, 0]);
}

fn main() -> dlaf::Result<()> {
    let mut runtime = Runtime::new()?;
    let ranks = runtime.world_size()?;
    let mut grid = runtime.grid(1, ranks)?;
    if grid.rank() > 0 {
        while broadcast(&mut grid, &mut [0, 0]).is_some() {}
        return Ok(());
    }
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .sample_size(30)
        .configure_from_args();
    if ranks > 1 {
        broadcasts(&mut criterion, &mut grid);
    } else {
        micro_kernel::<f32>(&mut criterion, &grid)?;
        micro_kernel::<f64>(&mut criterion, &grid)?;
        micro_kernel::<Complex<f32>>(&mut criterion, &grid)?;
        micro_kernel::<Complex<f64>>(&mut criterion, &grid)?;
        task(&mut criterion, &mut grid);
        crowded_scheduler()?;
    }
    criterion.final_summary();
    Ok(())
}
