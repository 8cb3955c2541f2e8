//! Times and checks the polar decomposition.

use std::path::PathBuf;

use dlaf::Scalar;

use crate::{Description, Harness, Input, Miniapp, Options, Result, Shape, Single, check};

#[derive(clap::Args)]
#[command(about = "Times the polar decomposition A = U H")]
pub(super) struct App {
    #[command(flatten)]
    file: Single,
    #[command(flatten)]
    shape: Shape,
    /// Where to write H
    #[arg(long, value_name = "F")]
    output_h: Option<PathBuf>,
}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        self.file.general()
    }

    fn is_tall(&self, options: &Options) -> bool {
        self.shape.is_tall(options)
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let [(_, n)] = harness.shape([['m', 'n']], &self.shape.given());
        let (input, further) = (harness.a(), (&self.output_h, "/h"));
        harness.claim_further_file(further)?;
        for run in harness.runs() {
            let (mut u, mut h) = (harness.load::<T>(input)?, harness.zeros((n, n))?);
            let timed = harness.time(|grid| dlaf::polar(grid, &mut u, Some(&mut h)).wait());
            harness.report(&run, timed.map_err(|error| input.blame(error))?.0, Description::of(&u));
            harness.conclude(&run, &u, |harness| {
                let a = harness.load(input)?;
                check::polar(&mut harness.grid, &a, [&u, &h])
            })?;
            harness.write_further(&run, further, |file, grid, name| file.matrix(grid, name, &h))?;
        }
        Ok(())
    }
}
