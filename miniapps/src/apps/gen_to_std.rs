//! Times and checks the reduction of a generalized eigenproblem to a standard one.

use dlaf::Scalar;

use crate::harness::rival;
use crate::peers::Job;
use crate::{
    Description, Harness, Input, Miniapp, Outline, Pair, Result, check, random_hermitian,
    random_positive_definite,
};

#[derive(clap::Args)]
#[command(about = "Times the reduction of A x = lambda B x to standard form")]
pub(super) struct App {
    #[command(flatten)]
    pair: Pair,
}

impl Miniapp for App {
    const PEERS: &[&str] = rival::SCALAPACK;

    fn inputs(&self) -> Vec<Input<'_>> {
        self.pair.inputs(random_hermitian, random_positive_definite).into()
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let (a, b) = (harness.a(), harness.b());
        let (mut l, uplo, n) = (harness.load::<T>(b)?, harness.uplo, harness.order as f64);
        dlaf::cholesky(&mut harness.grid, uplo, &mut l).wait().map_err(|error| b.blame(error))?;
        for run in harness.runs() {
            let mut c = harness.load(a)?;
            let (job, ours) =
                (Job::GenToStd { with_workspace: true }, |grid: &mut _, c: &mut _| {
                    dlaf::gen_to_std(grid, uplo, c, &l)
                });
            let seconds =
                harness.time_either((job, &mut c, Some(&l)), ours, |error| a.blame(error))?;
            harness.report(&run, seconds, Description::of(&c).flops(n * n * n).uplo("uplo", uplo));
            harness.check(&run, |harness| {
                let (a, b) = (harness.load(a)?, harness.load(b)?);
                check::gen_to_std(&mut harness.grid, uplo, [&a, &b, &l, &c])
            })?;
            harness.write_triangle(&run, Outline::HERMITIAN, c)?;
        }
        Ok(())
    }
}
