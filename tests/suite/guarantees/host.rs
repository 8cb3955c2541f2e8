//! A host program that owns MPI.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use dlaf::mpi::topology::Color;
use dlaf::mpi::traits::{Communicator, CommunicatorCollectives};
use dlaf::mpi::{self, Threading};
use dlaf::{Error, RankOrder, Runtime, RuntimeOptions};

use super::{LOWER, Problem};
use crate::support::*;

fn as_a_guest(level: Threading) {
    on_ranks(4, || {
        let (universe, granted) = mpi::initialize_with_threading(level).unwrap();
        assert_eq!(granted, level);
        let posters = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&posters);
        let options =
            dlaf::testing::before_each_message(RuntimeOptions::new().threads(2), move || {
                seen.lock().unwrap().push(thread::current().id());
            });

        // Three ranks use the library, twice over, while rank 0 sits in the host's own collective.
        let color = if world().rank() == 0 { Color::undefined() } else { Color::with_value(0) };
        if let Some(three) = world().split_by_color(color) {
            for seed in 0..2 {
                let mut runtime = Runtime::with_options(options.clone()).unwrap();
                let short_lived = three.duplicate();
                let mut grid = runtime.grid_on(&short_lived, 3, 1, RankOrder::RowMajor).unwrap();
                drop(short_lived);
                let mut fork = runtime.fork(&grid).unwrap();
                let mut problem = Problem::new(&grid, 30, 4, seed);
                let pending = problem.start(&mut fork);
                assert!(level == Threading::Multiple || pending.is_finished());
                three.barrier();
                problem.assert_solved();
                assert_grid_works(&mut grid, seed);
            }
        }
        world().barrier();

        // A rank that drops its grid is noticed, though it then sits in the host's collective.
        let mut runtime = Runtime::with_options(options).unwrap();
        let mut grid = Some(runtime.grid(2, 2).unwrap()).filter(|grid| grid.rank() != 2);
        if let Some(grid) = &mut grid {
            assert_eq!(
                Problem::new(grid, 8, 2, 1).start(grid).wait(),
                Err(Error::RankLeft { rank: 2 })
            );
        }
        world().barrier();

        // Another thread may make calls only if the level allows it.
        let mut grid = runtime.grid(2, 2).unwrap();
        if level != Threading::Serialized {
            let solve = || Problem::new(&grid, 8, 2, 1).start(&mut grid).wait();
            let result = thread::scope(|scope| scope.spawn(solve).join().unwrap());
            assert_eq!(result.is_ok(), level == Threading::Multiple, "{result:?}");
        }

        // The host finalizes MPI with the runtime alive and calls in flight.
        let mut problem = Problem::new(&grid, 60, 4, 3);
        let _ = problem.start(&mut grid);
        drop(universe);
        problem.assert_solved();
        assert_eq!(
            dlaf::cholesky(&mut grid, LOWER, &mut problem.b).wait(),
            Err(Error::RuntimeEnded)
        );
        assert_eq!(runtime.grid(2, 2).unwrap_err(), Error::RuntimeEnded);
        assert_eq!(runtime.fork(&grid).unwrap_err(), Error::RuntimeEnded);
        assert!(Runtime::new().unwrap().grid(2, 2).unwrap_err().to_string().contains("finalized"));

        let (posters, caller) = (posters.lock().unwrap(), thread::current().id());
        assert!(!posters.is_empty());
        assert!(posters.iter().all(|&poster| (poster == caller) == (level != Threading::Multiple)));
    });
}

#[test]
fn a_host_at_thread_single_is_called_only_on_its_own_thread() {
    as_a_guest(Threading::Single);
}

#[test]
fn a_host_at_thread_funneled_is_called_only_on_its_own_thread() {
    as_a_guest(Threading::Funneled);
}

#[test]
fn a_host_at_thread_serialized_is_called_only_on_the_callers_thread() {
    as_a_guest(Threading::Serialized);
}

#[test]
fn a_host_at_thread_multiple_is_called_only_on_the_executor() {
    as_a_guest(Threading::Multiple);
}

#[test]
fn a_runtime_that_is_dropped_on_another_thread_leaves_mpi_to_the_main_one() {
    on_ranks(2, || {
        let (_universe, _) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
        let main = thread::current().id();
        let on_main = move || assert_eq!(thread::current().id(), main);
        let options = dlaf::testing::before_each_message(RuntimeOptions::new(), on_main);
        // The next runtime ends the first, and `MPI_Finalize` the second.
        for seed in 0..2 {
            let mut runtime = Runtime::with_options(options.clone()).unwrap();
            let mut grid = runtime.grid(1, 2).unwrap();
            assert_grid_works(&mut grid, seed);
            thread::spawn(|| drop((runtime, grid))).join().unwrap();
        }
    });
}

#[test]
fn runtimes_follow_each_other_and_coexist_on_the_mpi_that_the_first_started() {
    on_ranks(2, || {
        let mut first = runtime(1);
        assert_grid_works(&mut first.grid(1, 2).unwrap(), 1);
        drop(first);
        let (mut second, mut third) = (runtime(1), runtime(2));
        let mut grids = [second.grid(1, 2).unwrap(), third.grid(2, 1).unwrap()];
        let mut problems = grids.each_ref().map(|grid| Problem::new(grid, 40, 4, 2));
        problems.iter_mut().zip(&mut grids).for_each(|(problem, grid)| _ = problem.start(grid));
        problems.iter().for_each(Problem::assert_solved);
    });
}

#[test]
fn the_default_workers_are_the_ranks_share_of_its_affinity_mask() {
    on_ranks(2, || {
        let cores = thread::available_parallelism().unwrap().get();
        let mut shared = Runtime::new().unwrap();
        let _grid = shared.grid(1, 2).unwrap();
        assert_eq!(shared.threads(), (cores / 2).max(1));
        drop(shared);

        // Narrowed to one core, this thread gets one worker, and that stays on the core.
        let cores_of = |task: &Path| {
            let status = std::fs::read_to_string(task.join("status")).ok()?;
            status
                .lines()
                .find_map(|line| Some(line.strip_prefix("Cpus_allowed_list:")?.trim().to_owned()))
        };
        let me = Path::new("/proc/thread-self").canonicalize().unwrap();
        let core = cores_of(&me).unwrap().rsplit([',', '-']).next().unwrap().to_owned();
        let pinned =
            Command::new("taskset").args(["-cp", &core]).arg(me.file_name().unwrap()).output();
        assert!(pinned.unwrap().status.success());
        let tasks =
            || std::fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path());
        let before: Vec<_> = tasks().collect();
        let mut narrow = Runtime::new().unwrap();
        assert_grid_works(&mut narrow.grid(1, 2).unwrap(), 1);
        let started: Vec<_> =
            tasks().filter(|task| !before.contains(task)).map(|task| cores_of(&task)).collect();
        assert_eq!(
            (narrow.threads(), started),
            (1, vec![Some(core); 2]),
            "a worker and the executor"
        );
    });
}
