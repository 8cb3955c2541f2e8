//! Times and checks the matrix product.

use dlaf::{Op, Scalar};

use crate::check::{self, Operator};
use crate::{Description, Harness, Input, Miniapp, Pair, Result, Shape, options};

#[derive(clap::Args)]
#[command(about = "Times the product A B")]
#[command(mut_arg("input_file_b", |b| b.help("The second factor B [default: a random one]")))]
pub(super) struct App {
    #[command(flatten)]
    pair: Pair,
    #[command(flatten)]
    shape: Shape,
    /// The columns of A and the rows of B, likewise
    #[arg(long, value_name = "N", value_parser = options::count::<0>)]
    k: Option<usize>,
}

impl Miniapp for App {
    fn inputs(&self) -> Vec<Input<'_>> {
        self.pair.general()
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let [m, n] = self.shape.given();
        let [(m, k), (_, n)] = harness.shape([['m', 'k'], ['k', 'n']], &[m, n, ('k', self.k)]);
        let (a, b) = (harness.load::<T>(harness.a())?, harness.load(harness.b())?);
        for run in harness.runs() {
            let mut c = harness.zeros((m, n))?;
            let (seconds, ()) = harness.time(|grid| {
                dlaf::multiply(grid, T::one(), (Op::None, &a), (Op::None, &b), T::zero(), &mut c)
                    .wait()
            })?;
            harness.report(
                &run,
                seconds,
                Description::of(&c).flops(2.0 * m as f64 * n as f64 * k as f64),
            );
            harness.conclude(&run, &c, |harness| {
                let factors = [&a, &b].map(Operator::plain);
                Ok(vec![check::backward_error(
                    &mut harness.grid,
                    &factors,
                    &[Operator::plain(&c)],
                )?])
            })?;
        }
        Ok(())
    }
}
