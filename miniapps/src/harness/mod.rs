//! Setting up the grid, and the loop of timed and checked runs.

mod counts;
mod operands;
mod output;
mod placement;
mod progress;

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use dlaf::{Error, Grid, Matrix, RankOrder, Runtime, RuntimeOptions, Scalar, Uplo};

use crate::check::Figure;
use crate::options::{Backend, Run};
use crate::report::Timing;
use crate::{Description, Failure, Input, Options, Result, Runs, World, squarest_grid};
use counts::Counts;
use progress::Progress;

/// A running miniapp.
pub struct Harness<'a> {
    /// The grid of all ranks.
    pub grid: Grid,
    /// The same ranks, for the miniapp's own sums.
    pub world: World,
    pub options: Options,
    /// The order of the matrices.
    pub order: usize,
    pub uplo: Uplo,
    pub progress: Progress,
    runs: Runs,
    inputs: Vec<Input<'a>>,
    /// The size of the file of any shape.
    rectangle: Option<(usize, usize)>,
    result_dataset: &'static str,
    output_files: Vec<PathBuf>,
    /// For the first timed call, so that they do not bury an error in the options or the files.
    warnings: Vec<String>,
    failed_checks: usize,
    /// Those of the last timed call.
    counts: Counts,
    runtime: Runtime,
}

impl<'a> Harness<'a> {
    pub fn new(
        (options, runs): (Options, Runs),
        inputs: Vec<Input<'a>>,
        result_dataset: &'static str,
    ) -> Result<Self> {
        let mut settings = RuntimeOptions::new()
            .record_timeline(options.trace.is_some())
            .cuda_aware_mpi(options.cuda_aware_mpi);
        if let Some(threads) = options.threads {
            settings = settings.threads(threads);
        }
        if let Some(delay) = options.stall_warning {
            settings = settings.stall_warning(delay);
        }
        let mut runtime = Runtime::with_options(settings)?;
        let ranks = if options.local { 1 } else { runtime.world_size()? };
        let rest = |given: usize| (ranks / given).max(1);
        let (rows, cols) = match (options.grid_rows, options.grid_cols) {
            (Some(rows), cols) => (rows, cols.unwrap_or(rest(rows))),
            (None, Some(cols)) => (rest(cols), cols),
            (None, None) => squarest_grid(ranks),
        };
        let mut grid = match options.local {
            true if (rows, cols) == (1, 1) => runtime.local_grid(),
            true => Err(Error::GridMismatch { rows, cols, ranks }),
            false => runtime.grid_with_order(rows, cols, RankOrder::ColumnMajor),
        }?;
        if options.backend == Backend::Gpu {
            let gpu = runtime
                .gpu(&mut grid)
                .map_err(|error| Failure::Usage(format!("--backend gpu: {error}")))?;
            grid.set_device(gpu);
        }
        let world = World::new(options.local);
        Ok(Self {
            warnings: placement::warnings(&world, runtime.threads()),
            progress: Progress::new(grid.rank() == 0),
            order: options.matrix_size,
            uplo: options.uplo,
            grid,
            world,
            options,
            runs,
            inputs,
            rectangle: None,
            result_dataset,
            output_files: Vec::new(),
            failed_checks: 0,
            counts: Counts::default(),
            runtime,
        })
    }

    /// Leaves the grid, which tells any rank that waits in a call. Dropping the runtime would wait
    /// for the others, who may be waiting for this one elsewhere.
    pub fn leave(self) -> Runtime {
        self.runtime
    }

    /// The warm-ups, and then the timed runs.
    pub fn runs(&self) -> impl Iterator<Item = Run> + use<> {
        let (progress, all) =
            (self.progress.clone(), self.runs.nwarmups.saturating_add(self.runs.nruns));
        self.runs.each().enumerate().map(move |(done, run)| {
            progress.count(done, all);
            run
        })
    }

    /// The seconds that a call takes from when all ranks are ready, and its result.
    pub fn time<R>(
        &mut self,
        call: impl FnOnce(&mut Grid) -> dlaf::Result<R>,
    ) -> dlaf::Result<(f64, R)> {
        for warning in std::mem::take(&mut self.warnings) {
            self.remark(&format!("warning: {warning}"));
        }
        self.progress.doing("computing");
        // What set-up and checks have recorded is thrown away.
        if self.options.trace.is_some() {
            self.grid.write_timeline("/dev/null")?;
        }
        self.world.barrier();
        let (before, start) = (Counts::so_far(&self.grid), Instant::now());
        let timed = call(&mut self.grid).map(|result| (start.elapsed().as_secs_f64(), result))?;
        self.counts = Counts::so_far(&self.grid).since(before);
        self.options
            .trace
            .iter()
            .try_for_each(|file| self.grid.write_timeline(file))
            .map(|()| timed)
    }

    /// Has calls that are only timed in passing leave the timeline's file alone.
    pub fn untraced<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let file = self.options.trace.take();
        let result = work(self);
        self.options.trace = file;
        result
    }

    /// Prints a run's lines, unless it is a warm-up.
    pub fn report(&self, run: &Run, seconds: f64, description: Description) {
        if let Some(index) = run.index {
            let timing =
                Timing { index, seconds, grid: self.grid.shape(), threads: self.threads() };
            self.say(&description.line(&timing));
            if self.runs.csv {
                self.say(&description.csv(&timing, &self.runs.pp_info));
            }
            if self.options.counts {
                self.say(&self.counts.line(&self.world, &self.grid));
            }
        }
    }

    /// Checks a run, if that was asked for.
    pub fn check(
        &mut self,
        run: &Run,
        check: impl FnOnce(&mut Self) -> Result<Vec<Figure>>,
    ) -> Result<()> {
        if run.checked {
            self.progress.doing("checking");
            let figures = check(self)?;
            self.judge("", &figures);
        }
        Ok(())
    }

    /// The same, and after the last run writes its result to the output file.
    pub fn conclude<T: Scalar>(
        &mut self,
        run: &Run,
        result: &Matrix<T>,
        check: impl FnOnce(&mut Self) -> Result<Vec<Figure>>,
    ) -> Result<()> {
        self.check(run, check)?;
        if run.last { self.write_output(result, None) } else { Ok(()) }
    }

    /// The workers of this rank.
    pub fn threads(&self) -> usize {
        self.runtime.threads()
    }

    /// Prints a check's figures after `prefix`, with `PASSED` or `FAILED`.
    pub fn judge(&mut self, prefix: &str, figures: &[Figure]) {
        let failed = !figures.iter().all(Figure::passes);
        self.failed_checks += usize::from(failed);
        let figures = figures.iter().map(Figure::to_string).collect::<Vec<_>>().join(", ");
        self.say(&format!("{prefix}{figures}: {}", if failed { "FAILED" } else { "PASSED" }));
    }

    /// Prints a line on rank 0.
    pub fn say(&self, line: &str) {
        self.print(std::io::stdout(), line);
    }

    /// The same on standard error.
    pub fn remark(&self, line: &str) {
        self.print(std::io::stderr(), line);
    }

    fn print(&self, mut stream: impl Write, line: &str) {
        if self.grid.rank() == 0 {
            // A reader that has gone away must not stop one rank while the others go on.
            let _ = self.progress.aside(|| writeln!(stream, "{line}"));
        }
    }

    pub fn verdict(&self) -> Result<()> {
        match self.failed_checks {
            0 => Ok(()),
            count => Err(Failure::Computation(format!("{count} of the checks failed"))),
        }
    }
}
