//! Times and checks the singular value decomposition.

use std::path::PathBuf;

use dlaf::{Matrix, Scalar};

use crate::harness::rival;
use crate::peers::Job;
use crate::{Description, Harness, Input, Miniapp, Options, Result, Shape, Single, check};

#[derive(clap::Args)]
#[command(about = "Times the thin singular value decomposition")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    #[command(flatten)]
    shape: Shape,
    /// Compute no vectors
    #[arg(long, conflicts_with_all = ["output_file", "output_vh"])]
    values_only: bool,
    /// Where to write the singular values, descending
    #[arg(long, value_name = "F")]
    output_values: Option<PathBuf>,
    /// Where to write the right vectors, as the rows of their adjoint
    #[arg(long, value_name = "F")]
    output_vh: Option<PathBuf>,
}

impl Miniapp for App {
    const PEERS: &[&str] = rival::SCALAPACK;

    fn inputs(&self) -> Vec<Input<'_>> {
        self.file.general()
    }

    fn is_tall(&self, options: &Options) -> bool {
        self.shape.is_tall(options)
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        harness.shape([['m', 'n']], &self.shape.given());
        let [of_values, of_vh] = [(&self.output_values, "/values"), (&self.output_vh, "/vh")];
        [of_values, of_vh]
            .into_iter()
            .try_for_each(|further| harness.claim_further_file(further))?;
        for run in harness.runs() {
            let Decomposed { seconds, description, values, mut vectors } =
                decompose::<T>(harness, !self.values_only)?;
            harness.report(&run, seconds, description);
            // Values alone are checked with the vectors of a further run.
            if run.checked && vectors.is_none() {
                vectors = harness.traced_if(false, |harness| decompose(harness, true))?.vectors;
            }
            if let Some([u, vh]) = &vectors {
                harness.conclude(&run, u, |harness| {
                    let a = harness.load(harness.a())?;
                    check::svd(&mut harness.grid, &a, &values, [u, vh])
                })?;
                harness
                    .write_further(&run, of_vh, |file, grid, name| file.matrix(grid, name, vh))?;
            }
            harness.write_further(&run, of_values, |file, grid, name| {
                file.vector(grid, name, &values)
            })?;
        }
        Ok(())
    }
}

struct Decomposed<T: Scalar> {
    seconds: f64,
    description: Description,
    values: Vec<T::Real>,
    /// U and Vᴴ.
    vectors: Option<[Matrix<T>; 2]>,
}

/// One run on a fresh A.
fn decompose<T: Scalar>(harness: &mut Harness, with_vectors: bool) -> Result<Decomposed<T>> {
    let (input, mut a) = (harness.a(), harness.load::<T>(harness.a())?);
    let ((m, n), description) = (a.size(), Description::of(&a));
    let [u, vh] = [(m, m.min(n)), (m.min(n), n)]
        .map(|size| with_vectors.then(|| harness.zeros(size)).transpose());
    let (mut u, mut vh) = (u?, vh?);
    let (seconds, values) = if harness.has_rival() {
        let done = harness.factor_by_rival(Job::Svd, [Some(&mut a), u.as_mut(), vh.as_mut()])?;
        (done.seconds, done.values)
    } else {
        let timed = harness.time(|grid| dlaf::svd(grid, &mut a, u.as_mut(), vh.as_mut()).wait());
        timed.map_err(|error| input.blame(error))?
    };
    Ok(Decomposed { seconds, description, values, vectors: u.zip(vh).map(Into::into) })
}
