//! Times and checks the LU factorization.

use std::path::PathBuf;

use dlaf::Scalar;

use crate::harness::rival;
use crate::peers::Job;
use crate::{Description, Harness, Input, Miniapp, Options, Result, Shape, Single, check};

#[derive(clap::Args)]
#[command(about = "Times the LU factorization")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    #[command(flatten)]
    shape: Shape,
    /// Where to write the pivots, as 64-bit integers from 0
    #[arg(long, value_name = "F")]
    output_pivots: Option<PathBuf>,
}

impl Miniapp for App {
    const PEERS: &[&str] = rival::SCALAPACK;

    fn inputs(&self) -> Vec<Input<'_>> {
        self.file.general()
    }

    fn is_tall(&self, options: &Options) -> bool {
        self.shape.is_tall(options)
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let [(m, n)] = harness.shape([['m', 'n']], &self.shape.given());
        let (input, long, short) = (harness.a(), m.max(n) as f64, m.min(n) as f64);
        let further = (&self.output_pivots, "/pivots");
        harness.claim_further_file(further)?;
        for run in harness.runs() {
            let mut both = harness.load::<T>(input)?;
            let (seconds, pivots) = if harness.has_rival() {
                let done = harness.factor_by_rival(Job::Lu, [Some(&mut both), None, None])?;
                (done.seconds, done.pivots)
            } else {
                let timed = harness.time(|grid| {
                    let pivots = dlaf::lu(grid, &mut both);
                    Ok((pivots.rows()?, pivots.first_zero()?))
                });
                let (seconds, (rows, zero)) = timed.map_err(|error| input.blame(error))?;
                if let Some(index) = zero.filter(|_| run.last) {
                    harness.remark(&format!(
                        "note: A is singular: pivot {index}, counting from 0, is zero"
                    ));
                }
                (seconds, rows)
            };
            harness.report(
                &run,
                seconds,
                Description::of(&both).flops(short * short * (long - short / 3.0)),
            );
            harness.conclude(&run, &both, |harness| {
                let a = harness.load(input)?;
                check::lu(&mut harness.grid, &a, &both, &pivots)
            })?;
            harness.write_further(&run, further, |file, grid, name| {
                file.indices(grid, name, &pivots)
            })?;
        }
        Ok(())
    }
}
