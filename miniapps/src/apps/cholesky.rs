//! Times and checks the Cholesky factorization.

use dlaf::{Diagonal, Scalar};

use crate::harness::rival;
use crate::peers::Job;
use crate::{
    Description, Harness, Input, Miniapp, Outline, Result, Single, check, random_positive_definite,
};

#[derive(clap::Args)]
#[command(about = "Times the Cholesky factorization")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
}

impl Miniapp for App {
    const PEERS: &[&str] = rival::FACTORIZERS;

    fn inputs(&self) -> Vec<Input<'_>> {
        vec![self.file.input(random_positive_definite)]
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let (input, uplo, n) = (harness.a(), harness.uplo, harness.order as f64);
        for run in harness.runs() {
            let mut l = harness.load::<T>(input)?;
            let ours = |grid: &mut _, l: &mut _| dlaf::cholesky(grid, uplo, l);
            let seconds = harness
                .time_either((Job::Cholesky, &mut l, None), ours, |error| input.blame(error))?;
            harness.report(
                &run,
                seconds,
                Description::of(&l).flops(n * n * n / 3.0).uplo("UpLo", uplo),
            );
            harness.check(&run, |harness| {
                let a = harness.load(input)?;
                check::cholesky(&mut harness.grid, uplo, &a, &l)
            })?;
            harness.write_triangle(&run, Outline::Triangular(Diagonal::NonUnit), l)?;
        }
        Ok(())
    }
}
