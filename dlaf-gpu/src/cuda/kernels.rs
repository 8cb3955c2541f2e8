//! Which kernel of `kernels.cu` does an operation, on what grid, and with what arguments.

use dlaf_block::Total;

use crate::driver::Raw;
use crate::{Diagonals, Kind, Operand, Routine};

pub const SOURCE: &str = include_str!("kernels.cu");

/// The threads of a block, which `kernels.cu` calls `TILE` and `LINES`.
pub const BLOCK: (u32, u32) = (32, 8);
/// Enough to fill any device, and within CUDA's 65,535 for a grid's second dimension.
const MOST_BLOCKS: usize = 1 << 15;

/// Each kernel's name, by operation and then by scalar.
pub const NAMES: [&str; 14] = [
    "combine_s",
    "combine_d",
    "combine_c",
    "combine_z",
    "survey_s",
    "survey_d",
    "survey_c",
    "survey_z",
    "column_sums_s",
    "column_sums_d",
    "column_sums_c",
    "column_sums_z",
    "real_diagonal_c",
    "real_diagonal_z",
];

/// The one parameter of every kernel. See its twin in `kernels.cu`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Arguments {
    rows: u64,
    cols: u64,
    first: i64,
    last: i64,
    x: u64,
    y: u64,
    report: u64,
    x_stride: u64,
    y_stride: u64,
    transposed: u64,
    conjugate: u64,
    real_edge: u64,
    squares: u64,
    largest: u64,
    alpha: [f64; 2],
    beta: [f64; 2],
}

#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// An index into [`NAMES`].
    pub kernel: usize,
    pub grid: (u32, u32),
    pub arguments: Arguments,
}

impl Launch {
    /// There is none for the libraries' operations, or where there is nothing to do.
    pub fn of(kind: Kind, op: &Routine<Raw>, report: usize) -> Option<Self> {
        let letter = match kind {
            Kind::F32 => "_s",
            Kind::F64 => "_d",
            Kind::ComplexF32 => "_c",
            Kind::ComplexF64 => "_z",
        };
        let named = |stem| {
            let found = NAMES.iter().position(|name| name.strip_suffix(letter) == Some(stem));
            found.expect("there is such a kernel")
        };
        let mut a = Arguments { report: report as u64, ..Arguments::default() };
        let parts = |length: u64| length.div_ceil(BLOCK.0.into());
        let (kernel, blocks) = match *op {
            Routine::Combine { alpha, x, beta, y, within } => {
                // An X that is left out is not read.
                x.into_iter().filter(|_| alpha != 0.0.into()).for_each(|x| a.read(x));
                a.write(y);
                a.restrict(within, false);
                (a.alpha, a.beta) = ([alpha.re, alpha.im], [beta.re, beta.im]);
                (named("combine"), (parts(a.rows), parts(a.cols)))
            }
            Routine::Survey { x, within, real_edge } => {
                a.read(x);
                a.restrict(within, real_edge);
                (named("survey"), (parts(a.rows), parts(a.cols)))
            }
            Routine::ColumnSums { x, within, real_edge, scale, total } => {
                a.read(x);
                a.restrict(within, real_edge);
                a.alpha[0] = scale;
                a.squares = (total == Total::SumOfSquares).into();
                a.largest = (total == Total::Largest).into();
                (named("column_sums"), (parts(a.cols), 1))
            }
            Routine::RealDiagonal { y } if kind.is_complex() => {
                a.write(y);
                (
                    named("real_diagonal"),
                    (a.rows.min(a.cols).div_ceil((BLOCK.0 * BLOCK.1).into()), 1),
                )
            }
            _ => return None,
        };
        let across = (blocks.0 as usize).min(MOST_BLOCKS);
        let grid = (across as u32, (blocks.1 as usize).min(MOST_BLOCKS / across) as u32);
        Some(Self { kernel, grid, arguments: a })
    }
}

impl Arguments {
    fn read(&mut self, Operand { block, transposed, conjugate }: Operand<Raw>) {
        let (rows, cols) = (block.rows as u64, block.cols as u64);
        (self.rows, self.cols) = if transposed { (cols, rows) } else { (rows, cols) };
        (self.x, self.x_stride) = (block.address as u64, block.stride as u64);
        (self.transposed, self.conjugate) = (transposed.into(), conjugate.into());
    }

    fn write(&mut self, y: Raw) {
        (self.rows, self.cols) = (y.rows as u64, y.cols as u64);
        (self.y, self.y_stride) = (y.address as u64, y.stride as u64);
    }

    fn restrict(&mut self, within: Diagonals, real_edge: bool) {
        (self.first, self.last, self.real_edge) = (within.first, within.last, real_edge.into());
    }
}
