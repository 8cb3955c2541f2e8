//! Times dlaf at its default settings beside its peers, in interleaved rounds, and prints a table.
//!
//! It runs on one rank per core. dlaf is timed as one process with all the threads, and on all the
//! ranks. The former is held against threaded LAPACK, and the latter against the fastest of ScaLAPACK
//! and ELPA, each at its best grid and block size. They are those of whichever library is loaded.
#![allow(unsafe_code)]

mod binding;
#[cfg(feature = "faer")]
mod faer;
mod lapack;
mod peak;
mod routine;
mod scalapack;
mod team;

use std::path::PathBuf;

use binding::Binding;
use clap::{Parser, ValueEnum};
use dlaf::{Complex, Runtime, Scalar};
use dlaf_miniapps::World;
use dlaf_miniapps::peers::{Peer, fortran, time};
use routine::{Routine, Size};
use team::{Team, share};

#[derive(Parser)]
struct Arguments {
    /// What to time [default: Cholesky, gen-to-std, band reduction and both eigensolvers]
    routines: Vec<Routine>,
    /// The order [default: from 3072 to 8192, by the routine]
    #[arg(long)]
    order: Option<usize>,
    /// The right-hand sides of a solve or a product [default: the order], or the columns of a tall QR
    #[arg(long)]
    columns: Option<usize>,
    /// The scalar types. All but d default to half the order.
    #[arg(long, value_delimiter = ',', default_value = "d", value_parser = ["s", "d", "c", "z"])]
    types: Vec<String>,
    /// What to hold dlaf against
    #[arg(long, default_value = "peers")]
    against: Against,
    /// dlaf's block size [default: its own choice]
    #[arg(long)]
    block: Option<usize>,
    #[arg(long, default_value = "5")]
    rounds: std::num::NonZero<usize>,
    /// The block sizes to try for the peers [default: 64,128,256; 32,64 for the eigensolvers;
    /// and all four below order 2000]
    #[arg(long, value_delimiter = ',')]
    peer_blocks: Vec<usize>,
    /// ELPA's shared library, without which ELPA is left out
    #[arg(long, value_name = "FILE")]
    elpa: Option<PathBuf>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Against {
    /// Threaded LAPACK in one process, and the fastest of ScaLAPACK and ELPA on the ranks
    Peers,
    /// Itself, with its own block size, and for all eigenpairs
    Defaults,
    /// Itself, with half the threads and on half the ranks
    Half,
    /// faer's Cholesky in f64
    #[cfg(feature = "faer")]
    Faer,
}

/// One run on fresh matrices.
#[derive(Clone, Copy)]
struct Sample {
    seconds: f64,
    /// A sum over the result's diagonal or its values, which shows that
    /// both sides did the same job.
    checksum: f64,
}

/// A name, and what all ranks call to get the same sample.
type Contestant<'a> = (String, Box<dyn Fn() -> Sample + 'a>);

impl Sample {
    /// A program that makes short calls makes many, so each sample of those is the median of a run.
    fn typical(mut run: impl FnMut() -> Self) -> Self {
        let first = run();
        let more = ((0.05 / first.seconds) as usize).min(20);
        let seconds = (0..more).map(|_| run().seconds).chain([first.seconds]);
        Self { seconds: median(seconds), ..first }
    }

    fn of<T: Scalar>(routine: Routine, seconds: f64, values: impl IntoIterator<Item = T>) -> Self {
        Self { seconds, checksum: values.into_iter().map(|value| routine.term(value)).sum() }
    }
}

