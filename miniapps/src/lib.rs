//! The miniapps and their harness. They are compiled here, so that what they share is compiled
//! once. This is no interface for other programs.
#![allow(missing_docs, reason = "nothing here is an interface")]

pub mod apps;
pub mod check;
mod failure;
mod harness;
mod input;
mod options;
mod random;
mod report;
mod world;

use std::process::ExitCode;

use clap::{Args, Command, FromArgMatches};
use dlaf::{Complex, Runtime, Scalar, ScalarType};

pub use failure::{Failure, Result};
use harness::Harness;
use input::{Input, Pair, Single};
use options::{Band, Options, Rectangle, Runs, Selection};
pub use random::{random_general, random_hermitian, random_positive_definite, random_triangular};
use report::Description;
pub use world::{World, squarest_grid};

/// A routine's own options, and what to do with them.
trait Miniapp: Args {
    /// Whether it takes the options for several runs.
    const REPEATS: bool = true;
    /// The name of its result in an HDF5 file.
    const RESULT: &str = "/output";

    /// A, and B if there is one. Their files decide the order and the default type.
    fn inputs(&self) -> Vec<Input<'_>>;

    /// Does the runs.
    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()>;
}

/// The whole of a miniapp's `main`.
fn main<App: Miniapp>(name: &'static str) -> ExitCode {
    world::allow_running_without_a_launcher();
    tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().init();
    // The help lists a routine's own options first.
    let common = Options::augment_args(Command::new(name).next_display_order(100));
    let common = if App::REPEATS { Runs::augment_args(common) } else { common };
    let command = App::augment_args(common.next_display_order(0));
    let (arguments, ignored) = options::translate(&command, std::env::args_os());
    let local = arguments.iter().any(|argument| argument == "--local");
    let result = match command.try_get_matches_from(arguments) {
        Ok(matches) => launch::<App>(&matches, &ignored),
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => Err(Failure::from(error)),
    };
    let Err(failure) = result else { return ExitCode::SUCCESS };
    // Every rank has the same failure, so one prints it, and does so before MPI is finalized.
    if local || world_rank().is_none_or(|rank| rank == 0) {
        eprintln!("error: {failure}");
    }
    failure.status()
}

/// Starts MPI if the failure came before that.
fn world_rank() -> Option<usize> {
    let options = dlaf::RuntimeOptions::new().kernel(dlaf::Kernel::Portable);
    Runtime::with_options(options).and_then(|mut runtime| runtime.world_rank()).ok()
}

fn launch<App: Miniapp>(matches: &clap::ArgMatches, ignored: &[String]) -> Result<()> {
    let (app, options) = (App::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    let runs = if App::REPEATS { Runs::from_arg_matches(matches)? } else { Runs::ONCE };
    let mut harness = Harness::new((options, runs), app.inputs(), App::RESULT)?;
    ignored.iter().for_each(|option| harness.remark(&format!("note: ignoring {option}")));
    match harness.inspect_files()? {
        ScalarType::F32 => app.run::<f32>(&mut harness),
        ScalarType::ComplexF32 => app.run::<Complex<f32>>(&mut harness),
        ScalarType::ComplexF64 => app.run::<Complex<f64>>(&mut harness),
        _ => app.run::<f64>(&mut harness),
    }?;
    harness.verdict()
}
