//! Finds the slowest vibrations of a string, `K·x = λ·M·x` in linear finite elements.
//!
//! ```sh
//! cargo run --release --example generalized               # one process, no MPI
//! mpirun -n 6 target/release/examples/generalized 2 3     # a 2x3 grid
//! ```

use std::f64::consts::PI;

use dlaf::{EigenOptions, Matrix, PositiveDefinite, Runtime, Uplo};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shape: Vec<usize> =
        std::env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let mut runtime = Runtime::new()?;
    let mut grid = match shape[..] {
        [] => runtime.local_grid()?,
        [rows, cols] => runtime.grid(rows, cols)?,
        _ => return Err("give the grid's rows and columns, or nothing".into()),
    };

    let (n, count) = (1000, 5);
    let tridiagonal = |middle: f64, side: f64| {
        move |i: usize, j: usize| [middle, side, 0.0][i.abs_diff(j).min(2)]
    };
    let mut stiffness = Matrix::from_fn(&grid, (n, n), tridiagonal(2.0, -1.0))?;
    let mut mass = Matrix::from_fn(&grid, (n, n), tridiagonal(4.0, 1.0))?;
    let mut modes = Matrix::zeros(&grid, (n, count))?;

    // Each call returns at once, and takes each tile as soon as the one before is done with it.
    dlaf::cholesky(&mut grid, Uplo::Lower, &mut mass);
    let (factor, lowest) = (PositiveDefinite::Factor(&mass), EigenOptions::new().indices(0..count));
    let solving = dlaf::generalized_eigensolver(
        &mut grid,
        Uplo::Lower,
        &mut stiffness,
        factor,
        lowest,
        Some(&mut modes),
    );
    let spectrum = solving.wait()?; // a failure of either call surfaces here

    let modes = modes.to_array(&mut grid)?;
    for (k, (value, mode)) in spectrum.values().iter().zip(modes.columns()).enumerate() {
        let cosine = ((k + 1) as f64 * PI / (n + 1) as f64).cos();
        let exact = (1.0 - cosine) / (2.0 + cosine);
        let nodes = mode.windows(2).into_iter().filter(|pair| pair[0] * pair[1] < 0.0).count();
        if grid.rank() == 0 {
            println!("mode {k}: eigenvalue {value:.8e}, exact {exact:.8e}, {nodes} nodes");
        }
        assert!((value - exact).abs() < 1e-13 && nodes == k);
    }
    Ok(())
}
