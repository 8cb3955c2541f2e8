//! Setting up the grid, and the loop of timed and checked runs.

mod counts;
mod operands;
mod outline;
mod output;
mod placement;
mod platform;
mod progress;
mod race;
pub mod rival;
mod structure;

use std::cell::{Cell, OnceCell};
use std::io::{self, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use counts::Counts;
use dlaf::measuring::{DryRun, record};
use dlaf::{Error, Grid, Matrix, RankOrder, Runtime, RuntimeOptions, Scalar, Uplo};
pub use outline::Outline;
pub use output::VALUES;
use placement::Seats;
use progress::Progress;
use rival::Rival;

use crate::check::Figure;
use crate::input::Stored;
use crate::options::{Backend, Run};
use crate::report::{Timing, on_one_line};
use crate::{Description, Failure, Input, Options, Result, Runs, World, squarest_grid};

/// Where dlaf would take a far larger one.
const PEER_BLOCK: usize = 64;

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
    /// The size of each input's file, if it has one.
    file_sizes: Vec<Option<(usize, usize)>>,
    /// The inputs whose files are in single precision.
    single_files: Vec<&'static str>,
    /// Those whose files have been examined.
    examined: Vec<(&'static str, Stored)>,
    result_dataset: &'static str,
    output_files: Vec<PathBuf>,
    /// For the first timed call, so that they do not bury an error in the options or the files.
    warnings: Vec<String>,
    failed_checks: usize,
    lost_line: OnceCell<Failure>,
    /// Whether the next timed call is the one whose timeline is written.
    is_traced: Rc<Cell<bool>>,
    /// Those of the last timed call.
    counts: Counts,
    rival: Option<Rival>,
    /// Its peak in the last timed call.
    rival_memory: Option<f64>,
    runtime: Runtime,
}

/// The runtime and the grid of a real run.
fn start(options: &Options, settings: RuntimeOptions) -> Result<(Runtime, Grid)> {
    let mut runtime = Runtime::with_options(settings)?;
    let ranks = if options.local { 1 } else { runtime.world_size()? };
    let rest = |given: usize| (ranks / given).max(1);
    let (rows, cols) = match (options.grid_rows, options.grid_cols) {
        (Some(rows), cols) => (rows, cols.unwrap_or(rest(rows))),
        (None, Some(cols)) => (rest(cols), cols),
        (None, None) => squarest_grid(ranks),
    };
    let grid = match options.local {
        true if (rows, cols) == (1, 1) => runtime.local_grid(),
        true => Err(Error::GridMismatch { rows, cols, ranks }),
        false => runtime.grid_with_order(rows, cols, RankOrder::ColumnMajor),
    }?;
    Ok((runtime, grid))
}

impl<'a> Harness<'a> {
    pub fn new(
        (mut options, runs): (Options, Runs),
        inputs: Vec<Input<'a>>,
        result_dataset: &'static str,
        dry: Option<DryRun>,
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
        if options.peer.is_some() {
            if options.backend == Backend::Gpu {
                return Err(Failure::Usage("--backend gpu: a peer runs on the host".into()));
            }
            options.block_size.get_or_insert(PEER_BLOCK);
        }
        let is_dry = dry.is_some();
        let (mut runtime, mut grid) = match dry {
            Some(dry) => dry.start(settings)?,
            None => start(&options, settings)?,
        };
        if options.backend == Backend::Gpu {
            let gpu = runtime
                .gpu(&mut grid)
                .map_err(|error| Failure::Usage(format!("--backend gpu: {error}")))?;
            grid.set_device(gpu);
        }
        let world = World::new(options.local || is_dry);
        let (rival, seats) =
            (Rival::of(&options, runtime.threads())?, Seats::gather(&world, runtime.threads()));
        let harness = Self {
            warnings: seats.warnings(),
            progress: Progress::new(grid.rank() == 0 && !is_dry),
            order: options.matrix_size,
            uplo: options.uplo.unwrap_or(Uplo::Lower),
            grid,
            world,
            options,
            runs,
            inputs,
            file_sizes: Vec::new(),
            single_files: Vec::new(),
            examined: Vec::new(),
            result_dataset,
            output_files: Vec::new(),
            failed_checks: 0,
            lost_line: OnceCell::new(),
            is_traced: Rc::new(Cell::new(true)),
            counts: Counts::default(),
            rival,
            rival_memory: None,
            runtime,
        };
        if harness.options.platform {
            harness.say_where(&seats);
        }
        Ok(harness)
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
        let is_traced = Rc::clone(&self.is_traced);
        self.runs.each().enumerate().map(move |(done, run)| {
            progress.count(done, all);
            is_traced.set(run.last);
            run
        })
    }

    fn begin_computing(&mut self) {
        for warning in std::mem::take(&mut self.warnings) {
            self.remark(&format!("warning: {warning}"));
        }
        self.progress.doing("computing");
    }

    /// The seconds that a call takes from when all ranks are ready, and its result.
    pub fn time<R>(
        &mut self,
        call: impl FnOnce(&mut Grid) -> dlaf::Result<R>,
    ) -> dlaf::Result<(f64, R)> {
        self.begin_computing();
        // What set-up and checks have recorded is thrown away.
        if self.options.trace.is_some() {
            self.grid.write_timeline("/dev/null")?;
        }
        self.world.barrier();
        let (before, start) = (Counts::so_far(&self.grid), Instant::now());
        let unwritten =
            |error| Error::System { reason: format!("cannot write a task graph: {error}") };
        let timed = record(&mut self.grid, call)
            .map_err(unwritten)?
            .map(|result| (start.elapsed().as_secs_f64(), result))?;
        self.counts = Counts::so_far(&self.grid).since(before);
        match self.options.trace.as_ref().filter(|_| self.is_traced.get()) {
            Some(file) => self.grid.write_timeline(file).map(|()| timed),
            None => Ok(timed),
        }
    }

    /// Writes the timeline of a timed call in `work` only if `wanted`, and only in the last run.
    pub fn traced_if<R>(&mut self, wanted: bool, work: impl FnOnce(&mut Self) -> R) -> R {
        let before = self.is_traced.replace(wanted && self.is_traced.get());
        let result = work(self);
        self.is_traced.set(before);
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
                let peak = self.rival_memory.unwrap_or_else(|| counts::memory("VmHWM"));
                self.say(&self.counts.line(&self.world, &self.grid, peak));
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

    /// Whether its matrices have no entries, and its calls are only written down.
    pub fn is_dry(&self) -> bool {
        self.options.dry_run.is_some()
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

    /// Prints a line on rank 0. If it is lost, the miniapp still writes its files, and then fails.
    pub fn say(&self, line: &str) {
        if let Some(failure) = Failure::of_printing(self.print(io::stdout(), line)) {
            self.lost_line.get_or_init(|| failure);
        }
    }

    /// The same on standard error, where no result goes.
    pub fn remark(&self, line: &str) {
        let _ = self.print(io::stderr(), &on_one_line(line));
    }

    fn print(&self, mut stream: impl Write, line: &str) -> io::Result<()> {
        match self.grid.rank() {
            0 if !self.is_dry() => self.progress.aside(|| writeln!(stream, "{line}")),
            _ => Ok(()),
        }
    }

    pub fn verdict(&mut self) -> Result<()> {
        match self.failed_checks {
            0 => self.lost_line.take().map_or(Ok(()), Err),
            count => Err(Failure::Computation(format!("{count} of the checks failed"))),
        }
    }
}
