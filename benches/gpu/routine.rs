//! What is timed, how dlaf runs it, and how its result is judged.

use std::time::Instant;

use clap::ValueEnum;
use dlaf::ndarray::{Array1, Array2};
use dlaf::{BandSize, EigenOptions, Grid, Matrix, PositiveDefinite, Tiling, Uplo};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Routine {
    Eigensolver,
    Generalized,
    Cholesky,
    GenToStd,
    Band,
}

impl Routine {
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is hidden").get_name().into()
    }

    /// The peer's name, and the least ratio of dlaf's speed to the peer's that meets the target.
    pub fn target(self) -> (&'static str, f64) {
        match self {
            Self::Eigensolver => ("cusolverDnXsyevd", 2.0),
            Self::Generalized => ("cusolverDnDsygvd", 2.0),
            Self::Cholesky => ("cusolverDnXpotrf", 1.1),
            Self::GenToStd => ("two cublasDtrsm", 1.5),
            Self::Band => ("cublasDgemm's rate", 0.4),
        }
    }

    /// The flops that dlaf and the peer are credited with. They differ only where the jobs do.
    pub fn flops(self, n: f64, band: f64) -> (f64, f64) {
        let cube = n * n * n;
        match self {
            Self::Eigensolver => [20.0 * cube / 3.0; 2].into(),
            Self::Generalized => [9.0 * cube; 2].into(),
            Self::Cholesky => [cube / 3.0; 2].into(),
            Self::GenToStd => [cube; 2].into(),
            Self::Band => ((4.0 * cube / 3.0 - 2.0 * n * n * band).max(0.0), 2.0 * cube),
        }
    }

    pub fn gives_eigenpairs(self) -> bool {
        matches!(self, Self::Eigensolver | Self::Generalized)
    }
}

/// dlaf's inputs on the device, in one tiling.
pub struct Inputs {
    tiling: Tiling,
    a: Matrix<f64>,
    b: Matrix<f64>,
    factor: Matrix<f64>,
}

pub struct Run {
    pub seconds: f64,
    /// What the routine has left in its matrix, or the eigenvectors.
    pub result: Matrix<f64>,
    pub values: Vec<f64>,
    pub band: Option<usize>,
}

fn copy(grid: &mut Grid, matrix: &Matrix<f64>) -> dlaf::Result<Matrix<f64>> {
    let copy = matrix.to_device(grid, matrix.device())?;
    copy.pending().wait().map(|()| copy)
}

impl Inputs {
    pub fn new(grid: &mut Grid, tiling: Tiling, [a, b]: &[Array2<f64>; 2]) -> Result<Self> {
        let a = Matrix::from_array_with(grid, tiling, a.view())?;
        let b = Matrix::from_array_with(grid, tiling, b.view())?;
        let mut factor = copy(grid, &b)?;
        dlaf::cholesky(grid, Uplo::Lower, &mut factor).wait()?;
        Ok(Self { tiling, a, b, factor })
    }

    pub fn run(&self, grid: &mut Grid, routine: Routine, wanted: BandSize) -> Result<Run> {
        let mut a = copy(grid, if routine == Routine::Cholesky { &self.b } else { &self.a })?;
        let mut b = (routine == Routine::Generalized).then(|| copy(grid, &self.b)).transpose()?;
        let zeros = || Matrix::zeros_with(grid, a.size(), self.tiling);
        let mut z = routine.gives_eigenpairs().then(zeros).transpose()?;
        z.iter().try_for_each(|z| z.pending().wait())?;
        let band = (z.is_some() || routine == Routine::Band).then(|| wanted.for_matrix(&a));
        let (uplo, options) = (Uplo::Lower, EigenOptions::new().band_size(wanted));
        let (mut values, start) = (Vec::new(), Instant::now());
        match routine {
            Routine::Cholesky => dlaf::cholesky(grid, uplo, &mut a).wait()?,
            Routine::GenToStd => dlaf::gen_to_std(grid, uplo, &mut a, &self.factor).wait()?,
            Routine::Band => dlaf::reduction_to_band(grid, uplo, &mut a, wanted).wait()?,
            Routine::Eigensolver | Routine::Generalized => {
                let spectrum = match b.as_mut().map(PositiveDefinite::Matrix) {
                    None => dlaf::eigensolver(grid, uplo, &mut a, options, z.as_mut()),
                    Some(b) => {
                        dlaf::generalized_eigensolver(grid, uplo, &mut a, b, options, z.as_mut())
                    }
                };
                values = spectrum.wait()?.values().to_vec();
            }
        }
        Ok(Run { seconds: start.elapsed().as_secs_f64(), result: z.unwrap_or(a), values, band })
    }
}

/// The trace and the Frobenius norm of the symmetric matrix that has `band` diagonals of `a` below
/// the main one. Band reduction keeps both.
pub fn checksums(a: &Array2<f64>, band: usize) -> Vec<f64> {
    let squares = a.columns().into_iter().enumerate().map(|(j, column)| {
        let below: f64 = column.iter().skip(j + 1).take(band).map(|entry| entry * entry).sum();
        column[j] * column[j] + 2.0 * below
    });
    vec![a.diag().sum(), squares.sum::<f64>().sqrt()]
}

/// How far a result is from the `expected` checksums or eigenvalues, relative to the largest of them.
/// The eigenvectors are judged by their residual in one random combination of all.
pub fn error(
    routine: Routine,
    run: &Run,
    [a, b]: &[Array2<f64>; 2],
    expected: &[f64],
) -> Result<f64> {
    let result = run.result.to_local_array()?;
    let most =
        |x: &mut dyn Iterator<Item = f64>| x.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0);
    let distance = |found: &[f64], expected: &[f64]| {
        most(&mut found.iter().zip(expected).map(|(x, y)| x - y))
            / most(&mut expected.iter().copied())
    };
    if !routine.gives_eigenpairs() {
        return Ok(distance(&checksums(&result, run.band.unwrap_or(a.nrows())), expected));
    }
    let times = |matrix: &Array2<f64>, x: &Array1<f64>| {
        let mut sum = Array1::zeros(x.len());
        matrix.columns().into_iter().zip(x).for_each(|(column, &x)| sum.scaled_add(x, &column));
        sum
    };
    let weights = Array1::from_shape_fn(a.nrows(), |j| 1.5 + (j as f64).sin());
    let mut right = times(&result, &(Array1::from(run.values.clone()) * &weights));
    if routine == Routine::Generalized {
        right = times(b, &right);
    }
    let residual = distance(&times(a, &times(&result, &weights)).to_vec(), &right.to_vec());
    Ok(most(&mut [residual, distance(&run.values, expected)].into_iter()))
}
