//! Times and checks least squares.

use dlaf::Scalar;

use crate::input::blame_either;
use crate::{
    Description, Harness, Input, Miniapp, Options, Pair, Result, RightHandSides, Shape, check,
};

#[derive(clap::Args)]
#[command(about = "Times the least-squares solution of A X = B")]
#[command(mut_arg("input_file_b", |b| b.help("The right-hand sides B [default: a random one]")))]
pub(super) struct App {
    #[command(flatten)]
    pair: Pair,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    sides: RightHandSides,
}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        self.pair.general()
    }

    fn is_tall(&self, options: &Options) -> bool {
        self.shape.is_tall(options)
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let ([m, n], k) = (self.shape.given(), ('k', Some(self.sides.nrhs)));
        let [(m, n), (_, k)] = harness.shape([['m', 'n'], ['m', 'k']], &[m, n, k]);
        let (inputs, b) = ((harness.a(), harness.b()), harness.load::<T>(harness.b())?);
        for run in harness.runs() {
            let (mut a, mut x) = (harness.load(inputs.0)?, harness.zeros((n, k))?);
            let timed = harness.time(|grid| dlaf::least_squares(grid, &mut a, &b, &mut x).wait());
            let (seconds, rank) = timed.map_err(|error| blame_either(error, inputs))?;
            harness.report(&run, seconds, Description::of(&a));
            if run.last && rank < m.min(n) {
                harness.say(&format!("rank {rank} of {}", m.min(n)));
            }
            drop(a);
            harness.conclude(&run, &x, |harness| {
                let a = harness.load(inputs.0)?;
                check::least_squares(&mut harness.grid, [&a, &b, &x])
            })?;
        }
        Ok(())
    }
}
