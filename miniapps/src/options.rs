//! The command line, which is DLA-Future's.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, Args, Command, ValueEnum};
use dlaf::{BandSize, Diagonal, Op, ScalarType, Side, Uplo};

use crate::{Failure, Result};

/// The options that all miniapps have.
#[derive(Args, Clone, Debug)]
#[command(args_override_self = true, allow_negative_numbers = true, version, about = None, long_about = None)]
pub struct Options {
    /// The order of the matrix, unless it comes from a file
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = count::<0>)]
    pub matrix_size: usize,
    /// The order of a tile [default: chosen for speed]
    #[arg(long, value_name = "N", value_parser = count::<1>)]
    pub(crate) block_size: Option<usize>,
    /// Process rows; ranks are in column-major order [default: chosen from the rank count]
    #[arg(long, value_name = "P", value_parser = count::<1>)]
    pub(crate) grid_rows: Option<usize>,
    /// Process columns [default: chosen from the rank count]
    #[arg(long, value_name = "Q", value_parser = count::<1>)]
    pub(crate) grid_cols: Option<usize>,
    /// Run in one process, without MPI
    #[arg(long)]
    pub(crate) local: bool,
    /// The scalar type [default: the input file's, else d]
    #[arg(long = "type", value_name = "s|d|c|z", value_parser = scalar_type)]
    pub(crate) scalar: Option<ScalarType>,
    /// The only triangle that is read [default: L, but a file must be Hermitian or have one triangle]
    #[arg(long, value_name = "L|U", value_parser = uplo)]
    pub uplo: Option<Uplo>,
    /// Where the routine runs; the default is mc, the processor
    #[arg(long, default_value = "default", ignore_case = true)]
    pub(crate) backend: Backend,
    /// Hand MPI the GPU's memory, in place of pinned copies on the host
    #[arg(long)]
    pub(crate) cuda_aware_mpi: bool,
    /// Workers per rank [default: the rank's share of the cores it may use]
    #[arg(long, value_name = "N", visible_alias = "pika:threads", value_parser = count::<1>)]
    pub(crate) threads: Option<usize>,
    /// Where to write the matrix that the routine leaves, or the eigenvectors: .npy, .mtx, .txt, .csv or .h5
    #[arg(long, value_name = "F")]
    pub(crate) output_file: Option<PathBuf>,
    /// Where to write a timeline of the last timed call, which Perfetto opens
    #[arg(long, value_name = "F")]
    pub(crate) trace: Option<PathBuf>,
    /// Print each timed call's tasks, messages and bytes, and the peak memory, per rank
    #[arg(long)]
    pub(crate) counts: bool,
    /// First print where it runs: hosts, processor, GPU, kernel, MPI, BLAS, binding and version
    #[arg(long)]
    pub(crate) platform: bool,
    /// Time and check another library in dlaf's place, on the host
    #[arg(long, value_name = "NAME", requires = "peer_library", conflicts_with_all = ["local", "trace", "dry_run"])]
    pub(crate) peer: Option<String>,
    /// A shared library that has it, or links it
    #[arg(long, value_name = "F", requires = "peer")]
    pub(crate) peer_library: Option<PathBuf>,
    /// For scripts/sweep.sh: compute nothing, and print the order and the type that the files give
    #[arg(long, hide = true)]
    pub(crate) inspect: bool,
    /// Say what a call is waiting for when it has stood still this long [default: DLAF_STALL_WARNING, or 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) stall_warning: Option<Duration>,
    /// For scripts/simulate.sh: compute nothing, and write each rank's task graph into this folder
    #[arg(long, value_name = "FOLDER", hide = true)]
    pub(crate) dry_run: Option<PathBuf>,
    /// The percentage of the eigenpairs that a dry run takes each merge to deflate
    #[arg(long, hide = true, requires = "dry_run", value_parser = percentage)]
    pub(crate) percent_deflated: Option<f64>,
}

/// How often to run, and what to say of each run.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct Runs {
    /// Timed runs
    #[arg(long, value_name = "N", default_value = "1", value_parser = count::<1>)]
    pub(crate) nruns: usize,
    /// Untimed runs before them
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count::<0>)]
    pub(crate) nwarmups: usize,
    /// Which timed runs are checked
    #[arg(long, default_value = "none", ignore_case = true)]
    pub(crate) check_result: Checks,
    /// Also print each run as comma-separated keys and values
    #[arg(long)]
    pub(crate) csv: bool,
    /// Text to append to each of those lines
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    pub(crate) pp_info: String,
}

