//! A self-consistent loop with Fermi occupations, in which no rank ever holds a whole matrix.
//!
//! Electrons hop around a ring whose sites have the energies +Δ and −Δ in turn. Each site also feels its
//! own density n, through the term U·(n − ½). The ring is half filled. The exact density is ½ ± δ, where
//! δ solves an equation in one unknown.
//!
//! ```sh
//! cargo build --release --example density_matrix
//! mpirun -n 6 target/release/examples/density_matrix
//! ```

use std::f64::consts::TAU;

use dlaf::{EigenOptions, Matrix, Runtime, Uplo};

const SITES: usize = 300;
const ELECTRONS: f64 = SITES as f64 / 2.0;
const DELTA: f64 = 0.5;
const U: f64 = 1.5;
const TEMPERATURE: f64 = 0.2;

fn sign(site: usize) -> f64 {
    if site.is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn hopping(i: usize, j: usize) -> f64 {
    if [1, SITES - 1].contains(&i.abs_diff(j)) { -1.0 } else { 0.0 }
}

fn fermi(energy: f64) -> f64 {
    1.0 / (1.0 + (energy / TEMPERATURE).exp())
}

/// Where a rising function crosses zero, between −10 and 10.
fn root(f: impl Fn(f64) -> f64) -> f64 {
    let halve = |(low, high): (f64, f64), _| match (low + high) / 2.0 {
        middle if f(middle) < 0.0 => (middle, high),
        middle => (low, middle),
    };
    (0..60).fold((-10.0, 10.0), halve).0
}

/// δ, and the sum of the occupied levels. With m = Δ + U·δ, the levels are ±√(4·cos²k + m²).
fn exact() -> (f64, f64) {
    let levels = |delta: f64| {
        (0..SITES)
            .map(move |k| (2.0 * (TAU * k as f64 / SITES as f64).cos()).hypot(DELTA + U * delta))
    };
    let excess = |level: f64| fermi(level) - 0.5;
    let response =
        |delta| levels(delta).map(|level| excess(level) / level).sum::<f64>() / SITES as f64;
    let delta = root(|delta| delta - (DELTA + U * delta) * response(delta));
    (delta, levels(delta).map(|level| level * excess(level)).sum())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut runtime = Runtime::new()?;
    let ranks = runtime.world_size()?;
    let rows = if ranks.is_multiple_of(2) { 2 } else { 1 };
    let mut grid = runtime.grid(rows, ranks / rows)?;
    let grid = &mut grid;

    let mut h = Matrix::from_fn(grid, (SITES, SITES), hopping)?;
    let (mut z, mut p) = (Matrix::zeros(grid, h.size())?, Matrix::zeros(grid, h.size())?);
    let mut density: Vec<_> = (0..SITES).map(|i| 0.5 + 0.1 * (i as f64).sin()).collect();

    for step in 1..=100 {
        let energies: Vec<_> =
            (0..SITES).map(|i| sign(i) * DELTA + U * (density[i] - 0.5)).collect();
        dlaf::set_diagonal(grid, &energies, &mut h);
        let mut work = h.try_clone(grid)?; // the solver destroys its matrix
        let all = EigenOptions::new();
        let spectrum = dlaf::eigensolver(grid, Uplo::Lower, &mut work, all, Some(&mut z)).wait()?;
        let levels = spectrum.values();

        let mu = root(|mu| levels.iter().map(|level| fermi(level - mu)).sum::<f64>() - ELECTRONS);
        dlaf::hermitian_function(grid, levels, &z, &mut p, |level| fermi(level - mu));
        let next = dlaf::diagonal(grid, &p).wait()?;

        // Every rank has the same bits, so all leave the loop at the same step.
        let change = next.iter().zip(&density).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        density.iter_mut().zip(&next).for_each(|(old, new)| *old = (*old + new) / 2.0);
        if change < 1e-12 {
            let (energy, count) =
                (dlaf::inner_product(grid, &p, &h).wait()?, dlaf::trace(grid, &p).wait()?);
            let (delta, exact_energy) = exact();
            if grid.rank() == 0 {
                println!("converged in {step} steps: energy {energy:.9}, exact {exact_energy:.9}");
            }
            assert!((energy - exact_energy).abs() < 1e-9 && (count - ELECTRONS).abs() < 1e-10);
            assert!(
                next.iter().enumerate().all(|(i, n)| (n - 0.5 - sign(i) * delta).abs() < 1e-11)
            );
            return Ok(());
        }
    }
    Err("the loop has not converged".into())
}
