//! Times and checks the reduction of a band to tridiagonal form.

use dlaf::{Grid, Matrix, Scalar, Tiling, Tridiagonal, TridiagonalReflectors, Uplo};

use crate::check::{self, Figure, Operator};
use crate::{Band, Description, Form, Harness, Input, Miniapp, Result, Single, random_hermitian};

#[derive(clap::Args)]
#[command(about = "Times the reduction of a band matrix to tridiagonal form")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    #[command(flatten)]
    band: Band,
}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        vec![self.file.input(random_hermitian).of_form(Form::Band(self.band.band_size))]
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let (input, uplo, n) = (harness.a(), harness.uplo, harness.order as f64);
        let a = harness.load::<T>(input)?;
        let band = self.band.band_size.for_matrix(&a);
        for run in harness.runs() {
            let timed = harness.time(|grid| {
                let (t, q) = dlaf::band_to_tridiagonal(grid, uplo, &a, band);
                q.wait().map(|()| (t, q))
            });
            let (seconds, (t, q)) = timed.map_err(|error| input.blame(error))?;
            let description = Description::of(&a).flops(6.0 * n * n * n.min(band as f64));
            harness.report(&run, seconds, description.uplo("uplo", uplo).band("band_size", band));
            if run.checked || (run.last && harness.options.output_file.is_some()) {
                let t = dense(&harness.grid, &t, harness.tiling())?;
                harness.conclude(&run, &t, |harness| {
                    verify(&mut harness.grid, (uplo, &a, band), (&q, &t), None)
                })?;
            }
        }
        Ok(())
    }
}

pub(super) fn dense<T: Scalar>(
    grid: &Grid,
    t: &Tridiagonal<T>,
    tiling: Tiling,
) -> Result<Matrix<T>> {
    let (diagonal, off_diagonal) = t.entries()?;
    let entry = |i: usize, j: usize| {
        [&diagonal, &off_diagonal].get(i.abs_diff(j)).map_or(0.0, |line| line[i.min(j)].into())
    };
    Ok(Matrix::from_fn_with(grid, (diagonal.len(), diagonal.len()), tiling, |i, j| {
        T::from_complex(entry(i, j).into())
    })?)
}

/// Checks a reduction of the band of A to T, or with `vectors` its back-transformation.
pub(super) fn verify<T: Scalar>(
    grid: &mut Grid,
    (uplo, a, band): (Uplo, &Matrix<T>, usize),
    (q, t): (&TridiagonalReflectors<T>, &Matrix<T>),
    vectors: Option<[&Matrix<T>; 2]>,
) -> Result<Vec<Figure>> {
    let band = check::banded(grid, (uplo, a), band)?;
    let apply =
        |grid: &mut Grid, x: &mut Matrix<T>| dlaf::back_transform_band_to_tridiagonal(grid, q, x);
    check::similarity(grid, (Operator::Hermitian(uplo, &band), Operator::plain(t)), apply, vectors)
}
