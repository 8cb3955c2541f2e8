//! What the miniapps of the three eigensolvers share.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use dlaf::{EigenOptions, Matrix, PositiveDefinite, Scalar, Spectrum};

use crate::check::{self, Figure, Operator};
use crate::harness::VALUES;
use crate::input::blame_either;
use crate::peers::Job;
use crate::report::figure;
use crate::{Band, Description, Failure, Harness, Input, Result, Selection};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Eigenpairs {
    #[command(flatten)]
    selection: Selection,
    /// Compute no eigenvectors
    #[arg(long, conflicts_with = "output_file")]
    eigenvalues_only: bool,
    /// Where to write the eigenvalues, ascending: .npy, .mtx, .txt, .csv or .h5
    #[arg(long, value_name = "F")]
    output_eigenvalues: Option<PathBuf>,
    /// Also print the time of each stage
    #[arg(long)]
    stage_times: bool,
}

/// What a run has found, whoever did it.
pub struct Solved<T: Scalar> {
    seconds: f64,
    /// All of them, as far as they are known.
    values: Vec<T::Real>,
    stages: Vec<(&'static str, Duration)>,
}

impl<T: Scalar> From<(f64, Spectrum<T>)> for Solved<T> {
    fn from((seconds, spectrum): (f64, Spectrum<T>)) -> Self {
        Self {
            seconds,
            values: spectrum.all_values().to_vec(),
            stages: spectrum.stage_times().to_vec(),
        }
    }
}

impl Eigenpairs {
    /// Does the runs. `solve` makes fresh inputs, and returns the time that it took on them.
    pub fn run<T: Scalar>(
        &self,
        harness: &mut Harness,
        solve: impl Fn(
            &mut Harness,
            EigenOptions,
            Option<&mut Matrix<T>>,
        ) -> Result<(Description, Solved<T>)>,
        check: impl Fn(&mut Harness, (&[T::Real], Range<usize>), &Matrix<T>) -> Result<Vec<Figure>>,
    ) -> Result<()> {
        harness.claim_further_file((&self.output_eigenvalues, VALUES))?;
        let wanted = self.selection.of(harness.order)?;
        let (size, options) =
            ((harness.order, wanted.len()), EigenOptions::new().indices(wanted.clone()));
        for run in harness.runs() {
            let mut z = (!self.eigenvalues_only).then(|| harness.zeros(size)).transpose()?;
            let timed = options.time_stages(self.stage_times);
            let (description, Solved { seconds, values, stages }) =
                solve(harness, timed, z.as_mut())?;
            harness.report(&run, seconds, description);
            for (stage, time) in stages.iter().filter(|_| run.index.is_some()) {
                harness.say(&format!("    {stage:<21} {}s", figure(time.as_secs_f64())));
            }
            // Eigenvalues alone are checked with the vectors of a further run.
            if run.checked && z.is_none() {
                let further = harness.zeros(size)?;
                harness
                    .traced_if(false, |harness| solve(harness, options, Some(z.insert(further))))?;
            }
            if let Some(z) = &z {
                harness.check(&run, |harness| check(harness, (&values, wanted.clone()), z))?;
                if run.last {
                    harness.write_output(z, Some(&values[wanted.clone()]))?;
                }
            }
            let values = &values[wanted.clone()];
            harness.write_further(
                &run,
                (&self.output_eigenvalues, VALUES),
                |file, grid, name| file.vector(grid, name, values),
            )?;
        }
        Ok(())
    }

    /// The same for `A·x = λ·x` or `A·x = λ·B·x`.
    pub fn run_dense<T: Scalar>(
        &self,
        harness: &mut Harness,
        band: Band,
        (a, b): (Input, Option<Input>),
    ) -> Result<()> {
        let (uplo, wanted) = (harness.uplo, self.selection.of(harness.order)?);
        let load = |harness: &mut Harness| {
            Ok::<_, Failure>((harness.load::<T>(a)?, b.map(|b| harness.load(b)).transpose()?))
        };
        let solve = |harness: &mut Harness, options: EigenOptions, z: Option<&mut Matrix<T>>| {
            let ((mut matrix, mut metric), options) =
                (load(harness)?, options.band_size(band.band_size));
            let description = Description::of(&matrix).uplo("uplo", uplo).range(wanted.clone());
            if harness.has_rival() {
                let done = harness.solve_by_rival(
                    Job::Eigenpairs(wanted.clone()),
                    (&mut matrix, metric.as_mut()),
                    z,
                )?;
                return Ok((
                    description,
                    Solved { seconds: done.seconds, values: done.values, stages: Vec::new() },
                ));
            }
            let timed = harness.time(|grid| match metric.as_mut().map(PositiveDefinite::Matrix) {
                Some(b) => {
                    dlaf::generalized_eigensolver(grid, uplo, &mut matrix, b, options, z).wait()
                }
                None => dlaf::eigensolver(grid, uplo, &mut matrix, options, z).wait(),
            });
            let timed = timed.map_err(|error| blame_either(error, (a, b.unwrap_or(a))))?;
            Ok((description.band("bandsize", options.band_size_for(&matrix)), timed.into()))
        };
        self.run(harness, solve, |harness, values, z| {
            let (a, b) = load(harness)?;
            let problem =
                (Operator::Hermitian(uplo, &a), b.as_ref().map(|b| Operator::Hermitian(uplo, b)));
            check::eigenpairs(&mut harness.grid, problem, values, z)
        })
    }
}
