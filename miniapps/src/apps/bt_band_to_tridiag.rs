//! Times and checks the back-transformation from the tridiagonal matrix to the band.

use dlaf::Scalar;

use super::band_to_tridiag::{dense, verify};
use super::bt_reduction_to_band::Operands;
use crate::{Description, Form, Harness, Input, Miniapp, Result};

#[derive(clap::Args)]
#[command(about = "Times the back-transformation of the reduction to tridiagonal form")]
pub(super) struct App {
    #[command(flatten)]
    operands: Operands,
}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        self.operands.inputs(Form::Band(self.operands.band.band_size))
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let columns = self.operands.fit(harness)?;
        let (input, b, uplo) = (harness.a(), harness.b(), harness.uplo);
        let a = harness.load::<T>(input)?;
        let band = self.operands.band.band_size.for_matrix(&a);
        let (t, q) = dlaf::band_to_tridiagonal(&mut harness.grid, uplo, &a, band);
        q.wait().map_err(|error| input.blame(error))?;
        let flops = 2.0 * (harness.order as f64).powi(2) * columns.len() as f64;
        for run in harness.runs() {
            let mut z = harness.load(b)?;
            let (seconds, ()) = harness
                .time(|grid| dlaf::back_transform_band_to_tridiagonal(grid, &q, &mut z).wait())
                .map_err(|error| b.blame(error))?;
            harness.report(
                &run,
                seconds,
                Description::of(&z).flops(flops).range(columns.clone()).band("band_size", band),
            );
            harness.conclude(&run, &z, |harness| {
                let (t, before) = (dense(&harness.grid, &t, harness.tiling())?, harness.load(b)?);
                verify(&mut harness.grid, (uplo, &a, band), (&q, &t), Some([&before, &z]))
            })?;
        }
        Ok(())
    }
}
