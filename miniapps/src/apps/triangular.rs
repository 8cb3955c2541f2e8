//! Times and checks the triangular solver, or the triangular multiplication.

use dlaf::{Diagonal, Op, Scalar, Side, Triangular};

use crate::check::{self, Operator};
use crate::harness::rival;
use crate::input::blame_either;
use crate::peers::Job;
use crate::{
    Description, Form, Harness, Input, Miniapp, Pair, Rectangle, Result, Selection, options,
    random_general, random_triangular,
};

#[derive(clap::Args)]
#[command(about = if SOLVE { "Times a triangular solve" } else { "Times a triangular multiplication" })]
#[command(mut_arg("input_file_a", |a| a.help("The triangle A [default: a random one]")))]
#[command(mut_arg("input_file_b", |b| b.help("The matrix B that it acts on [default: a random one]")))]
pub(super) struct App<const SOLVE: bool> {
    #[command(flatten)]
    pair: Pair,
    #[command(flatten)]
    rectangle: Rectangle,
    #[command(flatten)]
    selection: Selection,
    /// The side of B on which A stands
    #[arg(long, value_name = "L|R", default_value = "L", value_parser = options::side)]
    side: Side,
    /// Whether A is taken as it is, transposed, or also conjugated
    #[arg(long, value_name = "N|T|C", default_value = "N", value_parser = options::op)]
    op: Op,
    /// Whether the diagonal is the stored one (N), or counts as ones (U)
    #[arg(long, value_name = "N|U", default_value = "N", value_parser = options::diagonal)]
    diag: Diagonal,
}

impl<const SOLVE: bool> Miniapp for App<SOLVE> {
    const PEERS: &[&str] = rival::SCALAPACK;

    fn inputs(&self) -> Vec<Input<'_>> {
        self.pair.square_and_any((Form::Triangular, random_triangular), random_general)
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let columns = harness.fit((self.rectangle, self.selection), self.side)?;
        let (a, b, uplo) = (harness.a(), harness.b(), harness.uplo);
        let (matrix, how) = (
            harness.load::<T>(a)?,
            Triangular::new(uplo).side(self.side).op(self.op).diagonal(self.diag),
        );
        let routine = if SOLVE { dlaf::triangular_solve } else { dlaf::triangular_multiply };
        let op = match self.op {
            Op::None => "NoTrans",
            Op::Transpose => "Trans",
            _ => "ConjTrans",
        };
        let letters = [&format!("{:?}", self.side), op, &format!("{:?}", self.diag)]
            .map(|name| name.as_bytes()[0]);
        for run in harness.runs() {
            let mut x = harness.load(b)?;
            let job = Job::Triangular { solves: SOLVE, letters };
            let ours = |grid: &mut _, x: &mut _| routine(grid, how, T::one(), &matrix, x);
            let seconds = harness.time_either((job, &mut x, Some(&matrix)), ours, |error| {
                blame_either(error, (a, b))
            })?;
            let description = (Description::of(&x)
                .flops(harness.order as f64 * x.size().0 as f64 * x.size().1 as f64))
            .option("side", format_args!("{:?}", self.side))
            .uplo("uplo", uplo)
            .option("op", op)
            .option("diag", format_args!("{:?}", self.diag));
            harness.report(
                &run,
                seconds,
                if SOLVE { description.range(columns.clone()) } else { description },
            );
            harness.conclude(&run, &x, |harness| {
                let (before, grid) = (harness.load(b)?, &mut harness.grid);
                let a = check::triangle(grid, (uplo, &matrix), Some(self.diag))?;
                let (factor, product) = if SOLVE { (&x, &before) } else { (&before, &x) };
                let (a, factor) = (Operator::General(self.op, &a), Operator::plain(factor));
                let factors = if self.side == Side::Left { [a, factor] } else { [factor, a] };
                Ok(vec![check::backward_error(grid, &factors, &[Operator::plain(product)])?])
            })?;
        }
        Ok(())
    }
}
