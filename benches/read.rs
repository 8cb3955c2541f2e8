//! Prints the seconds that all ranks take to read a file in `f64`. `scripts/bench-files.sh` runs it.

use std::time::Instant;

use dlaf::{FileInfo, Matrix, Runtime};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A plain `cargo bench` gives no file.
    let Some(path) = std::env::args().skip(1).find(|word| !word.starts_with("--")) else {
        return Ok(());
    };
    let mut runtime = Runtime::new()?;
    let ranks = runtime.world_size()?;
    let mut grid = runtime.grid(1, ranks)?;
    // This also lines the ranks up.
    FileInfo::read(&mut grid, &path)?;
    let start = Instant::now();
    let _matrix = Matrix::<f64>::read(&mut grid, &path)?;
    if grid.rank() == 0 {
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
