//! The launches of the kernels that work on single entries.

use dlaf_block::Total;
use num_complex::Complex;

use super::launch::{BLOCK, Launch, Program, fields};
use crate::driver::Raw;
use crate::{Diagonals, Kind, Operand, Routine};

/// Enough to fill any device, and within CUDA's 65,535 for a grid's second dimension.
const MOST_BLOCKS: usize = 1 << 15;

/// The parameter of the kernels in `entrywise.cu`.
#[derive(Default)]
struct Entrywise {
    dim: [usize; 2],
    diagonals: [usize; 2],
    /// The address and the stride of each.
    x: [usize; 2],
    y: [usize; 2],
    transposed: bool,
    conjugate: bool,
    real_edge: bool,
    total: Option<Total>,
    factors: [f64; 4],
}

/// There is none for other operations, or where there is nothing to do.
pub fn launch(kind: Kind, op: &Routine<Raw>, report: usize) -> Option<Launch> {
    let mut a = Entrywise::default();
    let parts = |length: usize| length.div_ceil(BLOCK.0 as usize);
    let on = |kernel, (across, down): (usize, usize), parameter: &[&[usize]]| {
        let across = across.min(MOST_BLOCKS);
        let grid = (across as u32, down.min(MOST_BLOCKS / across) as u32);
        Some(Launch { grid, ..Launch::new((Program::Entrywise, kernel), kind, parameter) })
    };
    let (kernel, blocks) = match *op {
        Routine::Combine { alpha, x, beta, y, within } => {
            // An X that is left out is not read.
            x.into_iter().filter(|_| alpha != 0.0.into()).for_each(|x| a.read(x));
            a.write(y);
            a.restrict(within, false);
            a.factors = [alpha.re, alpha.im, beta.re, beta.im];
            ("combine", a.dim.map(parts).into())
        }
        Routine::Survey { x, within, real_edge } => {
            a.read(x);
            a.restrict(within, real_edge);
            // Each block ends with atomic operations on the same few words.
            ("survey", (parts(a.dim[0]), parts(a.dim[1]).div_ceil(8)))
        }
        Routine::ColumnSums { x, within, real_edge, scale, total } => {
            a.read(x);
            a.restrict(within, real_edge);
            (a.factors[0], a.total) = (scale, Some(total));
            ("column_sums", (parts(a.dim[1]), 1))
        }
        Routine::ScaleLines { x, y } => {
            a.read(x);
            a.write(y);
            a.restrict(Diagonals::ALL, false);
            ("scale_lines", a.dim.map(parts).into())
        }
        Routine::RealDiagonal { y } if kind.is_complex() => {
            a.write(y);
            ("real_diagonal", (y.rows.min(y.cols).div_ceil((BLOCK.0 * BLOCK.1) as usize), 1))
        }
        Routine::Coefficients { table: x, y } | Routine::Widen { x, y } => {
            return on(op.name(), (parts(y.rows), parts(y.cols)), &[&fields(x), &fields(y)]);
        }
        Routine::SwapRows { table, old, new, rows, transposed } => {
            let blocks = [table, old, new, rows].map(fields);
            let parameter = [blocks.as_flattened(), &[usize::from(transposed)]];
            return on(op.name(), (parts(old.rows), parts(old.cols)), &parameter);
        }
        Routine::RowDigests { x, left } => {
            let blocks = x.rows.div_ceil((BLOCK.0 * BLOCK.1) as usize);
            return on(op.name(), (blocks, 1), &[&fields(x), &[left, report]]);
        }
        _ => return None,
    };
    let is = |total| a.total == Some(total);
    let flags =
        [a.transposed, a.conjugate, a.real_edge, is(Total::SumOfSquares), is(Total::Largest)];
    let (flags, factors) = (flags.map(usize::from), a.factors.map(|x| x.to_bits() as usize));
    on(kernel, blocks, &[&a.dim, &a.diagonals, &a.x, &a.y, &[report], &flags, &factors])
}

/// Sets some words of the device's memory to zero.
pub fn clearing(kind: Kind, address: usize, words: usize) -> Launch {
    let rows = (8 * words).div_ceil(kind.bytes());
    let (y, zero) = (Raw { address, rows, cols: 1, stride: rows }, Complex::ZERO);
    let op = Routine::Combine { alpha: zero, x: None, beta: zero, y, within: Diagonals::ALL };
    launch(kind, &op, 0).expect("it is a kernel of ours")
}

impl Entrywise {
    fn read(&mut self, Operand { block, transposed, conjugate }: Operand<Raw>) {
        self.dim = if transposed { [block.cols, block.rows] } else { [block.rows, block.cols] };
        (self.x, self.transposed, self.conjugate) =
            ([block.address, block.stride], transposed, conjugate);
    }

    fn write(&mut self, y: Raw) {
        (self.dim, self.y) = ([y.rows, y.cols], [y.address, y.stride]);
    }

    fn restrict(&mut self, within: Diagonals, real_edge: bool) {
        (self.diagonals, self.real_edge) =
            ([within.first as usize, within.last as usize], real_edge);
    }
}
