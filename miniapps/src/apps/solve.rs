//! Times and checks the solution of a general system.

use dlaf::{Op, Scalar};

use crate::check::{self, Operator};
use crate::input::blame_either;
use crate::{Description, Harness, Input, Miniapp, Pair, Result, RightHandSides};

#[derive(clap::Args)]
#[command(about = "Times the solution of A X = B, factoring included")]
#[command(mut_arg("input_file_b", |b| b.help("The right-hand sides B [default: a random one]")))]
pub(super) struct App {
    #[command(flatten)]
    pair: Pair,
    #[command(flatten)]
    sides: RightHandSides,
}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        self.pair.general()
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        harness.shape([['n', 'n'], ['n', 'k']], &[('k', Some(self.sides.nrhs))]);
        let (inputs, a) = ((harness.a(), harness.b()), harness.load::<T>(harness.a())?);
        for run in harness.runs() {
            let mut x = harness.load(inputs.1)?;
            let timed = harness.time(|grid| dlaf::solve(grid, Op::None, &a, &mut x).wait());
            let (seconds, condition) = timed.map_err(|error| blame_either(error, inputs))?;
            harness.report(&run, seconds, Description::of(&a));
            if run.last && condition * check::epsilon::<T>() > 1.0 {
                harness.remark(&format!(
                    "warning: A is singular to working precision: its condition number is about {condition:.1e}"
                ));
            }
            harness.conclude(&run, &x, |harness| {
                let (b, factors) = (harness.load(inputs.1)?, [&a, &x].map(Operator::plain));
                Ok(vec![check::backward_error(
                    &mut harness.grid,
                    &factors,
                    &[Operator::plain(&b)],
                )?])
            })?;
        }
        Ok(())
    }
}
