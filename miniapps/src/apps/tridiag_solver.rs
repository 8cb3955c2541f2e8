//! Times and checks the tridiagonal eigensolver.

use dlaf::measuring::for_each_entry;
use dlaf::{Complex, Error, Matrix, Scalar, Tridiagonal, Uplo};

use super::band_to_tridiag::dense;
use super::eigenpairs::Eigenpairs;
use crate::check::{self, Operator};
use crate::{
    Description, Failure, Form, Harness, Input, Miniapp, Result, Single, random_hermitian,
};

#[derive(clap::Args)]
#[command(about = "Times the eigensolver for a real symmetric tridiagonal matrix")]
#[command(mut_arg("input_dataset", |name| name.help("Its name in an HDF5 or .npz file [default: /tridiag]")))]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    #[command(flatten)]
    wanted: Eigenpairs,
}

impl Miniapp for App {
    const RESULT: &str = "/evecs";

    fn inputs(&self) -> Vec<Input<'_>> {
        let input = self.file.input(random_tridiagonal);
        vec![Input { form: Form::Tridiagonal, usual_dataset: "/tridiag", ..input }]
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let input = harness.a();
        let a = harness.load::<T>(input)?;
        let (t, description) = (extract(harness, input, &a)?, Description::of(&a).square());
        drop(a);
        self.wanted.run(
            harness,
            |harness, options, z| {
                let timed =
                    harness.time(|grid| dlaf::tridiagonal_eigensolver(grid, &t, options, z).wait());
                Ok((description.clone(), timed.map_err(|error| input.blame(error))?.into()))
            },
            |harness, values, z| {
                let t = dense(&harness.grid, &t, harness.tiling())?;
                check::eigenpairs(&mut harness.grid, (Operator::plain(&t), None), values, z)
            },
        )
    }
}

fn random_tridiagonal(order: usize, i: usize, j: usize) -> Complex<f64> {
    if i.abs_diff(j) <= 1 { random_hermitian(order, i, j).re.into() } else { Complex::ZERO }
}

/// The diagonal and its neighbour in the used triangle, on every rank.
fn extract<T: Scalar>(harness: &Harness, input: Input, a: &Matrix<T>) -> Result<Tridiagonal<T>> {
    let n = harness.order;
    // A place's distance from the diagonal, and its place along it.
    let (compact, uplo) = (input.has_diagonals_as_columns(a.size()), harness.uplo);
    let locate = |i: usize, j: usize| match compact {
        true => (i + j < n).then_some((j, i)),
        false => check::distance(uplo, i, j).map(|far| (far, i.min(j))),
    };
    let is_wide =
        |(i, j), entry| entry != Complex::ZERO && locate(i, j).is_some_and(|(far, _)| far > 1);
    if let Some((i, j)) = harness.find(a, is_wide)? {
        let (i, j) = if harness.is_mirrored(input) { (j, i) } else { (i, j) };
        return Err(Failure::Usage(format!(
            "{}: the matrix is not tridiagonal: entry ({i}, {j}), counting from 0, is not zero; \
             miniapp_eigensolver takes such a matrix",
            input.origin()
        )));
    }
    // In a dry run, zeros would have every merge deflate all.
    let (mut both, mut complex) = (vec![f64::from(u8::from(harness.is_dry())); 2 * n], false);
    for_each_entry(a, |(i, j), entry| {
        if let Some((far @ 0..=1, along)) = locate(i, j) {
            let entry = entry.to_complex();
            let imaginary = if far == 1 { entry.im } else { 0.0 };
            both[far * n + along] = if imaginary.is_finite() { entry.re } else { f64::NAN };
            complex |= imaginary != 0.0;
        }
    })?;
    harness.world.sum(&mut both);
    let mut places = (0..n).flat_map(|j| [(j, j), (j + 1, j)]);
    if let Some((i, j)) = places.find(|&(i, j)| !both[(i - j) * n + j].is_finite()) {
        let (row, col) = match uplo {
            _ if compact => (j, i - j),
            Uplo::Lower => (i, j),
            _ => (j, i),
        };
        return Err(input.blame(Error::NotFinite { matrix: "A".into(), row, col }));
    }
    if harness.world.any(complex) {
        let file = input.origin();
        return Err(Failure::Usage(format!(
            "{file}: the off-diagonal is not real; miniapp_eigensolver takes such a matrix"
        )));
    }
    let both: Vec<_> = both.into_iter().map(|entry| T::Real::from_complex(entry.into())).collect();
    Ok(Tridiagonal::new(&both[..n], &both[n..(2 * n).saturating_sub(1)])?)
}
