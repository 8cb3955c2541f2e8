//! Times and checks the inverse of a triangular matrix.

use dlaf::{Diagonal, Scalar};

use crate::check::{self, Operator};
use crate::harness::rival;
use crate::peers::Job;
use crate::{
    Description, Form, Harness, Input, Miniapp, Outline, Result, Single, options, random_triangular,
};

#[derive(clap::Args)]
#[command(about = "Times the inverse of a triangular matrix")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    /// Whether the diagonal is the stored one (N), or counts as ones (U)
    #[arg(long, value_name = "N|U", default_value = "N", value_parser = options::diagonal)]
    diag: Diagonal,
}

impl Miniapp for App {
    const PEERS: &[&str] = rival::SCALAPACK;

    fn inputs(&self) -> Vec<Input<'_>> {
        vec![self.file.input(random_triangular).of_form(Form::Triangular)]
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let (input, uplo, n) = (harness.a(), harness.uplo, harness.order as f64);
        for run in harness.runs() {
            let mut x = harness.load::<T>(input)?;
            let job = Job::TriangularInverse(format!("{:?}", self.diag).as_bytes()[0]);
            let ours = |grid: &mut _, x: &mut _| dlaf::triangular_inverse(grid, uplo, self.diag, x);
            let seconds =
                harness.time_either((job, &mut x, None), ours, |error| input.blame(error))?;
            let description = Description::of(&x).flops(n * n * n / 3.0).uplo("uplo", uplo);
            harness.report(
                &run,
                seconds,
                description.csv_option("diag", format_args!("{:?}", self.diag)),
            );
            harness.check(&run, |harness| {
                let (a, grid) = (harness.load(input)?, &mut harness.grid);
                let [a, x] =
                    [&a, &x].map(|matrix| check::triangle(grid, (uplo, matrix), Some(self.diag)));
                Ok(vec![check::backward_error(
                    grid,
                    &[Operator::plain(&a?), Operator::plain(&x?)],
                    &[],
                )?])
            })?;
            harness.write_triangle(&run, Outline::Triangular(self.diag), x)?;
        }
        Ok(())
    }
}
