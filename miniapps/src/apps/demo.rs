//! Takes a generalized eigenproblem through its first three stages and then the whole solver, and
//! checks each.
//!
//! The built-in problem is the quantum harmonic oscillator in two dimensions, `H = −∇²/2 + r²/2`,
//! in a basis of Gaussians on a square lattice. They overlap, so it is `H·c = E·S·c`. The exact
//! energies are the whole numbers k from 1, each k times.

use dlaf::{Complex, EigenOptions, Grid, Matrix, PositiveDefinite, Scalar};

use super::reduction_to_band::verify;
use crate::check::{self, Operator};
use crate::{Band, Harness, Input, Miniapp, Pair, Result};

const STAGES: [&str; 4] = ["cholesky", "gen_to_std", "reduction_to_band", "gen_eigensolver"];
/// How many of the lowest eigenvalues are printed.
const SHOWN: usize = 10;
const SPACING: f64 = 0.35;
/// Each basis function is `exp(−EXPONENT·(r − centre)²)`, normalised.
const EXPONENT: f64 = 0.7 / (SPACING * SPACING);

/// Along each axis: the overlap of basis functions i and j, and their energy per unit of overlap.
fn integrals(order: usize, i: usize, j: usize) -> [(f64, f64); 2] {
    let side = (order as f64).sqrt().ceil() as usize;
    [(i % side, j % side), (i / side, j / side)].map(|(i, j)| {
        let [x, y] = [i, j].map(|index| (index as f64 - (side - 1) as f64 / 2.0) * SPACING);
        let (spread, middle) = (EXPONENT * (x - y).powi(2), (x + y) / 2.0);
        let (kinetic, potential) = (EXPONENT * (1.0 - spread), middle * middle + 0.25 / EXPONENT);
        // Far tails are cut off before they become subnormal numbers, which are slow.
        (if spread < 100.0 { (-spread / 2.0).exp() } else { 0.0 }, (kinetic + potential) / 2.0)
    })
}

fn overlap(order: usize, i: usize, j: usize) -> Complex<f64> {
    let [x, y] = integrals(order, i, j);
    (x.0 * y.0).into()
}

fn hamiltonian(order: usize, i: usize, j: usize) -> Complex<f64> {
    let [x, y] = integrals(order, i, j);
    (x.0 * y.0 * (x.1 + y.1)).into()
}

#[derive(clap::Args)]
#[command(about = "Solves A x = lambda B x, and checks each stage")]
#[command(mut_arg("matrix_size", |size| size.default_value("2500")))]
#[command(mut_arg("input_file_a", |a| a.requires("input_file_b").help("A [default: a quantum oscillator]")))]
#[command(mut_arg("input_file_b", |b| b.requires("input_file_a").help("B [default: its overlap matrix]")))]
pub(super) struct App {
    #[command(flatten)]
    pair: Pair,
    #[command(flatten)]
    band: Band,
}

/// Runs a call, and returns the start of its line.
fn timed<R>(
    harness: &mut Harness,
    name: &str,
    call: impl FnOnce(&mut Grid) -> dlaf::Result<R>,
) -> dlaf::Result<(String, R)> {
    let done = STAGES.iter().take_while(|&&stage| stage != name).count();
    harness.progress.count(done, STAGES.len());
    let timed = harness.traced_if(done + 1 == STAGES.len(), |harness| harness.time(call));
    timed.map(|(seconds, result)| (format!("{name:<18} {seconds:>8.3} s   "), result))
}

impl Miniapp for App {
    const REPEATS: bool = false;
    const RESULT: &str = "/evecs";

    fn inputs(&self) -> Vec<Input<'_>> {
        self.pair.inputs(hamiltonian, overlap).into()
    }

    fn run<T: Scalar>(&self, harness: &mut Harness) -> Result<()> {
        let ((input_a, input_b), uplo) = ((harness.a(), harness.b()), harness.uplo);
        let (a, b) = (harness.load::<T>(input_a)?, harness.load::<T>(input_b)?);
        let copy = |grid: &mut Grid, matrix: &Matrix<T>| {
            let copy = matrix.to_device(grid, matrix.device())?;
            copy.pending().wait().map(|()| copy)
        };
        let built_in = input_a.path.is_none();
        let problem = match built_in {
            true => "The 2D quantum harmonic oscillator in a basis of Gaussians".into(),
            false => format!("{} and {}", input_a.origin(), input_b.origin()),
        };
        let ((rows, cols), order, threads) =
            (harness.grid.shape(), harness.order, harness.threads());
        harness.say(&format!(
            "{problem}\norder {order}, {:?}, grid {rows}x{cols}, threads per rank: {threads}",
            T::TYPE
        ));

        // Each call is waited for here only so that it can be timed and checked by itself.
        let mut l = copy(&mut harness.grid, &b)?;
        let factored = timed(harness, "cholesky", |grid| dlaf::cholesky(grid, uplo, &mut l).wait());
        let (line, ()) = factored.map_err(|error| input_b.blame(error))?;
        let figures = check::cholesky(&mut harness.grid, uplo, &b, &l)?;
        harness.judge(&line, &figures);

        let mut c = copy(&mut harness.grid, &a)?;
        let standard =
            timed(harness, "gen_to_std", |grid| dlaf::gen_to_std(grid, uplo, &mut c, &l).wait());
        let (line, ()) = standard.map_err(|error| input_a.blame(error))?;
        let figures = check::gen_to_std(&mut harness.grid, uplo, [&a, &b, &l, &c])?;
        harness.judge(&line, &figures);

        let mut reduced = copy(&mut harness.grid, &c)?;
        let (line, q) = timed(harness, "reduction_to_band", |grid| {
            let q = dlaf::reduction_to_band(grid, uplo, &mut reduced, self.band.band_size);
            q.wait().map(|()| q)
        })?;
        let figures = verify(&mut harness.grid, (uplo, &c), (&q, &reduced), None)?;
        harness.judge(&line, &figures);

        // All stages in one call, from the factor on. Two matrices that are no longer needed serve again.
        let (mut z, options) = (reduced, EigenOptions::new().band_size(self.band.band_size));
        dlaf::copy(&mut harness.grid, &a, &mut c).wait()?;
        let (line, spectrum) = timed(harness, "gen_eigensolver", |grid| {
            dlaf::generalized_eigensolver(
                grid,
                uplo,
                &mut c,
                PositiveDefinite::Factor(&l),
                options,
                Some(&mut z),
            )
            .wait()
        })?;
        let problem = (Operator::Hermitian(uplo, &a), Some(Operator::Hermitian(uplo, &b)));
        let values = (spectrum.all_values(), spectrum.indices());
        let figures = check::eigenpairs(&mut harness.grid, problem, values, &z)?;
        harness.judge(&line, &figures);

        harness.say(if built_in { "lowest eigenvalues   exact" } else { "lowest eigenvalues" });
        let exact = (1..).flat_map(|k| std::iter::repeat_n(k, k));
        for (&value, exact) in spectrum.values().iter().zip(exact).take(SHOWN) {
            let (value, exact): (f64, _) =
                (value.into(), if built_in { format!(" {exact:>7}") } else { String::new() });
            harness.say(&if (1e-3..1e7).contains(&value.abs()) {
                format!("{value:>18.10}{exact}")
            } else {
                format!("{value:>18.10e}{exact}")
            });
        }
        harness.write_output(&z, Some(spectrum.values()))
    }
}
