//! Times and checks a copy to another block size and back.

use dlaf::{Matrix, Scalar, Tiling};

use crate::check::Figure;
use crate::{
    Description, Failure, Form, Harness, Input, Miniapp, Result, Single, options, random_general,
};

#[derive(clap::Args)]
#[command(about = "Times a copy to another block size and back")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    /// The order of the other tiles
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = options::count::<1>)]
    block_size_dst: usize,
}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        vec![self.file.input(random_general).of_form(Form::Any)]
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let (input, tiling) =
            (harness.a(), Tiling::new().block_size(self.block_size_dst, self.block_size_dst));
        for run in harness.runs() {
            let a = harness.load::<T>(input)?;
            let [there, back] = [tiling, harness.tiling()]
                .map(|tiling| Matrix::zeros_with(&harness.grid, a.size(), tiling));
            let (mut there, mut back) = (there?, back?);
            let (seconds, ()) = harness.time(|grid| {
                dlaf::copy(grid, &a, &mut there);
                dlaf::copy(grid, &there, &mut back).wait()
            })?;
            harness.report(&run, seconds, Description::of(&a).destination(there.block_size()));
            harness.conclude(&run, &there, |harness| {
                // Each copy against the input made in its own layout, so that nothing is moved.
                let expected = harness.load(input.shaped(a.size(), tiling))?;
                let same = [same_bits(&there, &expected), same_bits(&back, &a)];
                if harness.world.any(same.iter().any(Result::is_err)) {
                    return Err(Failure::Computation("out of memory for the check".into()));
                }
                let wrong = harness.world.any(same.iter().any(|same| matches!(same, Ok(false))));
                Ok(vec![Figure::exact(wrong)])
            })?;
        }
        Ok(())
    }
}

/// Whether this rank's parts are the same, NaN included.
fn same_bits<T: Scalar>(x: &Matrix<T>, y: &Matrix<T>) -> Result<bool> {
    let bits = |entry: &T| [entry.to_complex().re.to_bits(), entry.to_complex().im.to_bits()];
    Ok(x.to_local_array()?.iter().map(bits).eq(y.to_local_array()?.iter().map(bits)))
}