/// The checksum of a matrix of which this rank has `rows` and `cols`, by columns, in `part`.
fn checksum<T: Scalar>(
    (routine, world): (Routine, &World),
    rows: &[usize],
    cols: &[usize],
    part: &[T],
) -> f64 {
    let on_diagonal = |(col, j): (usize, &usize)| {
        Some(routine.term(part[rows.binary_search(j).ok()? + col * rows.len()]))
    };
    let mut sum = [cols.iter().enumerate().filter_map(on_diagonal).sum()];
    world.sum(&mut sum);
    sum[0]
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Times each candidate once, and gives the places of the fastest few in the list.
fn fastest(candidates: &[Contestant], among: Vec<usize>, keep: usize) -> Vec<usize> {
    if among.len() <= keep {
        return among;
    }
    let mut timed: Vec<_> = among.into_iter().map(|k| (candidates[k].1().seconds, k)).collect();
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    timed.into_iter().take(keep).map(|(_, k)| k).collect()
}

/// Three significant digits.
fn rounded(seconds: f64) -> String {
    format!("{seconds:.*}", (2.0 - seconds.log10().floor()).max(0.0) as usize)
}

struct Benchmark {
    arguments: Arguments,
    /// One process, and all ranks.
    teams: [Team; 2],
    /// The same on half as many cores.
    halves: [Team; 2],
    world: World,
    elpa: Option<Peer>,
    rank: usize,
    ranks: usize,
    threads: usize,
}

impl Benchmark {
    /// Threaded LAPACK and the fastest distributed peer, as far as they have the routine.
    fn peers<T: Scalar>(&self, routine: Routine, size: Size) -> Vec<Contestant<'_>> {
        let &Self { ref arguments, ref world, rank, ranks, threads, .. } = self;
        let lapack = lapack::name(routine).map(|name| -> Contestant {
            let run = move || lapack::run::<T>(routine, size, ranks * threads);
            (fortran::spelt::<T>(name), Box::new(move || share((rank == 0).then(run))))
        });
        let blocks = match &arguments.peer_blocks[..] {
            [] if size.order < 2000 => &[32, 64, 128, 256][..],
            [] if routine.solves() || routine == Routine::Svd => &[32, 64],
            [] if routine == Routine::TallQr => &[16, 32, 64],
            [] if routine == Routine::Qr => &[32, 64, 128],
            [] => &[64, 128, 256],
            given => given,
        };
        let libraries = (world, self.elpa.as_ref());
        let candidates = |size| -> Vec<Contestant> {
            let all =
                scalapack::candidates::<T>(libraries, (routine, size), (ranks, threads), blocks);
            let bound = all.into_iter().map(|(name, run)| -> Contestant {
                let run = move || {
                    let _binding = Binding::new(rank, ranks);
                    run()
                };
                (name, Box::new(run))
            });
            bound.collect()
        };
        // A large problem's candidates are first tried on one of half the order.
        let is_large = size.columns > 2000 && blocks.iter().all(|&block| block < size.order / 2);
        let half = Size { order: size.order / 2, columns: size.columns / 2 };
        let (trials, mut all) = (candidates(if is_large { half } else { size }), candidates(size));
        let finalists = fastest(&trials, (0..trials.len()).collect(), 3);
        lapack
            .into_iter()
            .chain(fastest(&all, finalists, 1).pop().map(|k| all.swap_remove(k)))
            .collect()
    }

    /// Where there are two, the first is the like of one process, and the second that of the ranks.
    fn rivals<T: Scalar>(&self, routine: Routine, size: Size) -> Vec<Contestant<'_>> {
        match self.arguments.against {
            Against::Peers => self.peers::<T>(routine, size),
            Against::Defaults => {
                ours::<T>(&self.teams, (routine.in_full(), size, None), "defaults")
            }
            Against::Half => ours::<T>(&self.halves, (routine, size, self.arguments.block), "half"),
            #[cfg(feature = "faer")]
            Against::Faer if (routine, T::TYPE) == (Routine::Cholesky, f64::TYPE) => {
                let run = move || faer::cholesky(size.order, self.ranks * self.threads);
                vec![("faer".into(), Box::new(move || share((self.rank == 0).then(run))))]
            }
            #[cfg(feature = "faer")]
            Against::Faer => Vec::new(),
        }
    }

    /// Each contestant's seconds in each round, and the peak rate in each. The first round is a
    /// warm-up, and every other one goes backwards.
    fn race(&self, contestants: &[Contestant], tolerance: f64) -> (Vec<Vec<f64>>, Vec<f64>) {
        let (mut seconds, mut peaks) = (vec![Vec::new(); contestants.len()], Vec::new());
        let mut first = None;
        for round in 0..=self.arguments.rounds.get() {
            for turn in 0..contestants.len() {
                let index = if round % 2 == 0 { turn } else { contestants.len() - 1 - turn };
                let sample = contestants[index].1();
                let (found, expected) = (sample.checksum, *first.get_or_insert(sample.checksum));
                let agrees = (found - expected).abs() <= tolerance * expected.abs();
                assert!(agrees, "{} gives {found}, not {expected}", contestants[index].0);
                seconds[index].extend((round > 0).then_some(sample.seconds));
            }
            peaks.extend((round > 0).then(|| peak::measure(&self.world, self.threads)));
        }
        (seconds, peaks)
    }

    /// A row of the table, if the routine has a rival.
    fn compare<T: Scalar>(&self, routine: Routine, letter: &str) -> Option<String> {
        let Arguments { order, columns, block, .. } = self.arguments;
        let n = order.unwrap_or(routine.order() / if letter == "d" { 1 } else { 2 });
        let size = Size { order: n, columns: routine.columns(n, columns) };
        let mut contestants = ours::<T>(&self.teams, (routine, size, block), "dlaf");
        contestants.extend(self.rivals::<T>(routine, size));
        let (single, rivals) = (size_of::<T::Real>() == 4, 2..contestants.len());
        let (first, last) = (rivals.clone().next()?, rivals.end - 1);
        let (seconds, peaks) = self.race(&contestants, if single { 1e-2 } else { 1e-8 });

        let typical = |index: usize| median(seconds[index].iter().copied());
        let chosen = [first, last];
        let flops = routine.flops(n).filter(|_| size.columns == n).map(|flops| {
            flops * if fortran::is_complex::<T>() { 4.0 } else { 1.0 }
                / if single { 2.0 } else { 1.0 }
        });
        let cells = |team: usize| {
            let ratios = || seconds[chosen[team]].iter().zip(&seconds[team]).map(|(a, b)| a / b);
            let (low, high) =
                (ratios().fold(f64::INFINITY, f64::min), ratios().fold(0.0, f64::max));
            let of_peak = flops.map_or(String::new(), |flops| {
                let shares =
                    seconds[team].iter().zip(&peaks).map(|(time, peak)| flops / time / peak);
                format!(", {:.0}%", 100.0 * median(shares))
            });
            let (time, ratio) = (rounded(typical(team)), median(ratios()));
            format!("{time}{of_peak} | **{ratio:.2}** ({low:.2}–{high:.2})")
        };
        let rivals: Vec<_> = rivals
            .map(|index| format!("{} {}", rounded(typical(index)), contestants[index].0))
            .collect();
        let (name, rivals) = (routine.title(size), rivals.join("; "));
        let (ours, peak) = ([0, 1].map(cells).join(" | "), median(peaks) / 1e9);
        Some(format!("| {name} | {letter} | {n} | {ours} | {rivals} | {peak:.0} |"))
    }
}

