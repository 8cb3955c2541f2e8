//! A dry run of a miniapp: one process builds the task graph of each rank, for the simulator.

use std::fs::File;
use std::num::NonZero;
use std::path::Path;

use clap::ArgMatches;
use clap::parser::ValueSource;
use dlaf::measuring::DryRun;

use crate::{Failure, Harness, Miniapp, Options, Result, Runs};

/// About what the tridiagonal form of a random dense matrix has in its large merges.
const PERCENT_DEFLATED: f64 = 10.0;
const MOST_RANKS: usize = 1 << 14;

/// Writes the graph of one run on each rank into a file that has the rank's number for its name.
pub fn record<App: Miniapp>(matches: &ArgMatches, options: &Options, folder: &Path) -> Result<()> {
    let is_given = |name: &&str| matches.value_source(name) == Some(ValueSource::CommandLine);
    let is_file = |name: &&str| ["input_", "output_", "trace"].iter().any(|x| name.starts_with(x));
    if let Some(name) = matches.ids().map(|id| id.as_str()).filter(is_file).find(is_given) {
        let option = name.replace('_', "-");
        return Err(Failure::Usage(format!("--{option}: a simulation reads and writes no matrix")));
    }
    let shape = (options.grid_rows.unwrap_or(1), options.grid_cols.unwrap_or(1));
    let ranks = shape.0.saturating_mul(shape.1);
    if ranks > MOST_RANKS {
        return Err(Failure::Usage(format!("a simulation has at most {MOST_RANKS} ranks")));
    }
    let deflation = options.percent_deflated.unwrap_or(PERCENT_DEFLATED) / 100.0;
    let one_rank = |rank: usize| {
        let (app, path) = (App::from_arg_matches(matches)?, folder.join(rank.to_string()));
        let file = File::create(&path)
            .map_err(|error| Failure::Usage(format!("{}: {error}", path.display())))?;
        let (settings, dry) =
            ((options.clone(), Runs::ONCE), DryRun { shape, rank, deflation, file });
        Harness::new(settings, app.inputs(), App::RESULT, Some(dry))?.run(&app)
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(ranks);
    std::thread::scope(|scope| {
        let share =
            |first| scope.spawn(move || (first..ranks).step_by(threads).try_for_each(one_rank));
        let shares: Vec<_> = (0..threads).map(share).collect();
        let panicked = |_| Err(Failure::Computation("the miniapp has panicked".into()));
        shares.into_iter().try_for_each(|share| share.join().unwrap_or_else(panicked))
    })
}
