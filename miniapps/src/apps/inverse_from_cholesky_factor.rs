//! Times and checks the inverse of a positive definite matrix from its factor.

use dlaf::Scalar;

use crate::check::{self, Operator};
use crate::harness::rival;
use crate::peers::Job;
use crate::{
    Description, Form, Harness, Input, Miniapp, Outline, Result, Single, random_triangular,
};

#[derive(clap::Args)]
#[command(about = "Times the inverse of a matrix from its Cholesky factor")]
#[command(mut_arg("input_file", |file| file.help("The factor, as .npy, .npz, Matrix Market, HDF5 or a table [default: a random one]")))]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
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
            let ours = |grid: &mut _, x: &mut _| dlaf::inverse_from_cholesky(grid, uplo, x);
            let seconds =
                harness.time_either((Job::InverseFromFactor, &mut x, None), ours, |error| {
                    input.blame(error)
                })?;
            harness.report(
                &run,
                seconds,
                Description::of(&x).flops(2.0 * n * n * n / 3.0).uplo("uplo", uplo),
            );
            harness.check(&run, |harness| {
                let (factor, grid) = (harness.load(input)?, &mut harness.grid);
                let factor = check::triangle(grid, (uplo, &factor), None)?;
                let ([l, adjoint], x) =
                    (check::halves(uplo, &factor), Operator::Hermitian(uplo, &x));
                Ok(vec![check::backward_error(grid, &[l, adjoint, x], &[])?])
            })?;
            harness.write_triangle(&run, Outline::HERMITIAN, x)?;
        }
        Ok(())
    }
}
