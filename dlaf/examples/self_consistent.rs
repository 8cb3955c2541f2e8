//! A self-consistent loop that factors B once: the ground state of `−ψ″/2 − g·ψ²·ψ = μ·ψ`.
//!
//! In linear finite elements each step is `H[ψ]·c = μ·S·c`, with the same overlap matrix S. The exact
//! solution is the soliton `ψ = (√g/2)·sech(g·x/2)`, with `μ = −g²/8`.
//!
//! ```sh
//! cargo build --release --example self_consistent
//! mpirun -n 4 target/release/examples/self_consistent
//! ```

use dlaf::{EigenOptions, Matrix, PositiveDefinite, Runtime, Uplo};

const N: usize = 400;
const SPACING: f64 = 24.0 / N as f64;
const G: f64 = 2.0;

fn overlap(i: usize, j: usize) -> f64 {
    [4.0, 1.0, 0.0][i.abs_diff(j).min(2)] * SPACING / 6.0
}

fn hamiltonian(density: &[f64], i: usize, j: usize) -> f64 {
    let kinetic = [1.0, -0.5, 0.0][i.abs_diff(j).min(2)] / SPACING;
    kinetic - G * (density[i] + density[j]) / 2.0 * overlap(i, j)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut runtime = Runtime::new()?;
    let ranks = runtime.world_size()?;
    let mut grid = runtime.grid(1, ranks)?;

    let mut s = Matrix::from_fn(&grid, (N, N), overlap)?;
    dlaf::cholesky(&mut grid, Uplo::Lower, &mut s).wait()?;
    let (mut h, mut c) = (Matrix::zeros(&grid, (N, N))?, Matrix::zeros(&grid, (N, 1))?);
    let position = |i: usize| (i as f64 - (N - 1) as f64 / 2.0) * SPACING;
    let mut density: Vec<_> = (0..N).map(|i| (-position(i).powi(2)).exp() / 2.0).collect();

    for step in 1..=100 {
        h.fill_with(|i, j| hamiltonian(&density, i, j)); // the solver has destroyed the last one
        let (s, lowest) = (PositiveDefinite::Factor(&s), EigenOptions::new().indices(0..1));
        let solving =
            dlaf::generalized_eigensolver(&mut grid, Uplo::Lower, &mut h, s, lowest, Some(&mut c));
        let mu = solving.wait()?.values()[0];

        // Every rank gets the same bits, so all leave the loop at the same step.
        let next: Vec<_> =
            dlaf::row_sums(&mut grid, &c).wait()?.iter().map(|psi| psi * psi).collect();
        let change = next.iter().zip(&density).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        density = next;
        if change < 1e-7 {
            let exact = -G * G / 8.0;
            if grid.rank() == 0 {
                println!("converged in {step} steps: mu = {mu:.5}, exact {exact:.5}");
            }
            assert!((mu - exact).abs() < SPACING * SPACING);
            return Ok(());
        }
    }
    Err("the loop has not converged".into())
}
