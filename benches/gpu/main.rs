//! Times dlaf on one GPU beside cuSOLVER and cuBLAS, in interleaved pairs, with the data already on
//! the device. A missed target is only reported. A wrong result gives status 1, and no GPU status 2.

mod peer;

use std::num::NonZero;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, ValueEnum};
use dlaf::ndarray::{Array2, ShapeBuilder};
use dlaf::{BandSize, Grid, Matrix, Runtime, Tiling, Uplo};
use dlaf_miniapps::{random_hermitian, random_positive_definite};
use peer::Peer;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Arguments {
    /// What to time [default: all]
    routines: Vec<Routine>,
    #[arg(long, default_value = "20480")]
    order: NonZero<usize>,
    #[arg(long, default_value = "5")]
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

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Routine {
    Cholesky,
    GenToStd,
    Band,
}

impl Routine {
    /// The peer's name, and the least ratio of dlaf's speed to the peer's that meets the target.
    fn target(self) -> (&'static str, f64) {
        match self {
            Self::Cholesky => ("cusolverDnXpotrf", 1.0),
            Self::GenToStd => ("two cublasDtrsm", 1.5),
            Self::Band => ("cublasDgemm's rate", 0.4),
        }
    }

    /// The flops that dlaf and the peer are credited with. They differ only where the jobs do.
    fn flops(self, n: f64, band: f64) -> (f64, f64) {
        let cube = n * n * n;
        match self {
            Self::Cholesky => (cube / 3.0, cube / 3.0),
            Self::GenToStd => (cube, cube),
            Self::Band => ((4.0 * cube / 3.0 - 2.0 * n * n * band).max(0.0), 2.0 * cube),
        }
    }
}

/// dlaf's inputs on the device, in one tiling.
struct Inputs {
    a: Matrix<f64>,
    b: Matrix<f64>,
    factor: Matrix<f64>,
}

struct Run {
    seconds: f64,
    result: Matrix<f64>,
    band: Option<usize>,
}

fn copy(grid: &mut Grid, matrix: &Matrix<f64>) -> dlaf::Result<Matrix<f64>> {
    let copy = matrix.to_device(grid, matrix.device())?;
    copy.pending().wait().map(|()| copy)
}

impl Inputs {
    fn new(grid: &mut Grid, tiling: Tiling, a: &Array2<f64>, b: &Array2<f64>) -> Result<Self> {
        let a = Matrix::from_array_with(grid, tiling, a.view())?;
        let b = Matrix::from_array_with(grid, tiling, b.view())?;
        let mut factor = copy(grid, &b)?;
        dlaf::cholesky(grid, Uplo::Lower, &mut factor).wait()?;
        Ok(Self { a, b, factor })
    }

    fn run(&self, grid: &mut Grid, routine: Routine, wanted: BandSize) -> Result<Run> {
        let mut result = copy(grid, if routine == Routine::Cholesky { &self.b } else { &self.a })?;
        let (mut band, start) = (None, Instant::now());
        match routine {
            Routine::Cholesky => dlaf::cholesky(grid, Uplo::Lower, &mut result).wait(),
            Routine::GenToStd => {
                dlaf::gen_to_std(grid, Uplo::Lower, &mut result, &self.factor).wait()
            }
            Routine::Band => {
                let reflectors = dlaf::reduction_to_band(grid, Uplo::Lower, &mut result, wanted);
                band = Some(reflectors.band_size());
                reflectors.wait()
            }
        }?;
        Ok(Run { seconds: start.elapsed().as_secs_f64(), result, band })
    }
}

/// The trace and the Frobenius norm of the symmetric matrix that has `band` diagonals of `a` below
/// the main one. Band reduction keeps both.
fn checksums(a: &Array2<f64>, band: usize) -> [f64; 2] {
    let squares = a.columns().into_iter().enumerate().map(|(j, column)| {
        let below: f64 = column.iter().skip(j + 1).take(band).map(|entry| entry * entry).sum();
        column[j] * column[j] + 2.0 * below
    });
    [a.diag().sum(), squares.sum::<f64>().sqrt()]
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Prints one row of the table, and returns whether dlaf's last result has the `expected` checksums.
fn compare(
    (grid, inputs): (&mut Grid, &Inputs),
    peer: &mut Peer,
    (routine, band): (Routine, BandSize),
    pairs: usize,
    expected: [f64; 2],
) -> Result<bool> {
    let mut times = Vec::new();
    // The first pair is a warm-up, and the two sides take turns to go first.
    let last = loop {
        let early = times.len().is_multiple_of(2).then(|| peer.run(routine));
        let ours = inputs.run(grid, routine, band)?;
        times.push((ours.seconds, early.unwrap_or_else(|| peer.run(routine))?));
        if times.len() > pairs {
            break ours;
        }
    };
    let (times, n) = (&times[1..], last.result.size().0);
    let found = checksums(&last.result.to_local_array()?, last.band.unwrap_or(n));
    let right = (0..2).all(|at| (found[at] - expected[at]).abs() <= 1e-9 * expected[1]);
    if !right {
        eprintln!("error: the trace and norm of dlaf's result are {found:?}, not {expected:?}");
    }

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
        "{:<10} {:>5} {:>4} {seconds:>7.4} {:>7.2} {:>7.4} {ratio:>5.2} {:>5.2}-{:.2} {target:>6.2} \
         {verdict:<6} {name}",
        routine.to_possible_value().expect("none is hidden").get_name(),
        last.result.block_size().0,
        last.band.map_or("-".into(), |band| band.to_string()),
        flops / seconds / 1e12,
        median(times.iter().map(|pair| pair.1)),
        ratios().fold(f64::INFINITY, f64::min),
        ratios().fold(0.0, f64::max),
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

    let [a, b] = std::thread::scope(|scope| {
        let a = scope
            .spawn(|| Array2::from_shape_fn((n, n).f(), |(i, j)| random_hermitian(n, i, j).re));
        let b = Array2::from_shape_fn((n, n).f(), |(i, j)| random_positive_definite(n, i, j).re);
        [a.join().expect("the formula does not panic"), b]
    });
    let mut peer = Peer::new(&a, &b)?;
    let mut jobs = Vec::new();
    for &routine in Routine::value_variants() {
        if !arguments.routines.is_empty() && !arguments.routines.contains(&routine) {
            continue;
        }
        let (bands, expected) = if routine == Routine::Band {
            (&arguments.bands[..], checksums(&a, n))
        } else {
            peer.run(routine)?;
            (&[][..], checksums(&peer.result()?, n))
        };
        let bands = sweep(bands, BandSize::Exactly);
        jobs.extend(bands.into_iter().map(|band| ((routine, band), expected)));
    }

    println!("routine    block band  dlaf/s TFLOP/s  peer/s ratio      range target        peer");
    let mut right = true;
    for tiling in sweep(&arguments.blocks, |block| Tiling::new().block_size(block, block)) {
        let inputs = Inputs::new(grid, tiling, &a, &b)?;
        for &(job, expected) in &jobs {
            right &= compare((grid, &inputs), &mut peer, job, pairs, expected)?;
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
