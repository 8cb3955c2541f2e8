//! Times and checks the back-transformation from the band to the full matrix.

use std::ops::Range;

use dlaf::{Scalar, Side};

use super::reduction_to_band::verify;
use crate::{
    Band, Description, Form, Harness, Input, Miniapp, Pair, Rectangle, Result, Selection,
    random_general, random_hermitian,
};

#[derive(clap::Args)]
#[command(about = "Times the back-transformation of the reduction to band form")]
pub(super) struct App {
    #[command(flatten)]
    operands: Operands,
}

/// Those of either back-transformation.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
#[command(mut_arg("input_file_a", |a| a.help("The matrix to reduce, outside the timing [default: a random one]")))]
#[command(mut_arg("input_file_b", |b| b.help("The vectors to transform [default: random ones]")))]
pub(super) struct Operands {
    #[command(flatten)]
    pair: Pair,
    #[command(flatten)]
    rectangle: Rectangle,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pub band: Band,
}

impl Operands {
    pub fn inputs(&self, form: Form) -> Vec<Input<'_>> {
        self.pair.square_and_any((form, random_hermitian), random_general)
    }

    /// Sizes A and B, and returns which of the vectors are transformed.
    pub fn fit(&self, harness: &mut Harness) -> Result<Range<usize>> {
        harness.fit((self.rectangle, self.selection), Side::Left)
    }
}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        self.operands.inputs(Form::Hermitian)
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let columns = self.operands.fit(harness)?;
        let (a, b, uplo) = (harness.a(), harness.b(), harness.uplo);
        let mut reduced = harness.load::<T>(a)?;
        let q = dlaf::reduction_to_band(
            &mut harness.grid,
            uplo,
            &mut reduced,
            self.operands.band.band_size,
        );
        q.wait().map_err(|error| a.blame(error))?;
        let flops = 2.0
            * (harness.order.saturating_sub(q.band_size()) as f64).powi(2)
            * columns.len() as f64;
        for run in harness.runs() {
            let mut z = harness.load(b)?;
            let (seconds, ()) = harness
                .time(|grid| {
                    dlaf::back_transform_reduction_to_band(grid, &q, &reduced, &mut z).wait()
                })
                .map_err(|error| b.blame(error))?;
            harness.report(
                &run,
                seconds,
                Description::of(&z)
                    .flops(flops)
                    .range(columns.clone())
                    .band("band_size", q.band_size()),
            );
            harness.conclude(&run, &z, |harness| {
                let (a, before) = (harness.load(a)?, harness.load(b)?);
                verify(&mut harness.grid, (uplo, &a), (&q, &reduced), Some([&before, &z]))
            })?;
        }
        Ok(())
    }
}