fn ours<'t, T: Scalar>(
    teams: &'t [Team],
    (routine, size, block): (Routine, Size, Option<usize>),
    name: &str,
) -> Vec<Contestant<'t>> {
    let contestant = |team: &'t Team| -> Contestant<'t> {
        (name.into(), Box::new(move || team.run::<T>(routine, size, block)))
    };
    teams.iter().map(contestant).collect()
}

fn main() -> dlaf::Result<()> {
    let (arguments, mut runtime) = (Arguments::parse(), Runtime::new()?);
    let (rank, ranks) = (runtime.world_rank()?, runtime.world_size()?);
    // Its share of the cores is what each rank gets by default.
    runtime.grid(1, ranks)?;
    let threads = runtime.threads();
    let teams = |ranks| Ok([Team::new(1, ranks * threads)?, Team::new(ranks, threads)?]);
    let halves: dlaf::Result<[Team; 2]> = teams(ranks.div_ceil(2));
    let (halves, teams) = (halves?, teams(ranks)?);
    let (elpa, world) = (
        arguments.elpa.as_deref().map(|file| Peer::load_beside(file).expect("ELPA can be loaded")),
        World::new(false),
    );
    let benchmark = Benchmark { arguments, teams, halves, world, elpa, rank, ranks, threads };

    let say = |line: String| (rank == 0).then(|| println!("{line}"));
    let (ours, theirs) = (runtime.kernel(), lapack::library_name());
    say(format!(
        "{ranks} ranks with {threads} of the cores each, \
         dlaf kernel {ours}, peers on {theirs}\n\n\
         | Routine | Type | Order | One process, s | Ratio | {ranks} ranks, s | Ratio | Against, s | Peak |\n\
         |---|---|---|---|---|---|---|---|---|"
    ));
    let Arguments { routines, types, .. } = &benchmark.arguments;
    for letter in types {
        for &routine in if routines.is_empty() { &Routine::MAIN[..] } else { routines } {
            let compare = match letter.as_str() {
                "s" => Benchmark::compare::<f32>,
                "d" => Benchmark::compare::<f64>,
                "c" => Benchmark::compare::<Complex<f32>>,
                _ => Benchmark::compare::<Complex<f64>>,
            };
            compare(&benchmark, routine, letter).map(say);
        }
    }
    Ok(())
}