impl Runs {
    pub const ONCE: Self = Self {
        nruns: 1,
        nwarmups: 0,
        check_result: Checks::None,
        csv: false,
        pp_info: String::new(),
    };

    /// The warm-ups, and then the timed runs.
    pub fn each(&self) -> impl Iterator<Item = Run> + use<> {
        let &Self { nruns, nwarmups, check_result, .. } = self;
        (0..nwarmups).map(|_| None).chain((0..nruns).map(Some)).map(move |index| {
            let last = index == Some(nruns - 1);
            let checked = match check_result {
                Checks::None => false,
                Checks::Last => last,
                Checks::All => index.is_some(),
            };
            Run { index, last, checked }
        })
    }
}

/// One run of a routine.
pub struct Run {
    /// A warm-up has none.
    pub index: Option<usize>,
    pub last: bool,
    pub checked: bool,
}

/// The option of band reduction and the stages after it.
#[derive(Args, Clone, Copy, Debug)]
#[command(about = None, long_about = None)]
pub struct Band {
    /// Diagonals on each side of the main one; -1 chooses for speed
    #[arg(long, value_name = "N", default_value = "-1", value_parser = band_size)]
    #[arg(visible_aliases = ["b", "dlaf:eigensolver-min-band"])]
    pub band_size: BandSize,
}

/// The size of an operand that need not be square.
#[derive(Args, Clone, Copy, Debug)]
#[command(about = None, long_about = None)]
pub struct Rectangle {
    /// Its rows, unless they follow from a file [default: the matrix size]
    #[arg(long, value_name = "N", value_parser = count::<0>)]
    pub(crate) m: Option<usize>,
    /// Its columns, likewise
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = count::<0>)]
    pub(crate) n: usize,
    /// The rows of its tiles [default: the block size]
    #[arg(long, value_name = "N", value_parser = count::<1>)]
    pub(crate) mb: Option<usize>,
    /// Their columns [default: the block size]
    #[arg(long, value_name = "N", value_parser = count::<1>)]
    pub(crate) nb: Option<usize>,
}

/// The size of an A that need not be square.
#[derive(Args, Clone, Copy, Debug)]
#[command(about = None, long_about = None)]
pub struct Shape {
    /// The rows of A, unless they follow from a file [default: the matrix size]
    #[arg(long, value_name = "N", value_parser = count::<0>)]
    m: Option<usize>,
    /// Its columns, or those of a product, likewise
    #[arg(long, value_name = "N", value_parser = count::<0>)]
    n: Option<usize>,
}

impl Shape {
    pub fn given(self) -> [(char, Option<usize>); 2] {
        [('m', self.m), ('n', self.n)]
    }

    /// Whether it is best to share out only the rows.
    pub fn is_tall(self, options: &Options) -> bool {
        let [m, n] = [self.m, self.n].map(|len| len.unwrap_or(options.matrix_size));
        m / 16 >= n.max(1)
    }
}

/// The size of a B.
#[derive(Args, Clone, Copy, Debug)]
#[command(about = None, long_about = None)]
pub struct RightHandSides {
    /// The columns of B, unless it comes from a file
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = count::<0>)]
    pub nrhs: usize,
}

/// Which eigenvectors are computed or transformed.
#[derive(Args, Clone, Copy, Debug)]
#[command(about = None, long_about = None)]
pub struct Selection {
    /// The first eigenpair, counting from 0
    #[arg(long, value_name = "I", default_value_t = 0, value_parser = count::<0>)]
    eval_index_begin: usize,
    /// One more than the last [default: all]
    #[arg(long, value_name = "J", value_parser = count::<0>)]
    eval_index_end: Option<usize>,
    /// The same as a percentage of all
    #[arg(long, value_name = "X", value_parser = percentage, conflicts_with = "eval_index_end")]
    percent_evals: Option<f64>,
}

