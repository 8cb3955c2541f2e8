//! The miniapps and their harness. They are compiled here, so that what they share is compiled
//! once. This is no interface for other programs.
#![allow(missing_docs, reason = "nothing here is an interface")]

pub mod apps;
pub mod check;
mod dry;
mod ending;
mod failure;
mod harness;
mod input;
mod miniapp;
mod options;
pub mod peers;
mod random;
mod report;
mod shortage;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Command, FromArgMatches};
use dlaf::Runtime;
pub use failure::{Failure, Result};
use harness::{Harness, Outline};
use input::{Form, Input, Pair, Single};
use miniapp::Miniapp;
use options::{Band, Options, Rectangle, RightHandSides, Runs, Selection, Shape};
pub use random::{random_general, random_hermitian, random_positive_definite, random_triangular};
use report::Description;
pub use world::{World, squarest_grid};

/// The whole of a miniapp's `main`.
fn main<App: Miniapp>(name: &'static str) -> ExitCode {
    world::allow_running_without_a_launcher();
    let warnings = tracing_subscriber::fmt().with_writer(std::io::stderr).without_time();
    warnings.log_internal_errors(false).init();
    // The help lists a routine's own options first.
    let common = Options::augment_args(Command::new(name).next_display_order(100));
    let common = common
        .mut_arg("peer", |peer| peer.value_parser(App::PEERS.to_vec()).hide(App::PEERS.is_empty()));
    let common = common.mut_arg("peer_library", |library| library.hide(App::PEERS.is_empty()));
    let common = if App::REPEATS { Runs::augment_args(common) } else { common };
    let command = App::augment_args(common.next_display_order(0));
    let (arguments, ignored) = options::translate(&command, std::env::args_os());
    let local = arguments.iter().any(|argument| argument == "--local" || argument == "--dry-run");
    let mut runtime = None;
    let result = match command.try_get_matches_from(arguments) {
        Ok(matches) => launch::<App>(&matches, &ignored, &mut runtime),
        Err(help) if !help.use_stderr() => {
            let printed = Failure::of_printing(help.print());
            return World::new(true).conclude(printed.map_or(Ok(()), Err));
        }
        Err(error) => Err(Failure::from(error)),
    };
    let result = result.map_err(Failure::with_limits);
    if !local && runtime.is_none() && start_mpi().is_err() {
        return World::new(true).conclude(result.map_err(Failure::met_before_mpi));
    }
    World::new(local).conclude(result)
}

/// For a rank that has failed before it had a grid. The runtime's end tells any that wait for one.
fn start_mpi() -> dlaf::Result<()> {
    let options = dlaf::RuntimeOptions::new().kernel(dlaf::Kernel::Portable);
    Runtime::with_options(options.stall_warning(Duration::from_secs(60)))?.world_rank().map(drop)
}

/// Leaves its runtime behind, to be dropped when all ranks have concluded.
fn launch<App: Miniapp>(
    matches: &clap::ArgMatches,
    ignored: &[String],
    runtime: &mut Option<Runtime>,
) -> Result<()> {
    let (app, mut options) = (App::from_arg_matches(matches)?, Options::from_arg_matches(matches)?);
    let runs = if App::REPEATS { Runs::from_arg_matches(matches)? } else { Runs::ONCE };
    if let Some(folder) = &options.dry_run {
        return dry::record::<App>(matches, &options, folder);
    }
    if app.is_tall(&options) && options.grid_rows.is_none() {
        options.grid_cols.get_or_insert(1);
    }
    let mut harness = Harness::new((options, runs), app.inputs(), App::RESULT, None)?;
    ignored.iter().for_each(|option| harness.remark(&format!("note: ignoring {option}")));
    let result = catch_unwind(AssertUnwindSafe(|| harness.run(&app)));
    let block = harness.options.block_size;
    *runtime = Some(harness.leave());
    (result.unwrap_or_else(|_| Err(Failure::Computation("the miniapp has panicked".into()))))
        .map_err(|failure| failure.with_block_size(block))
}
