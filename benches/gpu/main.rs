//! Times dlaf on one GPU beside cuSOLVER and cuBLAS, in interleaved pairs, with the data already on
//! the device. A missed target is only reported. A wrong result gives status 1, and no GPU status 2.
//!
//! The memory is the most that dlaf's first run has added on the device, operands included, counted
//! in matrices. Only the first row starts with empty pools.

mod peer;
mod routine;

use std::num::NonZero;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use dlaf::ndarray::{Array2, Axis, ShapeBuilder, Zip};
use dlaf::{BandSize, Grid, Runtime, Tiling};
use dlaf_miniapps::{random_hermitian, random_positive_definite};
use peer::Peer;
use routine::{Inputs, Routine, checksums};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Arguments {
    /// What to time [default: all]
    routines: Vec<Routine>,
    #[arg(long, default_value = "20480")]
    order: NonZero<usize>,
    #[arg(long, default_value = "3")]
    pairs: NonZero<usize>,
    /// The block sizes to try [default: dlaf's own]
    #[arg(long, value_delimiter = ',')]
    blocks: Vec<NonZero<usize>>,
    /// The band sizes to try with each [default: dlaf's own]
    #[arg(long, value_delimiter = ',')]
    bands: Vec<NonZero<usize>>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Prints one row of the table, and returns whether dlaf's last result is right.
fn compare(
    (grid, inputs, matrices): (&mut Grid, &Inputs, &[Array2<f64>; 2]),
    peer: &mut Peer,
    (routine, band): (Routine, BandSize),
    pairs: usize,
) -> Result<bool> {
    // The first pair is a warm-up, and the two sides take turns to go first.
    let (warm_up, bytes) = peer.most_memory_during(|| inputs.run(grid, routine, band).map(drop))?;
    warm_up?;
    peer.run(routine)?;
    let mut times = Vec::new();
    let last = loop {
        let early = times.len().is_multiple_of(2).then(|| peer.run(routine));
        let ours = inputs.run(grid, routine, band)?;
        times.push((ours.seconds, early.unwrap_or_else(|| peer.run(routine))?));
        if times.len() == pairs {
            break ours;
        }
    };
    let n = last.result.size().0;
    let expected = match routine {
        Routine::Band => checksums(&matrices[0], n),
        Routine::Eigensolver | Routine::Generalized => peer.eigenvalues()?,
        Routine::Cholesky | Routine::GenToStd => checksums(&peer.result()?, n),
    };
    let error = routine::error(routine, &last, matrices, &expected)?;
    let right = error <= 1e-9;

    let (name, target) = routine.target();
    let (flops, peer_flops) = routine.flops(n as f64, last.band.unwrap_or(0) as f64);
    let ratios = || times.iter().map(|(ours, theirs)| (flops / ours) / (peer_flops / theirs));
    let (seconds, ratio) = (median(times.iter().map(|pair| pair.0)), median(ratios()));
    let verdict = match right {
        true if ratio >= target => "met",
        true => "missed",
        false => "WRONG",
    };
    println!(
        "{:<11} {:>5} {:>4} {seconds:>7.4} {:>7.2} {:>7.4} {ratio:>5.2} {:>5.2}-{:.2} {target:>6.2} \
         {verdict:<6} {error:5.0e} {:>6.1} {name}",
        routine.name(),
        last.result.block_size().0,
        last.band.map_or("-".into(), |band| band.to_string()),
        flops / seconds / 1e12,
        median(times.iter().map(|pair| pair.1)),
        ratios().fold(f64::INFINITY, f64::min),
        ratios().fold(0.0, f64::max),
        bytes as f64 / (8 * n * n) as f64,
    );
    Ok(right)
}

/// One setting for each size in a list, or dlaf's own if it is empty.
fn sweep<T: Default>(sizes: &[NonZero<usize>], setting: impl Fn(usize) -> T) -> Vec<T> {
    match sizes {
        [] => vec![T::default()],
        _ => sizes.iter().map(|size| setting(size.get())).collect(),
    }
}

fn benchmark(arguments: &Arguments) -> Result<bool> {
    let mut runtime = Runtime::new()?;
    let grid = &mut runtime.local_grid()?;
    let gpu = runtime.gpu_numbered(grid, 0)?;
    let (n, pairs) = (arguments.order.get(), arguments.pairs.get());
    println!("{gpu:?}, f64, order {n}, medians of {pairs} pairs");
    grid.set_device(gpu);

    let matrices = [random_hermitian, random_positive_definite].map(|formula| {
        let mut matrix = Array2::zeros((n, n).f());
        let share = n.div_ceil(std::thread::available_parallelism().map_or(1, NonZero::get));
        std::thread::scope(|scope| {
            for (part, mut columns) in matrix.axis_chunks_iter_mut(Axis(1), share).enumerate() {
                scope.spawn(move || {
                    Zip::indexed(&mut columns)
                        .for_each(|(i, j), entry| *entry = formula(n, i, part * share + j).re);
                });
            }
        });
        matrix
    });
    let mut peer = Peer::new(&matrices[0], &matrices[1])?;
    let mut jobs = Vec::new();
    for &routine in Routine::value_variants() {
        if arguments.routines.is_empty() || arguments.routines.contains(&routine) {
            let has_band = routine == Routine::Band || routine.gives_eigenpairs();
            let bands = sweep(if has_band { &arguments.bands } else { &[] }, BandSize::Exactly);
            jobs.extend(bands.into_iter().map(|band| (routine, band)));
        }
    }

    println!(
        "routine     block band  dlaf/s TFLOP/s  peer/s ratio      range target        error memory peer"
    );
    let mut right = true;
    for tiling in sweep(&arguments.blocks, |block| Tiling::new().block_size(block, block)) {
        let inputs = Inputs::new(grid, tiling, &matrices)?;
        for &job in &jobs {
            // The peer may refuse one routine at this order, and the other rows are still wanted.
            right &= compare((grid, &inputs, &matrices), &mut peer, job, pairs).unwrap_or_else(
                |error| {
                    println!("{:<11} failed: {error}", job.0.name());
                    false
                },
            );
        }
    }
    Ok(right)
}

fn main() -> ExitCode {
    match benchmark(&Arguments::parse()) {
        Ok(right) => ExitCode::from(u8::from(!right)),
        Err(error) => {
            eprintln!("error: {error}");
            let no_gpu = matches!(error.downcast_ref(), Some(dlaf::Error::Gpu { .. }));
            ExitCode::from(if no_gpu { 2 } else { 1 })
        }
    }
}
