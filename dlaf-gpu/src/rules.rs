//! What an operation asks of its blocks. A device takes its sizes from one block and trusts the
//! others, so a launch that broke these rules would reach outside its memory.

use std::sync::Arc;

use crate::hazards::overlap;
use crate::{Block, Device, Error, Operand, Result, Routine, Side, WIDEST};

/// Fails unless the blocks are of this device, none is empty, and one that is written
/// overlaps no other. Each comes with whether it is written.
pub(crate) fn check_blocks(device: &Device, name: &str, blocks: &[(Block, bool)]) -> Result<()> {
    let refuse = |reason| Err(refusal(name, reason));
    for (index, (block, written)) in blocks.iter().enumerate() {
        if block.buffer.device != *device {
            return refuse("a block is on another device");
        }
        if block.bytes() == 0 {
            return refuse("a block is empty");
        }
        for (other, also_written) in &blocks[..index] {
            if (*written || *also_written)
                && Arc::ptr_eq(&block.buffer, &other.buffer)
                && overlap(&block.area, &other.area)
            {
                return refuse("a block that it writes overlaps another");
            }
        }
    }
    Ok(())
}

/// Fails unless the types and sizes of the blocks fit each other, and the device can read them as is asked.
pub(crate) fn check_operation(op: &Routine<Block>) -> Result<()> {
    let refuse = |reason: &str| Err(refusal(op.name(), reason));
    let mut kinds = Vec::new();
    op.clone().map(|block, _| kinds.push(block.buffer.kind));
    let last = kinds[kinds.len() - 1];
    if kinds[0] != op.first_kind(last) || kinds[1..].iter().any(|&kind| kind != last) {
        return refuse("its blocks have different scalar types");
    }
    if !sizes_fit(op) {
        let mut sizes = Vec::new();
        op.clone().map(|block, _| sizes.push(format!("{}x{}", block.dim().0, block.dim().1)));
        return refuse(&format!("blocks that are stored as {} do not fit", sizes.join(", ")));
    }
    let only_conjugated = |x: &Operand<Block>| x.conjugate && !x.transposed;
    match op {
        Routine::Gemm { a, b, .. } if only_conjugated(a) || only_conjugated(b) => {
            refuse(CONJUGATION)
        }
        Routine::Trsm { a, .. } if only_conjugated(a) => refuse(CONJUGATION),
        Routine::Combine { within, .. }
        | Routine::Survey { within, .. }
        | Routine::ColumnSums { within, .. }
            if !within.is_far_from_overflow() =>
        {
            refuse("its diagonals are out of range")
        }
        Routine::Stairs { within, .. } if !(within.rows.is_valid() && within.cols.is_valid()) => {
            refuse("its stairs are out of range")
        }
        _ => Ok(()),
    }
}

const CONJUGATION: &str = "BLAS conjugates only while it transposes";

pub(crate) fn refusal(name: &str, reason: &str) -> Error {
    Error::Failed(format!("{name} cannot run on the device: {reason}"))
}

fn sizes_fit(op: &Routine<Block>) -> bool {
    let square = |order| (order, order);
    match op {
        Routine::RealDiagonal { .. }
        | Routine::Survey { .. }
        | Routine::ColumnSums { .. }
        | Routine::RowDigests { .. } => true,
        Routine::Combine { x, y, .. } => x.as_ref().is_none_or(|x| dim_as_read(x) == y.dim()),
        Routine::Gemm { a, b, c, .. } | Routine::Stairs { a, b, c, .. } => {
            let ((rows, cols), depth) = (c.dim(), dim_as_read(a).1);
            dim_as_read(a) == (rows, depth) && dim_as_read(b) == (depth, cols)
        }
        Routine::Herkx { a, b, adjoint, c, .. } => {
            a.dim() == b.dim() && c.dim() == square(if *adjoint { a.dim().1 } else { a.dim().0 })
        }
        Routine::Trsm { side: Side::Left, a, x, .. } => a.block.dim() == square(x.dim().0),
        Routine::Trsm { side: Side::Right, a, x, .. } => a.block.dim() == square(x.dim().1),
        Routine::Potrf { a, .. } => a.dim() == square(a.dim().0),
        Routine::Geqrt { a, t } => {
            a.dim().1 <= WIDEST && t.dim() == square(a.dim().0.min(a.dim().1))
        }
        &Routine::Chase { ref band, left, ref leg } => {
            let ((rows, cols), width) = (band.dim(), leg.width);
            let is_inside =
                |used: std::ops::Range<usize>| left <= used.start && used.end <= left + cols;
            (1..=WIDEST.min(leg.skew)).contains(&width)
                && rows > 2 * width
                && (0..rows - 2 * width).filter_map(|k| leg.columns(k)).all(is_inside)
        }
        &Routine::Sweeps { ref noted, ref vectors, width, positions } => {
            let rows = noted.dim().0;
            (1..=WIDEST).contains(&width)
                && (1..=rows.div_ceil(width)).contains(&positions)
                && vectors.dim().1 == rows
        }
        Routine::Coefficients { table, y } => table.dim() == (5, y.dim().0 + y.dim().1),
        Routine::SwapRows { table, old, new, rows, transposed } => {
            let width = if *transposed { rows.dim().0 } else { rows.dim().1 };
            table.dim().0 == 2 && [old.dim(), new.dim()] == [(table.dim().1, width); 2]
        }
        Routine::Widen { x, y } => x.dim() == y.dim(),
        Routine::ScaleLines { x, y } => {
            x.block.dim() == (if x.transposed { y.dim().1 } else { y.dim().0 }, 1)
        }
    }
}

fn dim_as_read(operand: &Operand<Block>) -> (usize, usize) {
    let (rows, cols) = operand.block.dim();
    if operand.transposed { (cols, rows) } else { (rows, cols) }
}
