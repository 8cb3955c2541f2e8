//! Times and checks the QR factorization.

use std::path::PathBuf;

use dlaf::{Scalar, Uplo};

use crate::harness::rival;
use crate::peers::Job;
use crate::{Description, Harness, Input, Miniapp, Options, Result, Shape, Single, check};

#[derive(clap::Args)]
#[command(about = "Times the QR factorization")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    #[command(flatten)]
    shape: Shape,
    /// Where to write the thin Q
    #[arg(long, value_name = "F")]
    output_q: Option<PathBuf>,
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
        let further = (&self.output_q, "/q");
        harness.claim_further_file(further)?;
        for run in harness.runs() {
            let (mut both, needs_q) =
                (harness.load::<T>(input)?, run.checked || run.last && self.output_q.is_some());
            let mut q = needs_q.then(|| harness.zeros((m, m.min(n)))).transpose()?;
            let (seconds, reflectors) = if harness.has_rival() {
                (
                    harness.factor_by_rival(Job::Qr, [Some(&mut both), None, q.as_mut()])?.seconds,
                    None,
                )
            } else {
                let timed = harness.time(|grid| {
                    let reflectors = dlaf::qr(grid, &mut both);
                    reflectors.wait().map(|()| Some(reflectors))
                });
                timed.map_err(|error| input.blame(error))?
            };
            harness.report(
                &run,
                seconds,
                Description::of(&both).flops(2.0 * short * short * (long - short / 3.0)),
            );
            if let Some((reflectors, q)) = reflectors.zip(q.as_mut()) {
                dlaf::form_q(&mut harness.grid, &reflectors, &both, q).wait()?;
            }
            let mut r = both.part_mut(..m.min(n), ..)?;
            dlaf::keep_triangle(&mut harness.grid, Uplo::Upper, &mut r).wait()?;
            harness.conclude(&run, &r, |harness| {
                let a = harness.load(input)?;
                check::qr(&mut harness.grid, &a, [q.as_ref().expect("a check has it"), &r])
            })?;
            if let Some(q) = &q {
                harness
                    .write_further(&run, further, |file, grid, name| file.matrix(grid, name, q))?;
            }
        }
        Ok(())
    }
}