impl Selection {
    pub fn of(self, all: usize) -> Result<Range<usize>> {
        let share = self.percent_evals.map(|share| (all as f64 * share / 100.0).round() as usize);
        let (start, end) = (self.eval_index_begin, self.eval_index_end.or(share).unwrap_or(all));
        match start <= end && end <= all {
            true => Ok(start..end),
            false => Err(Failure::Usage(format!(
                "the index range {start}..{end} is not within 0..{all}"
            ))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Backend {
    Default,
    Mc,
    Gpu,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Checks {
    None,
    Last,
    All,
}

/// Each type with its letter and DLA-Future's name for it.
pub(crate) const TYPES: [(ScalarType, &str, &str); 4] = [
    (ScalarType::F32, "s", "Single"),
    (ScalarType::F64, "d", "Double"),
    (ScalarType::ComplexF32, "c", "ComplexSingle"),
    (ScalarType::ComplexF64, "z", "ComplexDouble"),
];

type Parsed<V> = std::result::Result<V, String>;

pub(crate) fn count<const LEAST: usize>(text: &str) -> Parsed<usize> {
    let count = text.parse().ok().filter(|&count| count >= LEAST);
    count.ok_or_else(|| format!("it must be a whole number from {LEAST}"))
}

fn scalar_type(text: &str) -> Parsed<ScalarType> {
    let found = TYPES.iter().find(|(_, letter, _)| letter.eq_ignore_ascii_case(text));
    found.map(|&(scalar, ..)| scalar).ok_or("the types are s, d, c and z".into())
}

/// One of some values, by its letter in either case.
fn lettered<V: Copy>(text: &str, letters: &str, values: &[V]) -> Parsed<V> {
    let found = letters.split(", ").position(|letter| letter.eq_ignore_ascii_case(text));
    found.map(|index| values[index]).ok_or_else(|| format!("the choices are {letters}"))
}

fn uplo(text: &str) -> Parsed<Uplo> {
    lettered(text, "L, U", &[Uplo::Lower, Uplo::Upper])
}

pub(crate) fn side(text: &str) -> Parsed<Side> {
    lettered(text, "L, R", &[Side::Left, Side::Right])
}

pub(crate) fn op(text: &str) -> Parsed<Op> {
    lettered(text, "N, T, C", &[Op::None, Op::Transpose, Op::ConjugateTranspose])
}

pub(crate) fn diagonal(text: &str) -> Parsed<Diagonal> {
    lettered(text, "N, U", &[Diagonal::NonUnit, Diagonal::Unit])
}

fn percentage(text: &str) -> Parsed<f64> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=100.0).contains(share))
        .ok_or("it must be from 0 to 100".into())
}

fn band_size(text: &str) -> Parsed<BandSize> {
    match text.parse() {
        _ if text == "-1" => Ok(BandSize::Auto),
        Ok(band @ 1..) => Ok(BandSize::Exactly(band)),
        _ => Err("a band size is a whole number from 1, or -1".into()),
    }
}

fn seconds(text: &str) -> Parsed<Duration> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("a time is a number of seconds".into())
}

/// Takes out the options of DLA-Future's runtime that mean nothing here, and returns them apart.
pub(crate) fn translate(
    command: &Command,
    arguments: impl Iterator<Item = OsString>,
) -> (Vec<OsString>, Vec<String>) {
    let (mut kept, mut ignored) = (Vec::new(), Vec::new());
    let aliases = || command.get_arguments().filter_map(Arg::get_all_aliases).flatten();
    let is_known = |name: &str| aliases().any(|alias| alias == name);
    let mut arguments = arguments.peekable();
    while let Some(argument) = arguments.next() {
        let mut text = argument.to_string_lossy().into_owned();
        if !text.starts_with("--pika:") && !text.starts_with("--dlaf:") {
            kept.push(argument);
            continue;
        }
        // There are no positional arguments, so a word that follows is the option's value.
        let is_value =
            |next: &OsString| !text.contains('=') && !next.to_string_lossy().starts_with("--");
        if let Some(value) = arguments.next_if(is_value) {
            text = format!("{text}={}", value.to_string_lossy());
        }
        let (name, value) = text.split_once('=').unwrap_or((&text, ""));
        match is_known(&name[2..]) && !matches!(value, "all" | "cores") {
            true => kept.push(text.into()),
            false => ignored.push(text),
        }
    }
    (kept, ignored)
}
