//! Times and checks the reduction to band form.

use dlaf::{Grid, Matrix, Reflectors, Scalar, Uplo};

use crate::check::{self, Figure, Operator};
use crate::{
    Band, Description, Harness, Input, Miniapp, Outline, Result, Single, random_hermitian,
};

#[derive(clap::Args)]
#[command(about = "Times the reduction to band form")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    #[command(flatten)]
    band: Band,
}

impl Miniapp for App {
    const RESULT: &str = "/band";

    fn inputs(&self) -> Vec<Input<'_>> {
        vec![self.file.input(random_hermitian)]
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let (input, uplo, n) = (harness.a(), harness.uplo, harness.order as f64);
        for run in harness.runs() {
            let mut reduced = harness.load::<T>(input)?;
            let timed = harness.time(|grid| {
                let q = dlaf::reduction_to_band(grid, uplo, &mut reduced, self.band.band_size);
                q.wait().map(|()| q)
            });
            let (seconds, q) = timed.map_err(|error| input.blame(error))?;
            let flops = 4.0 * n * n * n / 3.0 - 2.0 * n * n * q.band_size() as f64;
            harness.report(
                &run,
                seconds,
                Description::of(&reduced).flops(flops).band("band_size", q.band_size()),
            );
            harness.check(&run, |harness| {
                let a = harness.load(input)?;
                verify(&mut harness.grid, (uplo, &a), (&q, &reduced), None)
            })?;
            harness.write_triangle(&run, Outline::Band(q.band_size()), reduced)?;
        }
        Ok(())
    }
}

/// Checks a reduction of A, or with `vectors` its back-transformation.
pub(super) fn verify<T: Scalar>(
    grid: &mut Grid,
    (uplo, a): (Uplo, &Matrix<T>),
    (q, reduced): (&Reflectors<T>, &Matrix<T>),
    vectors: Option<[&Matrix<T>; 2]>,
) -> Result<Vec<Figure>> {
    let band = check::banded(grid, (uplo, reduced), q.band_size())?;
    let apply = |grid: &mut Grid, x: &mut Matrix<T>| {
        dlaf::back_transform_reduction_to_band(grid, q, reduced, x)
    };
    check::similarity(
        grid,
        (Operator::Hermitian(uplo, a), Operator::Hermitian(uplo, &band)),
        apply,
        vectors,
    )
}
